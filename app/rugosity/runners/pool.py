"""A supervised pool of worker processes, in which a job can hang, crash or be canceled alone.

Each worker has one thread here that feeds it, watches it and replaces it. There is one worker more than
`size`, and at most `size` run long jobs, so a short job never waits for a long one. Nobody knows a job's
length until its header is read, so every job is first tried as short, and put off if it says otherwise.
Long jobs also share `memory`. Each starts with an equal part, and one that says it needs more is put off
until that much is free.
"""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from rugosity.core.errors import DeadlineError, UnavailableError, WorkerCrashedError
from rugosity.core.machine import available_cpus
from rugosity.operations.operation import Job, Operation
from rugosity.runners.bundle import BUNDLE_SECONDS, Done, perform_bundle
from rugosity.runners.launch import StartError
from rugosity.runners.memory import SHORT_BYTES, shared_memory
from rugosity.runners.process import WorkerLostError, WorkerProcess
from rugosity.runners.starter import Starter
from rugosity.runners.worker import Bug, NeedsRoom, Order

_Result = TypeVar("_Result")
_CHECK_SECONDS = 0.25
# One failed start may be a stray kill. So many in a row are a fault, and further tries are spaced out.
_MOST_FAILED_STARTS, _RETRY_SECONDS = 3, 2
# How long jobs wait while there is no worker at all. A new fork server takes a few seconds.
_PATIENCE_SECONDS = 30


@dataclass(eq=False)
class _Job:
    call: Callable[[], Any]
    long: bool
    number: int
    memory: int
    """Its part of the shared memory."""
    future: Future[Any] = field(default_factory=Future)


class Pool:
    bundle_seconds = BUNDLE_SECONDS

    def __init__(
        self,
        size: int,
        deadline_seconds: float,
        max_queue: int,
        preload: str,
        memory: int | None = None,
        *,
        spare: bool = True,
    ) -> None:
        """`preload` names a module that each worker has imported before it takes a job.

        A pool that gets only bulk jobs needs no `spare` worker for short ones.
        """
        self.size, self._processes = size, size + spare
        self.replaced = 0
        self.has_started = False
        """Every worker has been warm at once."""
        self._deadline, self._max_queue = deadline_seconds, max_queue
        self._memory = memory or shared_memory(size)
        self._starter = Starter(preload)
        self._failed_starts, self._start_error = 0, ""
        self._changed = threading.Condition()
        self._waiting: dict[bool, deque[_Job]] = {False: deque(), True: deque()}  # By whether they are long.
        self._running: dict[_Job, WorkerProcess] = {}
        self._workers: set[WorkerProcess] = set()
        self._numbers = itertools.count()
        self._closed = threading.Event()

    def start(self, *, from_here: bool = False) -> None:
        """Returns at once. Jobs wait until a worker is warm.

        `from_here` spares the workers what this process has imported. They also inherit its open files.
        """
        if from_here:
            self._starter.fork_from_here()
        for task in (self._turn_away_stranded, *[self._supervise] * self._processes):
            threading.Thread(target=task, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            jobs = [*self._waiting[False], *self._waiting[True], *self._running]
            for worker in self._workers:
                worker.kill()
            self._changed.notify_all()
        for job in jobs:
            _settle(job, UnavailableError("The server is stopping. Send the request again."))
        self._starter.close()

    @property
    def failure(self) -> str | None:
        """Why the pool is not up, if starting one fails again and again. The pool keeps trying."""
        if (self._workers and self.has_started) or self._failed_starts < _MOST_FAILED_STARTS:
            return None
        return f"A worker cannot start: {self._start_error}"

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    @property
    def pids(self) -> list[int]:
        with self._changed:
            return [worker.pid for worker in self._workers]

    @property
    def busy(self) -> int:
        return len(self._running)

    def waiting(self, long: bool) -> int:
        return len(self._waiting[long])

    def require_room(self, long: bool) -> None:
        about_to_start = 0 if long else len(self._workers) - self.busy
        if self._closed.is_set() or self.waiting(long) - about_to_start >= self._max_queue:
            raise UnavailableError("The server is full. Send the request again shortly.")

    @property
    def concurrency(self) -> int:
        return self.size

    def submit(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Future[Done]:
        return self.call(partial(perform_bundle, operation, jobs), bulk=True)

    def call(self, call: Callable[[], _Result], *, bulk: bool = False) -> Future[_Result]:
        """Run a picklable call in a worker. Canceling the future frees that worker.

        A `bulk` job is one of many: it counts as long, and its caller bounds how many are waiting.
        """
        job = _Job(call, bulk, next(self._numbers), self._memory // self.size if bulk else 0)
        with self._changed:
            if not bulk or self._closed.is_set():
                self.require_room(long=False)
            self._waiting[job.long].append(job)
            if not bulk or self._has_room_for(job):  # Otherwise the next worker to finish takes it.
                self._changed.notify()
        # By number, so that the future holds no upload and makes no cycle with its job.
        job.future.add_done_callback(partial(self._withdraw, job.number))
        return job.future

    def _withdraw(self, number: int, future: Future[Any]) -> None:
        if not future.cancelled():
            return
        with self._changed:
            for queue in self._waiting.values():
                for job in [job for job in queue if job.number == number]:
                    queue.remove(job)
            for job, worker in self._running.items():
                if job.number == number and job.long:  # A short job ends sooner than a new worker starts.
                    worker.kill()

    def _turn_away_stranded(self) -> None:
        """A thread of its own, because all the others may be waiting for a start."""
        last_seen = time.monotonic()
        while not self._closed.wait(_CHECK_SECONDS):
            with self._changed:
                if self._workers or not self.has_started:
                    last_seen = time.monotonic()
                failure = self.failure
                if not failure and time.monotonic() - last_seen < _PATIENCE_SECONDS:
                    continue
                stranded = [queue.popleft() for queue in self._waiting.values() for _ in range(len(queue))]
            while stranded:
                _settle(
                    stranded.pop(), UnavailableError(failure or "No worker is running. Try again shortly.")
                )

    def _supervise(self) -> None:
        while not self._closed.is_set():
            try:
                worker = self._starter.start_worker()
            except StartError as error:
                with self._changed:
                    self._failed_starts, self._start_error = self._failed_starts + 1, str(error)
                self._closed.wait(
                    _RETRY_SECONDS if self._failed_starts >= _MOST_FAILED_STARTS else _CHECK_SECONDS
                )
                continue
            with self._changed:
                self._failed_starts = 0
                self._workers.add(worker)
                self.has_started |= len(self._workers) >= self._processes
            while self._run_next(worker):
                pass
            with self._changed:
                self._workers.remove(worker)
                self.replaced += 1
                self._changed.notify()
            worker.close()

    def _run_next(self, worker: WorkerProcess) -> bool:
        """Wait a moment for a job and see it through. Returns whether the worker can go on."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed.is_set() or self._next_queue(), _CHECK_SECONDS)
            if self._closed.is_set() or not worker.is_alive() or self._starter.is_outdated(worker):
                return False
            if not (queue := self._next_queue()):
                return True
            job = queue.popleft()
            others = len(self._running) + self.waiting(False) + self.waiting(True)
            self._running[job] = worker
        threads = max(1, min(self.size, available_cpus()) - others)
        outcome, usable = self._outcome(worker, job, threads)
        with self._changed:
            del self._running[job]
            if job.memory > self._memory // self.size:  # Several may fit where it was.
                self._changed.notify_all()
            if isinstance(outcome, NeedsRoom):
                outcome = self._put_off(job, outcome)
        if not isinstance(outcome, NeedsRoom):
            _settle(job, outcome)
        return usable

    def _next_queue(self) -> deque[_Job] | None:
        """The queue that holds the oldest job that may start now."""
        queues = [
            queue
            for long, queue in self._waiting.items()
            if queue and (not long or self._has_room_for(queue[0]))
        ]
        return min(queues, key=lambda queue: queue[0].number, default=None)

    def _has_room_for(self, job: _Job) -> bool:
        """Whether it may run as a long job."""
        others = [other.memory for other in self._running if other.long]
        return len(others) < self.size and sum(others) + job.memory <= self._memory

    def _promote(self, job: _Job) -> bool:
        """Count a running job as long, if there is room and its caller still waits."""
        with self._changed:
            job.long = self._has_room_for(job) and not job.future.cancelled()
            return job.long

    def _put_off(self, job: _Job, request: NeedsRoom) -> Exception:
        if not job.long:
            try:
                self.require_room(long=True)
            except UnavailableError as refusal:
                return refusal.with_traceback(None)
        # At least doubled, so that a job whose needs grow step by step starts over only a few times.
        job.memory = min(max(request.memory, 2 * job.memory, self._memory // self.size), self._memory)
        if not job.future.cancelled():
            queue = self._waiting[True]
            queue.insert(0 if job.long else len(queue), job)  # A long job has waited its turn.
            job.long = True
        return request

    def _outcome(self, worker: WorkerProcess, job: _Job, threads: int) -> tuple[object, bool]:
        """What to tell the caller, and whether the worker is still usable."""
        # With all the memory there is no more to wait for, and the job's own limit decides.
        memory = math.inf if job.memory == self._memory else SHORT_BYTES + job.memory
        try:
            outcome = worker.run(
                Order(job.call, job.long, threads, memory), self._deadline, partial(self._promote, job)
            )
        except TimeoutError:
            return DeadlineError(
                f"The work passed its limit of {self._deadline:g} s (RUGOSITY_DEADLINE_SECONDS). "
                "Use a smaller region, fewer scales or cheaper measures."
            ), False
        except WorkerLostError:
            return WorkerCrashedError(_CRASHED), False
        if isinstance(outcome, Bug):
            if outcome.kind.endswith("MemoryError"):
                return WorkerCrashedError(_CRASHED), False
            return outcome.as_error(), True
        return outcome, True


_CRASHED = "The worker died, perhaps for lack of memory. Try again, and if it recurs send a smaller image."


def _settle(job: _Job, outcome: object) -> None:
    with suppress(InvalidStateError):  # Its caller has left.
        if isinstance(outcome, Exception):
            job.future.set_exception(outcome)
        else:
            job.future.set_result(outcome)
