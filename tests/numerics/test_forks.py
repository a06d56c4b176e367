import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from rugosity.numerics import forks
from rugosity.numerics.forks import in_forks

pytestmark = pytest.mark.skipif(not forks.CAN_FORK, reason="Forks are not used on this system.")


def squares(in_a_fork=lambda: None):
    """Each with the process that made it. The caller dawdles, so that the forks get some."""
    caller = os.getpid()

    def square(number):
        time.sleep(0.01) if os.getpid() == caller else in_a_fork()
        return number * number, os.getpid()

    return [partial(square, number) for number in range(20)]


def test_results_come_in_order_from_several_processes_and_none_is_left():
    values, processes = zip(*in_forks(squares(), 3), strict=True)
    assert values == tuple(number * number for number in range(20))
    others = set(processes) - {os.getpid()}
    assert others
    for process in others:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


@pytest.mark.parametrize(
    "fault", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: time.sleep(600)]
)
def test_the_caller_does_what_a_fork_fails_to(monkeypatch, fault):
    monkeypatch.setattr(forks, "_PATIENCE_SECONDS", 0.01)
    assert in_forks(squares(fault), 2) == [(number * number, os.getpid()) for number in range(20)]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_forks([*squares(), lambda: 1 / 0], 2)


def test_a_fork_ends_when_its_parent_is_killed():
    """The fork holds the output pipe, so `run` would wait for it."""
    script = """
import os, time
from rugosity.numerics.forks import in_forks
caller = os.getpid()
def task():
    if os.getpid() != caller:
        os.kill(caller, 9)
    time.sleep(30)
in_forks([task, task], 2)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=20, check=False)
    assert ended.returncode == -signal.SIGKILL
