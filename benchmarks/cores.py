"""How much faster a large map of each measure, and a multiscale request, is on two cores than on one."""

import math
import statistics
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TypeAlias

import numpy as np

import rugosity
from benchmarks import images
from benchmarks.comparing import require_values
from benchmarks.report import Run, Table, duration, judged, times
from benchmarks.timing import on_cores, time_once
from rugosity.options.catalog import measure_class, measure_names

_TARGET = 1.7
# On one core. A sliding kernel gets the largest image instead, where it takes less.
_SECONDS = 0.6
_LARGEST_SIDE, _LARGEST_CUBE = 4096, 128
_WINDOW, _CUBE = 32, 7
_IN_VOLUMES = ("first_order", "glcm", "glszm", "permutation_entropy", "local_intensity")
_AT_SCALES = (
    ("first_order", "increment_entropy", "lempel_ziv"),
    *((f"{kind}_entropy",) for kind in ("increment", "dispersion", "permutation", "sample", "fuzzy")),
    ("increment_entropy:m=3",),
    ("lbp",),
    ("glcm",),
)
_texture = cache(images.texture)
# Makes the call for an engine and the side of an image.
_Job: TypeAlias = Callable[[rugosity.Engine, int], Callable[[], object]]


def tables(run: Run) -> Iterator[Table]:
    """The table has the worst and the median of each kind of job, and every row that `--only` picks."""
    found: dict[str, list[tuple[float, float, float, str]]] = {}
    for kind, name, job, side, largest in _jobs():
        if run.wants(f"{name}, {kind}"):
            one, two = _on_one_and_two(job, side, largest, 3 if "volume" in kind else 2, run)
            found.setdefault(kind, []).append((one / two, one, two, name))
    table = Table("cores", ["Job", "Measure", "One core", "Two", "Ratio", "Target"])
    for kind, rows in found.items():
        shown = {"worst": min(rows), "median": statistics.median_low(rows)}
        for which, (ratio, one, two, name) in [("", row) for row in rows] if run.only else shown.items():
            label = f"{kind}, {which} of {len(rows)}" if which else kind
            figure = judged(times(ratio), ratio >= _TARGET)
            table.rows.append([label, name, duration(one), duration(two), figure, f"≥ {_TARGET}×"])
    yield table


def _jobs() -> Iterator[tuple[str, str, _Job, int, int]]:
    """The kind, the measure, the job, and the least and greatest side."""
    for name in measure_names():
        measure = measure_class(name)()
        if measure.reach:  # It has no value in a plane.
            continue
        if measure.slide_cost(_WINDOW, _WINDOW, measure.usual_outputs()[0], _WINDOW, 1) is None:
            yield "map, window by window", name, partial(_map, name, _WINDOW // 2), 3 * _WINDOW, _LARGEST_SIDE
        else:
            yield "map, sliding", name, partial(_map, name, 2), 512, _LARGEST_SIDE
    for name in _IN_VOLUMES:
        yield "map of a volume", name, partial(_map_volume, name), 2 * _CUBE, _LARGEST_CUBE
    for names in _AT_SCALES:
        yield "score at four scales", ", ".join(names), partial(_score, names), 128, _LARGEST_SIDE


def _score(names: tuple[str, ...], engine: rugosity.Engine, side: int) -> Callable[[], object]:
    measures = [f"{name}:scales=1,2,3,4" for name in names]
    return partial(engine.score, _image(side, drawn=False, colored=False), measures)


def _map(name: str, stride: int, engine: rugosity.Engine, side: int) -> Callable[[], object]:
    image = _image(side, name == "higuchi_contour", measure_class(name)().uses_color)
    return partial(engine.feature_map, image, name, window=_WINDOW, stride=stride)


def _map_volume(name: str, engine: rugosity.Engine, side: int) -> Callable[[], object]:
    return partial(
        engine.feature_map,
        _volume(side),
        name,
        window=_CUBE,
        stride=1,
        axes="ZYX",
        dimensions=3,
        spacing=(2, 2, 2),
    )


def _image(side: int, drawn: bool, colored: bool) -> np.ndarray:
    gray = _texture(_LARGEST_SIDE)[:side, :side].copy()
    return np.dstack([gray, gray.T, gray[::-1]]) if colored else gray > gray.mean() if drawn else gray


def _volume(side: int) -> np.ndarray:
    return np.stack([_texture(_LARGEST_SIDE)[z : z + side, 2 * z : 2 * z + side] for z in range(side)])


def _on_one_and_two(job: _Job, side: int, largest: int, axes: int, run: Run) -> tuple[float, float]:
    """The image grows until the map is large."""
    engines = {cores: rugosity.Engine(threads=cores) for cores in (1, 2)}

    def seconds(cores: int) -> float:
        call = job(engines[cores], side)
        with on_cores(cores):
            return time_once(call)

    require_values(job(engines[1], side)())
    for wanted in (_SECONDS / 10, _SECONDS):
        side = min(max(side, round(side * math.pow(wanted / seconds(1), 1 / axes))), largest)
    one, two = zip(*((seconds(1), seconds(2)) for _ in range(1 if run.quick else 4)), strict=True)
    return min(one), min(two)
