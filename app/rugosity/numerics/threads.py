"""Lets one heavy kernel use idle cores. Plain threads, because forking after numba's own aborts the child."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rugosity.core.machine import available_cpus

_Result = TypeVar("_Result")
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
# Starting a thread costs about 0.1 ms, and a second core is not always free.
_SECONDS_PER_THREAD = 0.005


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Let calls in this block use at most this many cores, and no more than an outer block allows."""
    token = _limit.set(min(threads, _limit.get() or threads))
    try:
        yield
    finally:
        _limit.reset(token)


def usable_cores() -> int:
    return _limit.get() or available_cpus()


def in_parts(work: Callable[[int, int], _Result], seconds: float) -> list[_Result]:
    """Call `work(part, parts)` once per part, each on a thread, for a job of about `seconds` on one core.

    The combined result must not depend on the number of parts, to the last bit.
    """
    return _side_by_side(work, _threads_for(seconds))


def on_threads(tasks: Sequence[Callable[[], _Result]], seconds: float) -> list[_Result]:
    """Each task's result. A thread takes the next task when it is free, so they need not be equally long."""
    results: dict[int, _Result] = {}
    cores, numbers = usable_cores(), iter(range(len(tasks)))

    def work(part: int, parts: int) -> None:
        with thread_limit(cores // parts):
            for number in numbers:
                results[number] = tasks[number]()

    _side_by_side(work, min(len(tasks), _threads_for(seconds)))
    return [results[number] for number in range(len(tasks))]


def in_turns(tasks: Sequence[Callable[[], _Result]], seconds: Sequence[float], threads: int) -> list[_Result]:
    """Each task's result, the longest started first. One that uses threads itself still has all the cores."""
    results: dict[int, _Result] = {}
    cores, numbers = usable_cores(), iter(sorted(range(len(tasks)), key=seconds.__getitem__, reverse=True))

    def work(part: int, parts: int) -> None:
        with thread_limit(cores):
            for number in numbers:
                results[number] = tasks[number]()

    _side_by_side(work, min(len(tasks), threads))
    return [results[number] for number in range(len(tasks))]


def _threads_for(seconds: float) -> int:
    return min(usable_cores(), int(seconds / _SECONDS_PER_THREAD))


def _side_by_side(work: Callable[[int, int], _Result], parts: int) -> list[_Result]:
    if parts <= 1:
        return [work(0, 1)]
    with ThreadPoolExecutor(parts - 1) as threads:
        others = [threads.submit(work, part, parts) for part in range(1, parts)]
        return [work(0, parts), *(other.result() for other in others)]
