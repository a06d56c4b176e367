"""Timing that a busy machine disturbs least."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from rugosity.core.machine import available_cpus
from rugosity.numerics.threads import thread_limit

# A call this long is timed once: neither noise nor a cold start can change its time much.
SLOW_SECONDS = 3.0


def best_times(*calls: Callable[[], object], budget: float) -> list[float]:
    """Each call's least time. They take turns for about `budget` seconds each, to meet the same noise."""
    best = [time_once(call) for call in calls]
    for turn in range(3):
        for index, call in enumerate(calls):
            if best[index] > (budget * 3 if turn else SLOW_SECONDS):
                continue
            stop = time.perf_counter() + budget / 3
            best[index] = min(best[index], time_once(call))
            while time.perf_counter() < stop:
                best[index] = min(best[index], time_once(call))
    return best


def best_time(call: Callable[[], object], budget: float = 0.5) -> float:
    return best_times(call, budget=budget)[0]


def time_once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Hold this thread, those that it starts, and the numerical libraries' pools to so many cores."""
    available_cpus()  # It is remembered, so it must be asked while all cores are allowed.
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        with threadpool_limits(count), thread_limit(count):
            yield
    finally:
        os.sched_setaffinity(0, allowed)
