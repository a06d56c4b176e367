"""Every measure of planes on one core: its time and memory by size, and its time beside its estimate."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import rugosity
from benchmarks import images
from benchmarks.report import Run, Table, duration, judged, times
from benchmarks.scaling import peak_bytes
from benchmarks.timing import best_time, best_times
from rugosity.numerics.threads import thread_limit
from rugosity.operations.features import measure_values, region_patch
from rugosity.options.catalog import measure_class, measure_names
from rugosity.options.selection import MeasureChoice

SIDES = (9, 64, 512, 2048, 6400)
_LONGEST_SECONDS = 1.0
_score = rugosity.Engine(threads=1).score
_texture, _lesion = cache(images.texture), cache(images.lesion)


def tables(run: Run) -> Iterator[Table]:
    names = [name for name in measure_names() if run.wants(name) and not measure_class(name).reach]
    yield _sizes(names, run)
    yield _costs(names, run)


def is_linear(name: str) -> bool:
    """Whether its cost follows the pixel count."""
    measure = measure_class(name)()
    return measure.cost(4096**2) < 5 * measure.cost(2048**2)


def _job(shorthand: str, pixels: np.ndarray, mask: np.ndarray | None = None) -> partial[object]:
    if shorthand.startswith("higuchi_contour"):  # It measures a mask's outline, and has no value without one.
        mask = _lesion(len(pixels))
    if shorthand == "colorfulness":
        pixels = np.dstack([pixels, pixels.T, pixels[::-1]])
    return partial(_score, pixels, shorthand, mask)


def _sizes(names: list[str], run: Run) -> Table:
    sides = SIDES[:-1] if run.quick else SIDES
    growth, memory = f"Per pixel, {sides[-1]}² / {sides[-2]}² (≤ 1.5×)", "Peak memory / image (≤ 6×)"
    table = Table("sizes", ["Measure", *(f"{side}²" for side in sides), growth, memory])
    if names:
        passes = best_times(*(_texture(side).max for side in sides), budget=run.budget(0.03))
        table.rows.append(["one plain pass", *map(duration, passes), "", ""])
    for name in names:
        fitting = [side for side in sides if measure_class(name)().cost(side**2) < _LONGEST_SECONDS]
        jobs = [_job(name, _texture(side)) for side in fitting]
        seconds = best_times(*jobs, budget=run.budget(0.06))
        row = [name, *map(duration, seconds)]
        if is_linear(name) and len(fitting) == len(sides):
            slowing = seconds[-1] / seconds[-2] * (sides[-2] / sides[-1]) ** 2
            peak = 1 + peak_bytes(jobs[-1]) / jobs[-1].args[0].nbytes
            row += [judged(times(slowing), slowing <= 1.5), judged(times(peak), peak <= 6)]
        table.rows.append(row + [""] * (len(table.header) - len(row)))
    return table


def _costs(names: list[str], run: Run) -> Table:
    """Measured time over `Measure.cost`."""
    sides = SIDES[1:-1]
    rows = [
        [name, *(_cost(MeasureChoice.model_validate(name), side, run) for side in sides)] for name in names
    ]
    return Table("estimates", ["Measure", *(f"{side}²" for side in sides)], rows)


def _cost(selection: MeasureChoice, side: int, run: Run) -> str:
    measure, pixels = selection.params, _texture(side)
    if (estimate := measure.cost(side**2)) > _LONGEST_SECONDS:
        return ""
    mask = _lesion(side) if selection.name == "higuchi_contour" else None
    with thread_limit(1):
        seconds = best_time(
            lambda: measure_values(measure, region_patch(pixels, mask), selection.outputs),
            run.budget(0.02),
        )
    return times(seconds / estimate)
