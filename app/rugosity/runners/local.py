"""Runs jobs on threads of this process, which is enough because decoders and kernels release the GIL."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from rugosity.core.limits import memory_listener
from rugosity.numerics.threads import thread_limit
from rugosity.operations.operation import Job, Operation
from rugosity.runners.bundle import BUNDLE_SECONDS, Done, perform_bundle


class Threads:
    def __init__(
        self,
        concurrency: int,
        work: Callable[[Operation[Any, Any], Sequence[Job[Any]]], Done] = perform_bundle,
        bundle_seconds: float = BUNDLE_SECONDS,
    ) -> None:
        self.concurrency, self._work, self.bundle_seconds = concurrency, work, bundle_seconds
        self._threads, self._large = ThreadPoolExecutor(concurrency), threading.RLock()

    def submit(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Future[Done]:
        return self._threads.submit(self._run, operation, jobs)

    def _run(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Done:
        with thread_limit(1), ExitStack() as stack:

            def take_turns(needed: int) -> None:
                """Jobs that each fit in memory may not fit together."""
                if needed > jobs[0].limits.job_memory_bytes // self.concurrency:
                    stack.enter_context(self._large)

            stack.callback(memory_listener.reset, memory_listener.set(take_turns))
            return self._work(operation, jobs)
