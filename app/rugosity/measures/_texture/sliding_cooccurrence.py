"""One co-occurrence feature over a sliding window, with counts that are updated as it moves."""

import math
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.measures._texture.cooccurrence import (
    CELLS,
    LEVELS,
    MAXIMUM,
    SUM_ENTROPY,
    SUMS,
    describe,
    triangle_size,
)
from rugosity.measures._texture.lattice import Lattice
from rugosity.numerics.jit import kernel
from rugosity.numerics.tally import n_log2_n
from rugosity.numerics.threads import in_parts


class _Counts(NamedTuple):
    """What `describe` needs of one window. All are integers, so no rounding builds up along a row."""

    differences: Floats
    sums: Floats
    margin: Floats
    triangle: Array
    cells_with: Array
    """How many cells hold each count, so that the largest can be followed down."""
    running: Array
    """The pairs, Σ n·log₂n in steps of 1/unit, the sum of squared counts, and the largest count."""
    unit: float


def sliding_feature(
    lattice: Lattice,
    matrices: Array,
    feature: int,
    parts: int,
    window: int,
    stride: int,
    seconds: float,
) -> Floats:
    """For each square or cube, the mean of a feature over the matrices that give it; NaN where none does."""
    part = dict(zip(lattice.parts.dtype.names or (), lattice.parts[0].item(), strict=True))
    lengths, strides = (part["depth"], part["height"], part["width"]), (part["slab"], part["pitch"], 1)
    sides = (window if part["reach_z"] else 1, window, window)
    shape = [(length - side) // stride + 1 for length, side in zip(lengths, sides, strict=True)]
    corners = [np.arange(cells) * stride * step for cells, step in zip(shape, strides, strict=True)]
    starts = part["start"] + np.add.outer(corners[0], corners[1]).reshape(-1)
    totals, known = np.zeros((starts.size, shape[2])), np.zeros((starts.size, shape[2]), np.uint8)
    # For each step: its offset, and the first place and the sides of the box of pixels that it leads from.
    offsets, firsts = matrices @ strides, np.maximum(-matrices, 0) @ strides
    boxes = np.dstack([offsets, firsts, np.maximum(sides - abs(matrices), 0)])

    def work(share: int, shares: int) -> None:
        rows = slice(starts.size * share // shares, starts.size * (share + 1) // shares)
        triangle = np.zeros(triangle_size(part["levels"]) if parts & CELLS else 0, np.uint32)
        spans = _occupied_spans(lattice.line, strides, starts[rows], sides, stride, shape[2])
        for steps in boxes:
            where = lattice.line, strides, starts[rows], spans, stride, steps
            _slide(*where, part["levels"], feature, parts, triangle, totals[rows], known[rows])

    in_parts(work, seconds)
    with np.errstate(invalid="ignore"):
        totals /= known
    return totals.reshape(shape if part["reach_z"] else shape[1:])


@kernel
def _occupied_spans(
    line: Array,
    strides: tuple[int, int, int],
    starts: Array,
    sides: tuple[int, int, int],
    stride: int,
    across: int,
) -> Array:
    """For each row of windows, the first that holds an inside pixel, and the one after the last."""
    spans, width = np.empty((starts.size, 2), np.int64), (across - 1) * stride + sides[2]
    for i in range(starts.size):
        left, right = width, 0
        for z in range(sides[0]):
            for y in range(sides[1]):
                row = line[starts[i] + z * strides[0] + y * strides[1] :]
                for x in range(left):
                    if row[x]:
                        left = x
                        break
                for x in range(width, max(left, right), -1):
                    if row[x - 1]:
                        right = x
                        break
        spans[i, 0], spans[i, 1] = max((left - sides[2]) // stride + 1, 0), min(-(-right // stride), across)
    return spans


@kernel
def _slide(
    line: Array,
    strides: tuple[int, int, int],
    starts: Array,
    spans: Array,
    stride: int,
    steps: Array,
    levels: int,
    feature: int,
    parts: int,
    triangle: Array,
    totals: Floats,
    known: Array,
) -> None:
    """Each step takes out the columns of pairs that leave and puts in those that enter.

    A last step empties the window, which costs less than clearing the triangle.
    """
    most = 0
    for step in steps:
        most += step[2] * step[3] * step[4]
    unit = 2.0 ** (62 - math.frexp(n_log2_n(most) + 1)[1])
    differences, sums, margin = np.zeros(levels), np.zeros(2 * levels + 1), np.zeros(levels + 1)
    cells_with = np.zeros(2 * most + 1 if parts & MAXIMUM else 0, np.int32)
    counts = _Counts(differences, sums, margin, triangle, cells_with, np.zeros(4, np.int64), unit)
    for i in range(totals.shape[0]):
        first, end = spans[i, 0], spans[i, 1]
        for j in range(first, end + 1):
            for index in range(2 * len(steps)):
                step, entering = index >> 1, index & 1
                if j != (end if entering else first):
                    width = steps[step, 4]
                    columns = min(stride, width) if first < j < end else width
                    left = j * stride + width - columns if entering else (j - 1) * stride
                    box = (starts[i] + steps[step, 1] + left, steps[step, 2], steps[step, 3], columns)
                    _change(line, strides, box, steps[step, 0], 2 * entering - 1, parts, counts)
            pairs, weighted, squares, largest = (
                counts.running[0],
                counts.running[1],
                counts.running[2],
                counts.running[3],
            )
            if pairs:
                value = describe(
                    differences, sums, margin, pairs, weighted / unit, float(squares), largest, parts
                )[feature]
                if not math.isnan(value):
                    totals[i, j] += value
                    known[i, j] += 1


@kernel(inline=True)
def _change(
    line: Array,
    strides: tuple[int, int, int],
    box: tuple[int, int, int, int],
    offset: int,
    sign: int,
    parts: int,
    counts: _Counts,
) -> None:
    """Add or remove the pairs whose first pixel is in the box: first place, depth, height and width."""
    differences, sums, margin, triangle, cells_with, running, unit = counts
    pairs, weighted, squares, largest = running[0], running[1], running[2], running[3]
    z = x = 0
    for _ in range(box[1] * box[3]):
        top = box[0] + z * strides[0] + x
        z, x = (z + 1, x) if z + 1 < box[1] else (0, x + 1)
        for y in range(box[2]):
            first = int(np.int64(line[np.uint64(top + y * strides[1])]))
            second = int(np.int64(line[np.uint64(top + y * strides[1] + offset)]))
            low, high = min(first, second), max(first, second)
            if not low:
                continue
            pairs += sign
            differences[np.uint64(high - low)] += sign
            if parts & (SUMS | SUM_ENTROPY):
                sums[np.uint64(high + low)] += sign
            if not parts & CELLS:
                continue
            code, twice = np.uint64((high * (high + 1) >> 1) + low), 2 if low == high else 1
            before = int(np.int64(triangle[code]))
            triangle[code] = after = before + sign
            weighted += int(n_log2_n(after) * unit) - int(n_log2_n(before) * unit)
            squares += 2 * twice * sign * (before + after)
            if parts & LEVELS:
                margin[low] += sign
                margin[high] += sign
            if parts & MAXIMUM:
                cells_with[np.uint64(twice * before)] -= 1
                cells_with[np.uint64(twice * after)] += 1
                largest = max(largest, twice * after)
    while largest and not cells_with[largest]:
        largest -= 1
    running[0], running[1], running[2], running[3] = pairs, weighted, squares, largest
