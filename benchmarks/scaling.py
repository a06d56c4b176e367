"""Each operation at a usual size and at ten times that: how its time and its memory grow."""

import ctypes
import gc
import math
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

import rugosity
from benchmarks import images
from benchmarks.peers.evaluation import feature_table
from benchmarks.report import Run, Table, duration, judged, number, times
from benchmarks.timing import best_times, on_cores
from rugosity import synthetic
from rugosity.drawing.pictures import encode_png
from rugosity.operations.preview import PREVIEW

_Call: TypeAlias = Callable[[], object]
# Ten times the work, with half as much again for data that leave the cache.
_LINEAR = 15
# Less than this fits in what the allocator already holds, and cannot be measured.
_LEAST_BYTES = 4e6
_ENGINE = rugosity.Engine(threads=1)


def tables(run: Run) -> Iterator[Table]:
    table = Table("scaling", ["Job", "Time", "At 10×", "Growth", "Memory", "At 10×", "Growth", "Target"])
    for name, make, most in _JOBS:
        if run.wants(name):
            calls = make(1), make(10)
            gc.freeze()  # Or only the large job would pay to search the objects of the peers' libraries.
            with on_cores(1):
                usual, large = best_times(*calls, budget=run.budget(0.1))
                held, held_large = map(peak_bytes, calls)
            slower, larger = large / usual, max(held_large, _LEAST_BYTES) / max(held, _LEAST_BYTES)
            row = [name, duration(usual), duration(large), judged(times(slower), slower <= most)]
            row += [f"{number(each / 1e6)} MB" for each in (held, held_large)]
            table.rows.append([*row, judged(times(larger), larger <= most), f"≤ {most}×"])
    yield table


def peak_bytes(job: _Call) -> int:
    """The most that the job adds to resident memory."""
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise it could reuse freed pages unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _high_water_mark()
    job()
    return max(_high_water_mark() - before, 0)


def _high_water_mark() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _side(side: int, factor: int, axes: int = 2) -> int:
    return round(side * math.pow(factor, 1 / axes))


def _image(factor: int) -> np.ndarray:
    return images.texture(_side(1024, factor))


def _tiles(count: int, side: int = 256) -> list[np.ndarray]:
    mosaic = images.texture(1024)
    return [mosaic[3 * index % 512 :, 7 * index % 512 :][:side, :side].copy() for index in range(count)]


def _regions(factor: int) -> _Call:
    image, labels = synthetic.cells(_side(1024, factor), 1000 * factor)
    return partial(_ENGINE.score, image, ["first_order", "glcm", "shape"], labels, regions=["labels"])


def _volume(factor: int) -> _Call:
    side, mosaic = _side(96, factor, 3), images.texture(1024)
    volume = np.stack([mosaic[z : z + side, 2 * z : 2 * z + side] for z in range(side)])
    return partial(_ENGINE.score, volume, ["first_order", "glcm", "glszm"], axes="ZYX", dimensions=3)


def _batch(factor: int) -> _Call:
    files = [encode_png(tile) for tile in _tiles(40 * factor)]
    return lambda: sum(1 for _ in _ENGINE.score_batch(files))


def _strip(factor: int) -> _Call:
    material = images.texture(2048)[:256]
    return partial(_ENGINE.find_defects, np.tile(np.hstack([material, material[:, ::-1]]), factor))


def _learned(factor: int) -> _Call:
    model = _ENGINE.learn_defects(_tiles(4, 512))
    return partial(_ENGINE.find_defects, images.texture(_side(512, factor)), model=model)


def _predict(factor: int) -> _Call:
    grid = ["grid:width=32:height=32"]
    return partial(_ENGINE.score, _image(factor), model=_classifier(), regions=grid)


@cache
def _classifier() -> object:
    rows = ["first_order__mean,first_order__std,label"]
    rows += [f"{tile.mean()},{tile.std()},{index % 2}" for index, tile in enumerate(_tiles(200, 32))]
    return _ENGINE.train("\n".join(rows).encode(), "first_order:outputs=mean,std")


def _neighborhood(factor: int) -> _Call:
    return partial(_ENGINE.neighborhood, _tiles(8 * factor, 128), "ab" * 4 * factor)


# A support vector machine compares every pair of rows, so ten times the rows are a hundred times the job.
_JOBS: tuple[tuple[str, Callable[[int], _Call], int], ...] = (
    ("score, 1024²", lambda factor: partial(_ENGINE.score, encode_png(_image(factor))), _LINEAR),
    ("score, 1,000 cells", _regions, _LINEAR),
    ("score, 96³", _volume, _LINEAR),
    ("batch, 40 files", _batch, _LINEAR),
    ("map, sliding, 1024²", lambda factor: partial(_ENGINE.feature_map, _image(factor), stride=2), _LINEAR),
    (
        "map, window by window, 1024²",
        lambda factor: partial(_ENGINE.feature_map, _image(factor), "lbp", window=32, stride=32),
        _LINEAR,
    ),
    ("profiles, 1024²", lambda factor: partial(_ENGINE.profiles, _image(factor)), _LINEAR),
    ("defects, 4096×256", _strip, _LINEAR),
    (
        "defects, 512²",
        lambda factor: partial(_ENGINE.find_defects, images.texture(_side(512, factor))),
        _LINEAR,
    ),
    ("defects by a model, 512²", _learned, _LINEAR),
    (
        "calibrate, 20 images",
        lambda factor: partial(_ENGINE.calibrate_defects, _tiles(20 * factor, 128)),
        _LINEAR,
    ),
    ("learn, 20 images", lambda factor: partial(_ENGINE.learn_defects, _tiles(20 * factor, 128)), _LINEAR),
    ("neighborhood, 8 images", _neighborhood, _LINEAR),
    (
        "evaluate, 100 features",
        lambda factor: partial(_ENGINE.evaluate, feature_table(200, 100 * factor)),
        _LINEAR,
    ),
    ("evaluate, 400 rows", lambda factor: partial(_ENGINE.evaluate, feature_table(400 * factor, 20)), 100),
    ("train, 400 rows", lambda factor: partial(_ENGINE.train, feature_table(400 * factor, 20)), 100),
    ("predict, 1,024 regions", _predict, _LINEAR),
    (
        "preview, 1024²",
        lambda factor: partial(_ENGINE.run, PREVIEW, PREVIEW.options(), image=_image(factor)),
        _LINEAR,
    ),
)
