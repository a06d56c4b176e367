"""Surroundings that are hostile by accident: temporary folders, working folders and broken installs."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.servers import RUGOSITY, Server, eventually, noise, png, problem

SMALL, SPILLED = png(noise(32)), png(noise(1600))  # The second is too large to be kept in memory.
LONG_NAME = "t" * 120


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def environment(tmp_path):
    """A long TMPDIR, and workers that cannot import NumPy while the file `broken` exists."""
    for name in (LONG_NAME, "site"):
        (tmp_path / name).mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        f"import os, sys\nif os.path.exists({str(tmp_path / 'broken')!r}):\n"
        "    if '-c' in sys.orig_argv: sys.modules['numpy'] = None\n"
        "    lost = {'rugosity.operations.score.run': None}\n"  # A copy of the command has NumPy already.
        "    os.register_at_fork(after_in_child=lambda: sys.modules.update(lost))\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "TMPDIR": str(tmp_path / LONG_NAME), "PYTHONPATH": path}


@pytest.fixture
def images(tmp_path):
    """Enough for the command to start a pool."""
    folder = tmp_path / "images"
    folder.mkdir()
    for index in range(16):
        (folder / f"{index}.png").write_bytes(SMALL)
    return folder


def test_a_server_outlives_its_temporary_folder_and_its_workers_and_says_how_it_is(tmp_path, environment):
    with Server(tmp_path, launch={"env": environment}) as server:
        assert server.post("/v1/score", SPILLED).status_code == 200
        shutil.rmtree(tmp_path / LONG_NAME)
        kill(server.workers())
        eventually(lambda: server.metric("workers_replaced_total") == server.metric("workers") == 3)
        assert server.post("/v1/score", SPILLED).status_code == 200
        assert "# TYPE rugosity_workers_replaced_total counter" in server.http.get("/metrics").text

        # A limit on file size makes writes fail as on a full disk.
        process = psutil.Process(server.process.pid)
        usual = process.rlimit(resource.RLIMIT_FSIZE)
        for room in (10**6, len(SPILLED) - 10):
            process.rlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
            assert "temporary folder" in problem(server.post("/v1/score", SPILLED), 503, "unavailable")
        process.rlimit(resource.RLIMIT_FSIZE, usual)
        assert server.metric("upload_bytes") == 0

        (tmp_path / "broken").touch()
        kill(server.family())
        eventually(lambda: server.status("/readyz") == 503)
        problem(server.post("/v1/score", SMALL), 503, "unavailable")
        assert server.status("/healthz") == 503
        eventually(lambda: any("numpy" in line["message"] for line in server.log()))
        (tmp_path / "broken").unlink()
        eventually(lambda: server.status("/readyz") == server.status("/healthz") == 200, 60)
        assert server.post("/v1/score", SMALL).status_code == 200
        assert [line["level"] for line in server.log()].count("error") == 1

        for member in server.family():  # As systemd signals them.
            member.send_signal(signal.SIGTERM)
        replaced = server.metric("workers_replaced_total")
        assert server.post("/v1/score", SMALL).status_code == 200
        assert server.metric("workers_replaced_total") == replaced


def test_a_batch_that_loses_every_worker_names_the_images_to_send_again(tmp_path, environment):
    files, slow = [("image", ("", png(noise(200))))] * 20, {"measure": "fuzzy_entropy"}
    with (
        Server(tmp_path, launch={"env": environment}) as server,
        server.http.stream("POST", "/v1/score/batch", files=files, params=slow) as reply,
    ):
        (tmp_path / "broken").touch()
        kill(server.family())
        *items, end = map(json.loads, reply.iter_lines())
    assert sorted(item["index"] for item in items) == list(range(20))
    codes = [item["error"]["code"] for item in items if item.get("error")]
    assert codes.count("unavailable") > 10
    assert end == {"done": True, "count": 20, "failed": len(codes)}


@pytest.mark.parametrize("arguments", [["score", "."], ["serve", "--port", "0"]])
def test_a_worker_that_cannot_start_is_explained_once(tmp_path, environment, images, arguments):
    (tmp_path / "broken").touch()
    environment["RUGOSITY_CACHE_DIR"] = str(tmp_path / "cache")  # So that the compilers fail too.
    finished = subprocess.run(
        [*RUGOSITY, *arguments], cwd=images, env=environment, capture_output=True, text=True, timeout=60
    )
    assert finished.returncode > 0
    assert finished.stderr.count("cannot start: ModuleNotFoundError") == 1
    assert "Traceback" not in finished.stderr


def test_the_command_works_in_a_long_tmpdir_and_runs_nothing_from_the_working_folder(environment, images):
    for name in ("random", "socket", "multiprocessing", "pickle", "numpy", "rugosity"):
        (images / f"{name}.py").write_text("open('ran', 'w')")
    command = [Path(sys.executable).with_name("rugosity"), "score", *images.glob("*.png")]
    table = subprocess.check_output(command, cwd=images, env=environment, timeout=600)
    assert table.count(b".png") == 16
    assert not (images / "ran").exists()
