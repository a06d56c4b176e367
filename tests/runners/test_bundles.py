"""Quick jobs travel together, and each still fails alone."""

import os
import time
from functools import partial

import pytest

from rugosity.core.errors import InvalidMaskError, RugosityError
from rugosity.core.limits import announce_cost, default_limits
from rugosity.io.source import Source
from rugosity.operations.operation import REPLY, Job
from rugosity.runners.local import Threads
from rugosity.runners.pool import Pool
from rugosity.runners.runner import Batch
from tests.runners import jobs

COUNT = 1000


class Watched:
    """Notes the indices in each bundle."""

    def __init__(self, runner):
        self._runner, self.bundles = runner, []
        self.concurrency, self.bundle_seconds = runner.concurrency, runner.bundle_seconds

    def submit(self, operation, bundle):
        self.bundles.append([job.index for job in bundle])
        return self._runner.submit(operation, bundle)


def outcomes(runner, acts, content=b""):
    """Of each job that did not give its index. Every job must be accounted for once."""

    def job(index):
        if isinstance(act := acts.get(index, int), RugosityError):
            raise act
        return Job({"image": Source(content)}, act, default_limits(), index=index)

    found = list(Batch(runner, jobs.ACT, COUNT, job))
    assert sorted(index for index, _ in found) == list(range(COUNT))
    return {index: outcome.code for index, outcome in found if outcome != {REPLY: index}}


def test_in_a_bundle_only_the_culprit_fails():
    acts = {
        100: partial(os._exit, 9),
        300: partial(time.sleep, 60),
        500: jobs.refuse,
        600: partial(jobs.fail, KeyError),
        700: InvalidMaskError("None."),
        800: partial(jobs.hold, 2**30, seconds=0),  # It waits for memory.
    }
    pool = Pool(2, 0.5, 1, jobs.__name__, 2**30, spare=False)
    pool.start()
    try:
        assert outcomes(runner := Watched(pool), acts) == {
            100: "worker_crashed",
            300: "deadline_exceeded",
            500: "invalid_options",
            600: "internal_error",
            700: "invalid_mask",
        }
    finally:
        pool.close()
    assert any(100 in bundle and len(bundle) > 1 for bundle in runner.bundles)


def test_a_job_that_estimates_a_long_time_runs_alone():
    runner = Watched(Threads(2))
    assert not outcomes(runner, {500: partial(announce_cost, 30)})
    assert [500] in runner.bundles
    assert len(runner.bundles) < COUNT / 5


def test_slow_jobs_after_quick_ones_are_handed_back():
    slow = range(500, 504)
    runner = Watched(Threads(2))
    assert not outcomes(runner, dict.fromkeys(slow, partial(time.sleep, 0.11)))
    last = {index: number for number, bundle in enumerate(runner.bundles) for index in bundle}
    assert len({last[index] for index in slow}) == len(slow)


@pytest.mark.parametrize(("size", "most"), [(2**20, 1), (2**18, 4)])
def test_a_bundle_holds_few_bytes(size, most):
    runner = Watched(Threads(2))
    assert not outcomes(runner, {}, bytes(size))
    assert max(map(len, runner.bundles)) == most
