"""Quick jobs travel and run together, because handing one over costs as much as a small image's work."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from rugosity.core.errors import RugosityError
from rugosity.core.limits import estimate_listener
from rugosity.operations.operation import Job, Operation, perform

# A result in each of its job's formats.
Results: TypeAlias = dict[str, Any]
# The time that a bundle is meant to take on this machine.
BUNDLE_SECONDS = 0.05
# A job that estimates more runs alone, and so has all of its deadline.
_ALONE_SECONDS = 1.0


class Done(NamedTuple):
    """What became of a bundle."""

    outcomes: list[Results | RugosityError | None]
    """Of its first jobs; there was no time for any others. None stands for a job that must run alone."""
    seconds: float

    def only(self) -> Results:
        """Of a job that ran alone."""
        (results,) = self.outcomes
        assert isinstance(results, dict)
        return results


class _TooLongError(Exception):
    pass


def perform_bundle(
    operation: Operation[Any, Any], jobs: Sequence[Job[Any]], seconds: float = BUNDLE_SECONDS
) -> Done:
    """Only a job that is alone raises anything. `seconds` is what they were meant to take."""
    started = time.perf_counter()
    if len(jobs) == 1:
        return Done([perform(operation, jobs[0])], time.perf_counter() - started)
    outcomes: list[Results | RugosityError | None] = []
    listening = estimate_listener.set(_refuse_long)
    try:
        for job in jobs:
            try:
                outcomes.append(perform(operation, job))
            except RugosityError as error:
                outcomes.append(type(error)(*error.args))  # The original's frames hold the image.
            except Exception:  # It is long, waits for memory or meets a bug, and can say so when alone.
                outcomes.append(None)
            if time.perf_counter() - started > 2 * seconds:
                break  # Slow jobs after quick ones must be shared out anew.
    finally:
        estimate_listener.reset(listening)
    return Done(outcomes, time.perf_counter() - started)


def _refuse_long(seconds: float) -> None:
    if seconds > _ALONE_SECONDS:
        raise _TooLongError
