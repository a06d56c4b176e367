"""Means of a plane over the windows of a map, in a time that does not depend on their size."""

import numpy as np

from rugosity.core.arrays import Array, Floats, frozen
from rugosity.core.patch import Patch
from rugosity.numerics.jit import kernel


def window_means(
    plane: Array,
    patch: Patch,
    window: int,
    stride: int,
    weights: Array | None = None,
    box: tuple[int, ...] | None = None,
) -> Floats:
    """The plane, of any size, is stretched over the patch, or over the top, left, height and width in `box`.

    `weights` has the plane's size, and is the patch's mask by default. A window without any weight is NaN.
    """
    height, width = patch.pixels.shape
    top, left, *size = box or (0, 0, height, width)
    starts = np.arange(0, height - window + 1, stride) - top, np.arange(0, width - window + 1, stride) - left
    down, across = (
        (np.stack([first, first + window]) * side / length).clip(0, side)
        for first, side, length in zip(starts, plane.shape, size, strict=True)
    )

    def sums(values: Array) -> Floats:
        return _box_sums(frozen(np.asarray(values, np.float64)), down, across)

    if weights is None and not patch.mask.size:
        means, totals = sums(plane), np.outer(down[1] - down[0], across[1] - across[0])
    else:
        weights = patch.mask if weights is None else weights
        means, totals = sums(np.multiply(plane, weights)), sums(weights)
    totals[totals <= 0] = np.nan
    means /= totals
    return means


def own_rows(plane: Array, band: Patch) -> Array:
    """A band's part of a plane of the entire image."""
    return plane[band.origin[0] :][: len(band.pixels)]


def map_seconds(height: int, width: int, stride: int, planes: int = 1) -> float:
    return planes * (1e-4 + height * width * (2e-9 + 3e-9 / stride))


@kernel
def _box_sums(values: Floats, down: Floats, across: Floats) -> Floats:
    """Between each pair of ends on both axes. An end may cut through a pixel, and the ends never fall."""
    height, width = values.shape
    sums = np.empty((down.shape[1], across.shape[1]))
    # For the upper and the lower end: the sums of the rows above it, and how many those are.
    above, passed = np.zeros((2, width)), np.zeros(2, np.int64)
    line, before = np.empty(width), np.empty(width)
    for i in range(len(sums)):
        for end in range(2):
            while passed[end] < min(int(down[end, i]), height - 1):
                running, row = above[end], values[passed[end]]
                for x in range(width):
                    running[x] += row[x]
                passed[end] += 1
        upper, lower = values[passed[0]], values[passed[1]]
        up, low = down[0, i] - passed[0], down[1, i] - passed[1]
        for x in range(width):
            line[x] = (above[1, x] + low * lower[x]) - (above[0, x] + up * upper[x])
        total = 0.0
        for x in range(width):
            before[x] = total
            total += line[x]
        for j in range(sums.shape[1]):
            sums[i, j] = _sum_before(across[1, j], before, line) - _sum_before(across[0, j], before, line)
    return sums


@kernel(inline=True)
def _sum_before(end: float, before: Floats, line: Floats) -> float:
    x = min(int(end), line.size - 1)
    return float(before[np.uint64(x)] + (end - x) * line[np.uint64(x)])
