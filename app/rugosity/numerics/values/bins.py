"""Equal bins over a region's values. They are set at scale 1 and serve every scale."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.patch import Patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics


class Bins(NamedTuple):
    """A stored number x falls in bin min(⌊(x − low)·numerator / denominator⌋, total − 1).

    On whole numbers all three are whole too, so a value on an edge is exactly in the upper bin.
    """

    low: float
    numerator: float
    denominator: float
    total: int


def equal_bins(patch: Patch, total: int) -> Bins:
    spread = statistics(patch.base)
    span = (spread.maximum - spread.minimum) * patch.area
    return Bins(spread.minimum * patch.area, float(total), span or 1.0, total)


def bins_of_width(patch: Patch, width: float) -> Bins:
    """As many bins as it takes to reach from the region's minimum to its maximum."""
    base = patch.base
    spread = statistics(base)
    denominator, numerator = _as_ratio(width) if base.whole else (width * base.gain, 1.0)
    last = min((spread.maximum - spread.minimum) * numerator / denominator, 2.0**62)
    return Bins(spread.minimum * patch.area, numerator, denominator * patch.area, math.floor(last) + 1)


@lru_cache(maxsize=64)
def _as_ratio(width: float) -> tuple[float, float]:
    """A width of 1.1 means 11/10, not the float just above, which would put 33 in the wrong bin."""
    ratio = Fraction(width).limit_denominator(10**6)
    return (float(ratio.numerator), float(ratio.denominator)) if float(ratio) == width else (width, 1.0)


@kernel(inline=True)
def bin_place(value: float, bins: Bins) -> float:
    """Its whole part is the value's bin. The 0 of an outside pixel gets the nearest bin."""
    place, last = (value - bins.low) * bins.numerator / bins.denominator, bins.total - 1.0
    place = place if place > 0.0 else 0.0
    return place if place < last else last


@kernel(inline=True)
def assign_bins(pixels: Array, bins: Bins, first: int, out: Array) -> None:
    """Write the bins of a line of pixels, numbered from `first`."""
    if pixels.itemsize == 1 and bins.numerator < bins.denominator <= 256 and bins.denominator % 1 == 0:
        # A 16-bit fraction, rounded up, adds under 255/65536, and no place is that close below an edge.
        least, most = np.uint16(bins.low), np.uint16(min(bins.total - 1, 255))
        fraction = math.ceil(65536 * bins.numerator / bins.denominator)
        upper, lower = np.uint16(fraction >> 8), np.uint16(fraction & 255)  # Products then fit 16-bit lanes.
        for x in range(pixels.size):
            above = np.uint16(max(np.uint16(pixels[x]), least) - least)
            scaled = np.uint16(above * upper + (np.uint16(above * lower) >> 8))
            out[x] = min(np.uint16(scaled >> 8), most) + first
    elif pixels.itemsize < 4 and bins.total * bins.denominator <= 2**21 and bins.denominator % 1 == 0:
        # Single precision is six times as fast, and exact here: the nudge keeps every whole number
        # 0.5/denominator from an edge, and three roundings move it by 0.375/denominator at most.
        low, factor = np.float32(bins.low), np.float32(bins.numerator / bins.denominator)
        nudge, zero, last = np.float32(0.5 / bins.denominator), np.float32(0), np.float32(bins.total - 1)
        for x in range(pixels.size):
            place = (np.float32(pixels[x]) - low) * factor + nudge
            place = place if place > zero else zero
            out[x] = np.int32(place if place < last else last) + first
    else:
        for x in range(pixels.size):
            out[x] = np.int32(bin_place(np.float64(pixels[x]), bins)) + first


@kernel
def bin_numbers(
    pixels: Array,
    mask: Mask,
    low: float,
    numerator: float,
    denominator: float,
    total: int,
    border: int,
    out: Array,
) -> None:
    """Write each pixel's bin from 1, or 0 outside the mask, within the border of `out`."""
    bins = Bins(low, numerator, denominator, total)
    for y in range(pixels.shape[0]):
        row = out[y + border, border:]
        assign_bins(pixels[y], bins, 1, row)
        if mask.size:
            for x in range(mask.shape[1]):
                row[x] *= mask[y, x]
