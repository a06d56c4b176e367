"""Lets tasks that hold the GIL use idle cores, in forks of this process.

A fork starts in milliseconds with the pixels and the kernels in place; a new interpreter takes a second.
Nothing depends on one. If it dies, raises, or waits on a lock that another thread held as it was made, its
task is done again here, so the caller gets the same result or error as on one core.
"""

import gc
import mmap
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn, TypeVar, cast

from rugosity.numerics.threads import thread_limit, usable_cores

_Result = TypeVar("_Result")
# macOS has `fork`, but Accelerate, on which NumPy runs there, does not survive it.
CAN_FORK = sys.platform not in ("darwin", "win32")
# The pages of this process that a fork comes to copy.
FORK_BYTES = 16 << 20
_SECONDS_PER_PROCESS = 0.05
_PATIENCE_SECONDS, _WATCH_SECONDS = 1.0, 0.05


def processes_for(seconds: float) -> int:
    """How many, with this one, are worth having for a job of about so many seconds on one core."""
    return max(1, min(usable_cores(), int(seconds / _SECONDS_PER_PROCESS))) if CAN_FORK else 1


def in_forks(tasks: Sequence[Callable[[], _Result]], processes: int) -> list[_Result]:
    """Each task's result, which should be small and must be picklable. Side effects may be lost."""
    results: dict[int, _Result] = {}
    with ExitStack() as cleanup:
        cleanup.enter_context(thread_limit(max(1, usable_cores() // processes)))
        taken = cleanup.enter_context(mmap.mmap(-1, len(tasks)))

        def finished() -> Iterator[tuple[int, _Result]]:
            # No lock: two processes that take a task at the same instant only do it twice.
            for number, task in enumerate(tasks):
                if not taken[number]:
                    taken[number] = 1
                    yield number, task()

        forks: list[Connection] = []
        with suppress(OSError):  # The system has no room for another process.
            while len(forks) < processes - 1:
                forks.append(_fork(finished, cleanup))
        longest, start = 0.0, time.monotonic()
        for number, result in finished():
            results[number], longest = result, max(longest, time.monotonic() - start)
            _collect(forks, results, 0)
            start = time.monotonic()
        _collect(forks, results, _PATIENCE_SECONDS + 2 * longest)
    return [results[number] if number in results else task() for number, task in enumerate(tasks)]


def _fork(finished: Callable[[], Iterator[object]], cleanup: ExitStack) -> Connection:
    parent, (ours, theirs) = os.getpid(), Pipe(duplex=False)
    cleanup.enter_context(ours)
    # Python warns of the locks of other threads, which `in_forks` outlasts.
    with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if not (child := os.fork()):
            _work(finished, theirs, parent)
    cleanup.callback(_end, child)
    return ours


def _work(finished: Callable[[], Iterator[object]], results: Connection, parent: int) -> NoReturn:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    try:
        gc.freeze()  # The parent's garbage is the parent's to finalize.
        threading.Thread(target=follow_parent, daemon=True).start()
        for result in finished():
            results.send(result)
    finally:
        os._exit(0)


def _collect(forks: list[Connection], results: dict[int, _Result], patience: float) -> None:
    """Take results until every fork has ended, or all have been silent for so many seconds."""
    while forks and (ready := cast("list[Connection]", wait(forks, patience))):
        for fork in ready:
            try:
                number, results[number] = fork.recv()
            except (EOFError, OSError):
                forks.remove(fork)


def _end(child: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):  # The program may reap its children itself.
        if os.waitpid(child, os.WNOHANG) == (0, 0):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
