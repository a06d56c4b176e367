"""Runs jobs on any `concurrent.futures` executor, such as a Dask cluster's, whose workers read the files."""

import pickle
from collections.abc import Sequence
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rugosity.core.build import build_id
from rugosity.core.errors import RugosityError, UnavailableError, WorkerCrashedError
from rugosity.core.version import VERSION
from rugosity.numerics.threads import thread_limit
from rugosity.operations.operation import Job, Operation
from rugosity.runners.allocator import reuse_freed_blocks
from rugosity.runners.bundle import Done, perform_bundle
from rugosity.runners.worker import Bug


class ExecutorRunner:
    bundle_seconds = 0.25  # A scheduler takes milliseconds for each task.

    def __init__(self, executor: Executor, workers: int) -> None:
        self._executor, self.concurrency = executor, workers

    def submit(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Future[Done]:
        jobs = [
            replace(
                job,
                parts={
                    name: replace(part, content=_absolute(part.content)) for name, part in job.parts.items()
                },
            )
            for job in jobs
        ]
        # Pickled apart, so that a worker of another version can refuse before it tries to load them.
        call = pickle.dumps(partial(perform_bundle, operation, jobs, self.bundle_seconds))
        future: Future[Done] = Future()
        try:
            sent = self._executor.submit(run_pickled, build_id(), call)
        except RuntimeError as error:  # It is broken or shut down.
            future.set_exception(
                UnavailableError(f"The executor takes no more work ({type(error).__name__}).")
            )
            return future
        sent.add_done_callback(partial(_receive, future))
        future.add_done_callback(lambda ours: ours.cancelled() and sent.cancel())
        return future


def _receive(future: Future[Done], sent: Future[bytes]) -> None:
    outcome: Done | Exception
    if sent.cancelled():
        outcome = UnavailableError("The executor canceled the work.")
    elif (error := sent.exception()) is None:
        outcome = pickle.loads(sent.result())
    elif isinstance(error, RugosityError):
        outcome = error
    elif isinstance(error, ImportError | AttributeError):
        outcome = UnavailableError(f"A worker lacks rugosity {VERSION}. Install it there.")
    else:
        outcome = WorkerCrashedError(f"The worker died on this image ({type(error).__name__}).")
    with suppress(InvalidStateError):  # Its caller has left.
        future.set_exception(outcome) if isinstance(outcome, Exception) else future.set_result(outcome)


def _absolute(content: Any) -> Any:
    """A worker has a working folder of its own."""
    if type(content) is tuple:
        return tuple(path.absolute() for path in content)
    return content.absolute() if isinstance(content, Path) else content


def run_pickled(build: str, call: bytes) -> bytes:
    """In a worker: the call's result or error."""
    if build != build_id():
        raise UnavailableError(
            f"A worker runs rugosity {build_id()}, and this is {build}. Install the same version on all."
        )
    reuse_freed_blocks()
    loaded = pickle.loads(call)
    try:
        with thread_limit(1):
            return pickle.dumps(loaded())
    except Exception as error:
        return pickle.dumps(
            error if isinstance(error, RugosityError | MemoryError) else Bug.of(error).as_error()
        )
