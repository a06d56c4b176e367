"""A patch's range, mean and standard deviation, found once and shared by its measures."""

import math
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.core.patch import Patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import converted, larger, load, smaller, store

# Sums of this many 8-bit squares, or 16-bit values, fit the 32-bit lanes that make the loop fast.
_RUN = 1 << 13
_FLOAT_RUN, _LANES = 2048, 16


class Statistics(NamedTuple):
    """Of the inside pixels, in stored units. On integers, mean and variance are rounded only once."""

    minimum: float
    maximum: float
    mean: float
    variance: float
    """With divisor n. Exactly 0 when the patch is flat."""
    total: int | None = None
    """The exact sum, and sum of squares, of a uint8 or uint16 patch."""
    squares: int | None = None

    @property
    def std(self) -> float:
        return math.sqrt(self.variance)


def statistics(patch: Patch) -> Statistics:
    spread: Statistics | None = patch.shared.get(Statistics)
    if spread is None:
        pixels, mask, count = patch.pixels.reshape(-1), patch.mask.reshape(-1), patch.count
        if patch.floating:
            spread = of_floats(*float_moments(pixels, mask, count))
        else:
            spread = of_integers(*integer_sums(pixels, mask), count)
        patch.shared[Statistics] = spread
    return spread


def of_floats(low: float, high: float, mean: float, variance: float) -> Statistics:
    return Statistics(low, high, low, 0.0) if low == high else Statistics(low, high, mean, variance)


def of_integers(low: int, high: int, total: int, squares: int, count: int) -> Statistics:
    variance = (count * squares - total * total) / (count * count)
    return Statistics(float(low), float(high), total / count, variance, total, squares)


@kernel
def integer_sums(pixels: Array, mask: Mask) -> tuple[int, int, int, int]:
    """Outside pixels are zero, so only the minimum needs the mask."""
    form = pixels.dtype.type
    top = form(np.iinfo(pixels.dtype).max)
    low, high, total, squares = top, form(0), 0, 0
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        run_total = run_squares = np.uint32(0)
        for index in range(run.size):
            run_total = np.uint32(run_total + run[index])
        total += int(run_total)
        if top == 0xFF:
            for index in range(run.size):
                run_squares = np.uint32(run_squares + np.uint32(run[index]) * np.uint32(run[index]))
            squares += int(run_squares)
        else:
            for index in range(run.size):
                squares += np.int64(run[index]) * np.int64(run[index])  # type: ignore[assignment]
        if mask.size:
            inside = mask[start : start + _RUN]
            for index in range(run.size):
                low = min(low, form(run[index] | (form(0) if inside[index] else top)))
                high = max(high, run[index])
        else:
            for index in range(run.size):
                low, high = min(low, run[index]), max(high, run[index])
    return int(np.int64(low)), int(np.int64(high)), int(total), int(squares)


@kernel
def float_moments(pixels: Array, mask: Mask, count: int) -> tuple[float, float, float, float]:
    """One pass. Each run is summed about a pixel of its own, so a large mean costs the variance no digits.

    The runs' means and squared deviations are then pooled.
    """
    level = total = center = squares = 0.0
    low, high, pooled = math.inf, -math.inf, 0
    filled, lanes = np.empty(_FLOAT_RUN, pixels.dtype), np.empty((4, _LANES))
    for start in range(0, pixels.size, _FLOAT_RUN):
        run, inside = pixels[start : start + _FLOAT_RUN], mask[start : start + _FLOAT_RUN]
        counted = np.int32(0)
        for index in range(inside.size):
            counted = np.int32(counted + inside[index])
        size = int(counted) if mask.size else run.size
        if not size:
            continue
        first = 0
        while mask.size and not inside[first]:
            first += 1
        own, padded = run[first], (run.size + _LANES - 1) & -_LANES
        if size < padded:  # The pivot stands in for what is outside or past the end, and changes no sum.
            for index in range(run.size):
                value = run[index]
                filled[index] = value if not inside.size or inside[index] else own
            filled[run.size : padded] = own
            run = filled[:padded]
        pivot = float(np.float64(own))
        _survey(run, pivot, lanes)
        drift = run_squares = 0.0
        for lane in range(_LANES):
            low, high = min(low, lanes[0, lane]), max(high, lanes[1, lane])
            drift, run_squares = drift + lanes[2, lane], run_squares + lanes[3, lane]
        level = level if pooled else pivot
        total += pivot * size + drift
        gap = (pivot - level) + drift / size - center
        pooled += size
        center += gap * size / pooled
        squares += max(run_squares - drift * drift / size, 0.0) + gap * gap * size * (pooled - size) / pooled
    return low, high, min(max(total / count, low), high), squares / count


@kernel(inline=True, reorder=True)
def _survey(run: Array, pivot: float, lanes: Floats) -> None:
    """By lane: minimum, maximum, and the sums of the deviations and of their squares.

    The lanes are spelled out because LLVM leaves a plain minimum of floats scalar.
    """
    lows = highs = load(run, 0, _LANES)
    drifts = converted(lows, np.float64) - pivot
    squares = drifts * drifts
    for index in range(_LANES, run.size, _LANES):
        values = load(run, index, _LANES)
        deviations = converted(values, np.float64) - pivot
        lows, highs = smaller(lows, values), larger(highs, values)
        drifts, squares = drifts + deviations, squares + deviations * deviations
    store(lanes, 0, converted(lows, np.float64))
    store(lanes, _LANES, converted(highs, np.float64))
    store(lanes, 2 * _LANES, drifts)
    store(lanes, 3 * _LANES, squares)
