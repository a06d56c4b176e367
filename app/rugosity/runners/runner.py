"""The one interface to wherever work is done, and the one way to keep many jobs under way there."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import chain
from typing import Any, Protocol, TypeAlias

from rugosity.core.errors import RugosityError, TooMuchMemoryError, UnauthorizedError, UnavailableError
from rugosity.operations.operation import PIECES, REPLY, Division, Job, Operation
from rugosity.runners.bundle import Done, Results

# A job's index, and its results or its error.
Finished: TypeAlias = tuple[int, Results | RugosityError]
# Under way for each worker. A slide's pieces wait for their turn, and those of glass take no time.
_BUNDLES_AHEAD, _PIECES_AHEAD = 2, 8
_GROWTH, _MOST_IN_A_BUNDLE, _MOST_BUNDLE_BYTES = 8, 256, 2**20
# Every other image would fail in these ways too.
_FATAL = UnavailableError | UnauthorizedError


class Runner(Protocol):
    @property
    def concurrency(self) -> int:
        """How many bundles it works on at once."""

    @property
    def bundle_seconds(self) -> float:
        """How long a bundle should take, for the cost of handing it over not to matter."""

    def submit(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Future[Done]:
        """Start a bundle."""


class Batch:
    """Keeps a few bundles under way. Iterate over it, or await its `futures` and `take` those that are done.

    Bundles start with one job, and grow while jobs prove quick. If one fails as a whole, as when its worker
    dies, each of its jobs is run alone, so that only the culprit fails. A job that asks for a piece may turn
    out to have more. Those are run too, and given in their order.
    """

    def __init__(
        self, runner: Runner, operation: Operation[Any, Any], count: int, make_job: Callable[[int], Job[Any]]
    ) -> None:
        """Each job is made from its index when its turn comes, and fails alone if that raises."""
        self._runner, self._operation, self._make_job = runner, operation, make_job
        self._unmade = range(count)
        self._size = 1
        self._started: dict[Future[Done], list[tuple[int, Job[Any] | None]]] = {}
        # Jobs that a bundle has handed back: those that it had no time for, and those that must run alone.
        self._left: deque[tuple[int, Job[Any]]] = deque()
        self._alone: deque[tuple[int, Job[Any]]] = deque()
        # By index: the pieces that have not been started, and the slides that have shown their count.
        self._pieces: dict[int, Iterator[Job[Any]]] = {}
        self._divided: set[int] = set()

    def futures(self) -> list[Future[Done]]:
        """Those that may be taken next. None are left at the end."""
        concurrency = self._runner.concurrency
        while self._pieces and len(self._started) < _PIECES_AHEAD * concurrency:
            index = min(self._pieces)
            if job := next(self._pieces[index], None):
                self._start([(index, job)])
            else:
                del self._pieces[index]
        ahead = _BUNDLES_AHEAD * concurrency
        while len(self._started) < ahead and (self._alone or self._left or self._unmade):
            # Toward the end, bundles shrink up to four times, so that all workers finish together.
            remaining = len(self._left) + len(self._unmade)
            size = min(self._size, remaining, max(math.ceil(remaining / ahead), self._size // 4))
            self._start([self._alone.popleft()] if self._alone else self._bundle(size))
        earliest: dict[int, Future[Done]] = {}
        for future, bundle in self._started.items():
            earliest.setdefault(bundle[0][0], future)
        return list(earliest.values())

    def _bundle(self, size: int) -> list[tuple[int, Job[Any]]]:
        bundle: list[tuple[int, Job[Any]]] = []
        held = 0
        while len(bundle) < size and held < _MOST_BUNDLE_BYTES:
            if not self._left:
                index, self._unmade = self._unmade[0], self._unmade[1:]
                try:
                    self._left.append((index, self._make_job(index)))
                except RugosityError as error:
                    refused: Future[Done] = Future()
                    refused.set_exception(error.with_traceback(None))
                    self._started[refused], size = [(index, None)], size - 1
                    continue
            bundle.append(self._left.popleft())
            held += sum(part.held_bytes for name, part in bundle[-1][1].parts.items() if name != "model")
        return bundle

    def _start(self, bundle: list[tuple[int, Job[Any]]]) -> None:
        if bundle:
            self._started[self._runner.submit(self._operation, [job for _, job in bundle])] = list(bundle)

    def take(self, future: Future[Done]) -> list[Finished]:
        """An error is the last that an index gives."""
        bundle, error = self._started.pop(future), future.exception()
        outcomes: Sequence[Results | RugosityError | None]
        if error and len(bundle) > 1 and not isinstance(error, _FATAL):
            outcomes, self._size = [None] * len(bundle), 1
        elif isinstance(error, MemoryError):
            outcomes = [TooMuchMemoryError("There is not enough free memory for this image.")]
        elif isinstance(error, RugosityError) and not isinstance(error, _FATAL):
            outcomes = [error.with_traceback(None)]
        else:
            outcomes, seconds = future.result()
            fitting = int(self._runner.bundle_seconds * len(outcomes) / max(seconds, 1e-6))
            self._size = max(1, min(fitting, _GROWTH * self._size, _MOST_IN_A_BUNDLE))
        self._left += ((index, job) for index, job in bundle[len(outcomes) :] if job)
        finished: list[Finished] = []
        for (index, job), outcome in zip(bundle, outcomes, strict=False):
            if outcome is None:
                assert job
                self._alone.append((index, job))
                continue
            finished.append((index, outcome))
            if isinstance(outcome, RugosityError):
                self._drop_pieces(index)
            elif job and PIECES in outcome and index not in self._divided:
                self._divided.add(index)
                self._pieces[index] = _later_pieces(job, outcome[PIECES])
        return finished

    def _drop_pieces(self, index: int) -> None:
        self._pieces.pop(index, None)
        for later in [later for later, bundle in self._started.items() if bundle[0][0] == index]:
            del self._started[later]
            later.cancel()

    def unfinished(self) -> list[int]:
        """The indices that have more to give."""
        made = chain(*self._started.values(), self._left, self._alone)
        return sorted({*(index for index, _ in made), *self._pieces, *self._unmade})

    def cancel(self) -> None:
        for future in self._started:
            future.cancel()

    def __iter__(self) -> Iterator[Finished]:
        """As they finish."""
        for finished in self.bundles():
            yield from finished

    def bundles(self) -> Iterator[list[Finished]]:
        """Those that finish together."""
        try:
            while futures := self.futures():
                yield from map(self.take, wait(futures, return_when=FIRST_COMPLETED).done)
        finally:
            self.cancel()


def _later_pieces(first: Job[Any], division: Division) -> Iterator[Job[Any]]:
    return (first.at_piece(piece, division) for piece in range((first.piece or 0) + 1, division.pieces))


def in_order(names: Sequence[str], outcomes: Iterable[Finished]) -> list[Any]:
    """Every image's reply, or the first error with that image's name."""
    replies: list[Any] = [None] * len(names)
    for index, outcome in outcomes:
        if isinstance(outcome, RugosityError):
            raise outcome.about(names[index])
        replies[index] = outcome[REPLY]
    return replies
