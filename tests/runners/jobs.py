"""Jobs for the pool's tests. The workers import this module."""

import os
import time

from numba.core import event

from rugosity.core.errors import InvalidOptionsError
from rugosity.core.limits import Limits, announce_cost
from rugosity.operations.operation import Operation, Outcome


def nap(seconds, estimate=0.0):
    announce_cost(estimate)
    time.sleep(seconds)
    return os.getpid()


def refuse():
    raise InvalidOptionsError("No.")


def fail(kind):
    raise kind("pixel values and a patient's name")


def hold(*needs, seconds=0.3):
    """When it held its memory."""
    for needed in needs:
        Limits(job_memory_bytes=2**40).require_memory(needed, str)
    start = time.time()
    time.sleep(seconds)
    return start, time.time()


def niceness():
    announce_cost(5)
    return os.nice(0)


def compile_for(seconds, then):
    with event.trigger_event("numba:compile"):
        with event.trigger_event("numba:compile"):  # A helper of the kernel.
            pass
        time.sleep(seconds)
    time.sleep(then)


def _act(job):
    job.options()
    return Outcome(job.index)


class _Acting(Operation):
    def __reduce__(self):
        return "ACT"


# Calls a job's options, and replies with its index.
ACT = _Acting("", None, None, _act)
