"""The calls, carried out on this machine."""

from concurrent.futures import Executor
from typing import Any

from rugosity.core.limits import Limits, default_limits
from rugosity.core.machine import available_cpus
from rugosity.library.interface import Interface
from rugosity.numerics.threads import thread_limit
from rugosity.operations.operation import Job, Operation, perform
from rugosity.runners.bundle import Results
from rugosity.runners.local import Threads
from rugosity.runners.runner import Runner

_ASSUMED_WORKERS = 32


class Engine(Interface):
    """`rugosity.score` and its siblings belong to a default Engine. Make another for other limits."""

    def __init__(
        self,
        limits: Limits | None = None,
        threads: int | None = None,
        *,
        executor: Executor | None = None,
        runner: Runner | None = None,
    ) -> None:
        """With an `executor`, the work is done there, and `threads` says how many workers it has."""
        self.limits, self._threads, self._runner = limits or default_limits(), threads, runner
        self._elsewhere = executor is not None
        if executor:
            from rugosity.runners.executor import ExecutorRunner

            self._runner = ExecutorRunner(
                executor, threads or getattr(executor, "_max_workers", _ASSUMED_WORKERS)
            )

    def perform(self, operation: Operation[Any, Any], job: Job[Any]) -> Results:
        if self._elsewhere:
            return self.runner().submit(operation, [job]).result().only()
        if self._threads is None:
            return perform(operation, job)
        with thread_limit(self._threads):
            return perform(operation, job)

    def runner(self) -> Runner:
        return self._runner or Threads(self._threads or available_cpus())
