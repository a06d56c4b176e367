"""Jobs on other programs' executors, with real processes."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

import distributed
import pytest

import rugosity
from rugosity.runners import executor
from tests.servers import RUGOSITY, eventually, free_port, noise, png


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for seed in range(1000):
        (tmp_path / f"in/{seed}.png").write_bytes(png(noise(64, seed)) if seed != 3 else b"no image")
    return [f"in/{seed}.png" for seed in range(1000)]


def by_index(items):
    return sorted(items, key=lambda item: item.index)


def test_a_process_pool_gives_the_local_results(images):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        engine = rugosity.Engine(executor=pool)
        assert engine.score(images[0], "glcm") == rugosity.score(images[0], "glcm")
        found = by_index(engine.score_batch(images[:200], "first_order"))
    assert found == by_index(rugosity.score_batch(images[:200], "first_order"))


def test_a_worker_of_another_version_is_refused():
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, function, _build, calls):
            return super().submit(function, "0.0.1+0", calls)

    with Elsewhere() as threads, pytest.raises(rugosity.RugosityError, match="Install the same version"):
        list(rugosity.Engine(executor=threads).score_batch([noise(8)] * 3))
    assert executor.build_id().startswith(rugosity.__version__)


def test_a_dask_cluster_gives_the_local_table_although_a_worker_is_killed(images, tmp_path):
    port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
    score, table = [*RUGOSITY, "score", "in", "-m", "sample_entropy"], tmp_path / "cluster.csv"
    with ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        start([*dask, "scheduler", "--port", str(port), *local], **quiet)
        workers = [start(worker, cwd="/", **quiet) for _ in range(2)]
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        run = start([*score, "--cluster", address, "-o", table])
        eventually(lambda: table.exists() and table.read_bytes().count(b"\n") > 100, 120)
        workers[0].kill()
        assert run.poll() is None
        assert run.wait(120) == 1
    assert table.read_bytes() == subprocess.run(score, capture_output=True).stdout
