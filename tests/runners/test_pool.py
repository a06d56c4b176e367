import os
import signal
from functools import partial

import psutil
import pytest

from rugosity.core.errors import (
    DeadlineError,
    InvalidOptionsError,
    RugosityError,
    UnavailableError,
    WorkerCrashedError,
)
from rugosity.runners.pool import Pool
from tests.runners import jobs
from tests.servers import eventually

GIB = 2**30


@pytest.fixture
def pool():
    started = Pool(2, deadline_seconds=2, max_queue=2, preload=jobs.__name__, memory=GIB)
    started.start()
    eventually(lambda: started.has_started, 60)
    yield started
    started.close()


def is_complete(pool, without=()):
    return len(pool.pids) == 3 and not set(without) & set(pool.pids)


def test_a_hang_and_a_crash_each_fail_alone(pool):
    hung = pool.call(partial(jobs.nap, 60, estimate=1))
    crashed = pool.call(partial(os._exit, 9))
    fine = pool.call(partial(jobs.nap, 0.2))
    assert isinstance(crashed.exception(), WorkerCrashedError)
    assert isinstance(hung.exception(), DeadlineError)
    eventually(lambda: pool.replaced == 2 and is_complete(pool))
    assert fine.result() in pool.pids


def test_idle_workers_that_are_killed_are_replaced(pool):
    killed = pool.pids
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: is_complete(pool, without=killed))
    assert pool.call(os.getpid).result() not in killed


def test_long_jobs_leave_room_for_a_short_one_and_overflow_alone(pool):
    long = []
    for count in range(1, 5):
        long.append(pool.call(partial(jobs.nap, 60, estimate=1)))
        eventually(
            lambda count=count: not pool.waiting(long=False) and pool.busy + pool.waiting(long=True) == count
        )
    eventually(lambda: pool.waiting(long=True) == 2 == pool.busy)
    assert isinstance(pool.call(partial(jobs.nap, 60, estimate=1)).exception(), UnavailableError)
    assert pool.call(partial(abs, -1)).result() == 1
    assert not any(job.done() for job in long)
    for job in reversed(long):
        job.cancel()
    eventually(lambda: pool.busy == pool.waiting(long=True) == 0 and is_complete(pool))
    assert pool.replaced == 2


def test_jobs_that_overrun_their_estimate_do_not_keep_the_last_worker(pool):
    slow = [pool.call(partial(jobs.nap, 1.5)) for _ in range(3)]
    assert pool.call(partial(abs, -1)).result() == 1
    assert not any(job.done() for job in slow)
    assert all(job.result() for job in slow)


def test_a_full_queue_refuses_at_once_and_closing_answers_everyone(pool):
    taken = []
    for count in range(1, 6):
        taken.append(pool.call(partial(jobs.nap, 60)))
        eventually(lambda count=count: pool.busy == min(count, 3))
    with pytest.raises(UnavailableError):
        pool.call(os.getpid)
    pool.close()
    assert all(isinstance(job.exception(), UnavailableError) for job in taken)


def test_errors_come_back_without_a_bugs_message(pool):
    with pytest.raises(InvalidOptionsError, match="No"):
        pool.call(jobs.refuse).result()
    bug = pool.call(partial(jobs.fail, KeyError)).exception()
    assert type(bug) is RugosityError
    assert "KeyError" in bug.detail
    assert "patient" not in bug.detail
    assert pool.replaced == 0
    assert isinstance(pool.call(partial(jobs.fail, MemoryError)).exception(), WorkerCrashedError)
    eventually(lambda: pool.replaced == 1 and is_complete(pool))


def test_a_worker_that_dies_while_starting_does_not_lose_its_place(tmp_path, monkeypatch):
    script = f"import os, pathlib\nif pathlib.Path({str(tmp_path / 'broken')!r}).exists():\n"
    (tmp_path / "fragile.py").write_text(
        script + f"    open({str(tmp_path / 'tried')!r}, 'w')\n    os._exit(1)\n"
    )
    (tmp_path / "broken").touch()
    monkeypatch.syspath_prepend(tmp_path)
    pool = Pool(2, 5, 2, "fragile")
    pool.start()
    try:
        eventually((tmp_path / "tried").exists)
        assert not pool.has_started
        assert "status 1" in str(pool.call(os.getpid).exception(20))
        (tmp_path / "broken").unlink()
        eventually(lambda: is_complete(pool))
        assert pool.failure is None
    finally:
        pool.close()


def test_a_long_job_runs_at_the_priority_of_the_pool(pool):
    assert pool.call(jobs.niceness).result() == os.nice(0)


@pytest.mark.parametrize("bulk", [False, True])
def test_jobs_run_together_only_while_their_memory_fits(pool, bulk):
    def overlap(*needs):
        futures = [pool.call(partial(jobs.hold, *each), bulk=bulk) for each in needs]
        starts, ends = zip(*(future.result(20) for future in futures), strict=True)
        return max(starts) < min(ends)

    assert overlap([GIB // 2], [GIB // 2])
    assert not overlap([GIB * 3 // 4], [GIB // 2])
    assert not overlap([GIB // 4, GIB * 3 // 4], [5 * GIB])  # The last is for its own limit to refuse.
    large = pool.call(partial(jobs.hold, GIB, seconds=60), bulk=bulk)
    assert pool.call(partial(jobs.hold, 2**20)).result(20)
    assert not large.done()
    assert pool.replaced == 0


def test_jobs_do_not_wait_forever_for_a_frozen_fork_server_which_is_then_replaced(pool, monkeypatch):
    monkeypatch.setattr("rugosity.runners.pool._PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr("rugosity.runners.starter._FORK_SECONDS", 2)
    killed = pool.pids
    psutil.Process(killed[0]).parent().suspend()
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not pool.pids)
    assert isinstance(pool.call(os.getpid).exception(20), UnavailableError)
    eventually(lambda: is_complete(pool, without=killed))


def test_workers_outlive_their_fork_server_until_there_is_another(pool):
    orphans = pool.pids
    psutil.Process(orphans[0]).parent().kill()
    assert pool.call(os.getpid).result() in orphans
    os.kill(orphans[0], signal.SIGKILL)
    eventually(lambda: is_complete(pool, without=orphans))


def test_on_macos_each_worker_is_a_new_interpreter(monkeypatch):
    monkeypatch.setattr("rugosity.runners.starter.CAN_FORK", False)
    pool = Pool(2, 5, 2, jobs.__name__)
    pool.start()
    try:
        assert pool.call(os.getppid).result(60) == os.getpid()
        assert isinstance(pool.call(partial(os._exit, 9)).exception(60), WorkerCrashedError)
        eventually(lambda: pool.replaced == 1 and is_complete(pool), 60)
        pids = pool.pids
    finally:
        pool.close()
    eventually(lambda: not any(map(psutil.pid_exists, pids)))


def test_compiling_does_not_count_toward_the_deadline(pool):
    assert pool.call(partial(jobs.compile_for, 2.2, then=0), bulk=True).result() is None
    assert isinstance(pool.call(partial(jobs.compile_for, 0, then=60), bulk=True).exception(), DeadlineError)
