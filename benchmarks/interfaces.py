"""The same jobs through Python, HTTP and the command line, and the targets for each interface."""

import io
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import rugosity
from benchmarks.commands import run_command
from benchmarks.images import texture
from benchmarks.peers.evaluation import feature_table
from benchmarks.report import Run, Table, duration, judged, times, within
from benchmarks.timing import best_time, best_times
from benchmarks.traffic import connect, flood, succeed
from rugosity import synthetic
from rugosity.library.interface import Interface
from tests.servers import Server, free_port

_CELLS = 5000


def tables(run: Run) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Server(folder) as server:
            yield _jobs(folder, server, run)
            rows = [
                row for check in _CHECKS if run.wants(check.__name__) for row in check(folder, server, run)
            ]
            yield Table("interfaces", ["Job", "Measured", "Target"], rows)


def _saved(path: Path, pixels: np.ndarray) -> Path:
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def _batch(folder: Path, count: int) -> list[Path]:
    """Different 512² parts of one mosaic."""
    place, mosaic = folder / f"batch_{count}", texture(1024)
    if not place.exists():
        for index in range(count):
            _saved(place / f"{index}.png", mosaic[2 * index :, 2 * index :][:512, :512])
    return sorted(place.iterdir())


def _each_job(folder: Path, large: bool) -> Iterator[tuple[str, Callable[[Interface], object], list[object]]]:
    """Each job's name, its call on an engine or a client, and its command."""
    side, cells, length, files, rows = (2048, _CELLS, 40960, 200, 2000) if large else (64, 24, 1024, 4, 100)
    image = _saved(folder / "image.png", texture(side))
    yield f"score, {side}²", lambda calls: calls.score(image), ["score", image]
    labels = _saved(folder / "labels.png", synthetic.cells(side, cells)[1])
    yield (
        f"regions, {cells:,} cells in {side}²",
        lambda calls: calls.score(image, mask=labels, regions=["labels"]),
        ["score", image, "--mask", labels, "--region", "labels"],
    )
    yield f"map, 16×16 windows on {side}²", lambda calls: calls.feature_map(image), ["map", image]
    strip = _saved(folder / "strip.png", np.tile(texture(1024)[:256], length // 1024))
    yield f"defects, {length}×256", lambda calls: calls.find_defects(strip), ["defects", strip]
    batch = _batch(folder, files)
    yield f"batch, {files} of 512²", lambda calls: list(calls.score_batch(batch)), ["score", batch[0].parent]
    table = folder / "table.csv"
    table.write_bytes(feature_table(rows, 50))
    yield f"evaluate, {rows:,} rows", lambda calls: calls.evaluate(table), ["evaluate", table]


def _jobs(folder: Path, server: Server, run: Run) -> Table:
    table = Table("jobs", ["Job, from files", "Python", "HTTP", "Command line"])
    with rugosity.Client(server.url) as client:
        for large in (False,) if run.quick else (False, True):
            for name, call, arguments in _each_job(folder, large):
                if run.wants(name):
                    ways = (
                        partial(call, rugosity.Engine()),
                        partial(call, client),
                        partial(run_command, *arguments),
                    )
                    table.rows.append([name, *map(duration, best_times(*ways, budget=run.budget(0.2)))])
    return table


def _tiny_array(_folder: Path, _server: Server, run: Run) -> Iterator[list[str]]:
    seconds = best_time(partial(rugosity.score, texture(9), "first_order"), run.budget(0.3))
    yield within("`rugosity.score`, first_order, 9²", seconds, 100e-6)


def _latency(folder: Path, server: Server, run: Run) -> Iterator[list[str]]:
    file = _saved(folder / "image.png", texture(512)).read_bytes()
    with closing(connect(server.port)) as connection:
        ours, decoding = best_times(
            partial(succeed, connection, "/v1/score", file),
            lambda: Image.open(io.BytesIO(file)).load(),
            budget=run.budget(0.6),
        )
    figure = f"{duration(ours)} / {duration(decoding)} = {times(ours / decoding)}"
    yield [
        "Default request on a 512² PNG / Pillow's decoding",
        judged(figure, ours <= 2.5 * decoding),
        "≤ 2.5×",
    ]


def _throughput(folder: Path, server: Server, run: Run) -> Iterator[list[str]]:
    file, port, clients, each = _saved(folder / "image.png", texture(512)).read_bytes(), free_port(), 8, 40

    def serve(port: int) -> None:
        if (statuses := flood(port, "/v1/score", file, clients, each)).keys() != {200}:
            raise RuntimeError(f"The server answered {statuses}.")

    with Server(folder, port=port, command=(sys.executable, "-m", "benchmarks.plain_service", str(port))):
        seconds = best_times(partial(serve, server.port), partial(serve, port), budget=run.budget(2))
    ours, plain = (clients * each / spent for spent in seconds)
    figure = judged(f"{ours:,.0f} / {plain:,.0f} = {times(ours / plain)}", ours >= 3 * plain)
    yield ["Requests a second on two workers / a plain FastAPI service", figure, "≥ 3×"]


def _batch_scaling(folder: Path, server: Server, run: Run) -> Iterator[list[str]]:
    batch = _batch(folder, 200)
    files = [("image", (path.name, path.read_bytes())) for path in batch]
    with Server(folder, workers=1) as single:
        ways = {
            "HTTP": [
                lambda each=each: each.http.post("/v1/score/batch", files=files).raise_for_status()
                for each in (single, server)
            ],
            "Python": [
                lambda count=count: list(rugosity.Engine(threads=count).score_batch(batch))
                for count in (1, 2)
            ],
        }
        for way, calls in ways.items():
            one, two = best_times(*calls, budget=run.budget(1.5))
            figure = judged(f"{duration(one)} / {duration(two)} = {times(one / two)}", one >= 1.7 * two)
            yield [f"Batch of 200 through {way}, one worker / two", figure, "≥ 1.7×"]


def _start(folder: Path, _server: Server, run: Run) -> Iterator[list[str]]:
    yield within("`rugosity --help`", best_time(partial(run_command, "--help"), run.budget(1)), 0.3)
    image = _saved(folder / "image.png", texture(64))
    yield within(
        "`rugosity score` of one small image",
        best_time(partial(run_command, "score", image), run.budget(1)),
        1.5,
    )
    if not run.quick:
        with patch.dict(os.environ, RUGOSITY_CACHE_DIR=str(folder / "used kernels")):
            yield ["… on an empty kernel cache", duration(run_command("score", image)), ""]
    yield within("`rugosity serve` until ready", min(_time_to_ready(folder) for _ in range(2)), 5)
    if not run.quick:
        yield within("… on an empty kernel cache", _time_to_ready(folder, cache_dir=folder / "kernels"), 90)


def _time_to_ready(folder: Path, **settings: object) -> float:
    start = time.perf_counter()
    with Server(folder, **settings):
        return time.perf_counter() - start


_CHECKS = (_tiny_array, _latency, _throughput, _batch_scaling, _start)
