"""Generalized dimensions, and the width of the singularity spectrum."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.core.measure import Measure, Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._fractal.binary import marked
from rugosity.measures._fractal.box_sizes import MaxBox, MinBox, box_levels, fit_boxes, slope
from rugosity.measures._fractal.ground import bounds
from rugosity.measures._fractal.masses import Mass, drawn_masses, no_mass
from rugosity.numerics.jit import kernel
from rugosity.numerics.logarithm import log2
from rugosity.numerics.tally import BATCH, tally

_MAX_ORDER = 10
_FEWEST_BOXES = 4
# The mass of a box that is not wholly inside. It stays hugely negative and finite through every sum.
_OUTSIDE = -1e200
# Lighter boxes are empty: their reciprocals would overflow.
_LIGHTEST = 1e-300
_RUN = 512


class Multifractal(Measure):
    """How differently the dense and the sparse parts of an image scale: the generalized dimensions D(q).

    A grid of s×s boxes is laid from the corner of the pixels that hold mass, for s = 2, 4, 8, … up to half
    the shorter side, and p is each box's share of the mass. Over the boxes that hold any, and with
    least-squares slopes,

        D(q) = slope of log Σ p^q / (q − 1) against log s,    D(1) = slope of Σ p·log p against log s
        α(q) = slope of Σ p^q·log p / Σ p^q against log s     (Chhabra and Jensen)

    and `spectrum_width` is α(−Q) − α(Q), with Q = `width_order`. Orders are integers.

    None has a unit. D(0) is the box dimension of where there is any mass, D(1) the information dimension and
    D(2) the correlation dimension. Positive orders weigh the densest boxes, and negative ones the sparsest,
    which makes those sensitive to noise in dark areas. An even image gives 2 at every order and a width of 0.
    A simple fractal gives one lower value at every order. The wider the spectrum, the more kinds of scaling
    are mixed. These are fitted slopes, so on an image that does not scale they need not fall as q rises.

    In a black-and-white picture the mass is 1 in the drawing. It is found, and the boxes are fitted to it, as
    in `box_dimension`. In a gray image a pixel's mass is its value: gain changes nothing, but added
    brightness narrows the spectrum.

    Only boxes wholly inside the mask and the image count, and their sums are scaled up to the region's area.
    A size needs four such boxes, and some mass in them.

    Example: share a mass among four quadrants as 0.1, 0.2, 0.3 and 0.4, and repeat within each. Then
    D(2) = −log₂(0.01 + 0.04 + 0.09 + 0.16) = 1.737, which this measure gives to rounding.
    """

    name = "multifractal"
    revision = 2
    reference = "Box-counting moments, with the direct singularity strengths of Chhabra and Jensen (1989)."
    examples = ({"orders": [-1, 3], "width_order": 2, "mass": "bright"},)
    seconds_per_pixel = 2e-9
    unkeyed = frozenset({"orders"})

    orders: tuple[Annotated[int, Field(ge=-_MAX_ORDER, le=_MAX_ORDER)], ...] = Field(
        (-5, -2, 0, 1, 2, 5), min_length=1, max_length=2 * _MAX_ORDER + 1, description="The orders q of D(q)."
    )
    width_order: int = Field(
        5, ge=1, le=_MAX_ORDER, description="The width spans orders from minus this to this."
    )
    mass: Mass = "auto"
    min_box: MinBox = 2
    max_box: MaxBox = 8192

    def outputs(self) -> Mapping[str, Output]:
        dimensions = {
            _name(order): Output(f"Generalized dimension of order {order}.") for order in self.orders
        }
        return dimensions | {"spectrum_width": Output("Range of the singularity strength α.")}

    def memory(self, area: int, inside: int) -> int:
        return 7 * area  # Finding a drawing holds several copies of it.

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        levels = box_levels(patch.pixels.shape, self.min_box, self.max_box)
        if drawn := drawn_masses(patch, self.mass):
            zero = 0.0
            pixels, mask, levels = fit_boxes(marked(drawn), drawn.mask, levels, self.max_box)
        else:
            zero = no_mass(patch)
            pixels, mask = _without_margin(patch, zero)
            levels = box_levels(pixels.shape, self.min_box, self.max_box)
        boxes = np.empty((pixels.shape[0] // 2, pixels.shape[1] // 2))
        _weigh_boxes(pixels, mask, zero, boxes)
        top = max(self.width_order, *map(abs, self.orders))
        moments, strengths = np.empty((2, 2 * top + 1, len(levels)))
        fitted = _survey_levels(boxes, bool(drawn) or patch.integer, levels.start, moments, strengths)
        if fitted < 0:
            raise Undefined("flat", "The boxes hold no mass, so there is nothing to share among them.")
        if fitted < 2:
            raise Undefined("too_small", "Fewer than two box sizes have four boxes wholly inside the region.")
        moment, strength = moments[:, :fitted].tolist(), strengths[:, :fitted].tolist()
        values = {
            _name(q): 2 + (slope(strength[top + 1]) if q == 1 else slope(moment[top + q]) / (q - 1))
            for q in self.orders
        }
        width = slope(strength[top - self.width_order]) - slope(strength[top + self.width_order])
        return values | {"spectrum_width": width}


def _without_margin(patch: Patch, zero: float) -> tuple[Array, Mask]:
    """The pixels and the mask, within the box of those that hold mass."""
    pixels, mask, least = patch.pixels, patch.mask, np.float64(zero)
    if not mask.size and min(pixels[0, 0], pixels[-1, -1]) > least:
        return pixels, mask
    heavy = pixels > (least if patch.floating else 0)
    if mask.size:
        heavy &= mask
    box = bounds(heavy) if heavy.any() else np.s_[:, :]
    return frozen(pixels[box]), frozen(mask[box]) if mask.size else mask


def _name(order: int) -> str:
    return f"dimension_{order}".replace("-", "n")


@kernel
def _weigh_boxes(pixels: Array, mask: Mask, zero: float, boxes: Floats) -> None:
    """The masses of the 2×2 boxes."""
    line = np.empty(2 * boxes.shape[1])
    for i in range(boxes.shape[0]):
        for x in range(line.size):
            upper, lower = np.float64(pixels[2 * i, x]), np.float64(pixels[2 * i + 1, x])
            line[x] = max(upper - zero, 0.0) + max(lower - zero, 0.0)
        if mask.size:
            for x in range(line.size):
                line[x] += 0.0 if mask[2 * i, x] & mask[2 * i + 1, x] else _OUTSIDE
        for j in range(boxes.shape[1]):
            boxes[i, j] = line[2 * j] + line[2 * j + 1]


@kernel
def _survey_levels(boxes: Floats, integer: bool, first: int, moments: Floats, strengths: Floats) -> int:
    """Fill a column per size from 2^first on, using up `boxes`. Returns how many, or −1 if no mass.

    With m a box's mass over the mean, a moment is log₂ mean(m^q), and a strength is the m^q-weighted mean
    of log₂ m. Each differs from its textbook form by a multiple of log s, so an even image gives exactly 0.
    """
    rows, columns = boxes.shape
    flat, line = boxes.ravel(), np.empty(columns)
    top, wanted = len(moments) // 2, moments.shape[1]
    for level in range(1, first + wanted):
        if level >= first:
            current, column = flat[: rows * columns], level - first
            count, filled, total, least, most = _extent(current)
            if count < _FEWEST_BOXES or not filled:
                return -1 if count >= _FEWEST_BOXES and column < 2 else column
            mean = min(total / count, most) if least < most or filled < count else most
            if integer and 3 * (most - least) < filled:  # As in the small boxes of a picture, which are most.
                sums = _power_sums(*_distinct(current, least, most), least, most, top)
            else:
                sums = _power_sums(current, current[:0], least, most, top)
            moments[top, column], strengths[top, column] = math.log2(filled / count), 0.0
            for side in range(2):
                shift = math.log2(most if side else least) - math.log2(mean)
                for order in range(1, top + 1):
                    q, power = order if side else -order, sums[side, order - 1, 0]
                    moments[top + q, column] = q * shift + math.log2(power / count)
                    strengths[top + q, column] = sums[side, order - 1, 1] / power + math.log2(most / mean)
        for i in range(rows // 2):
            upper, lower, out = (
                flat[2 * i * columns :],
                flat[(2 * i + 1) * columns :],
                flat[i * (columns // 2) :],
            )
            for x in range(columns):
                line[x] = upper[x] + lower[x]
            for j in range(columns // 2):
                out[j] = line[2 * j] + line[2 * j + 1]
        rows, columns = rows // 2, columns // 2
    return int(wanted)


@kernel(reorder=True)
def _extent(boxes: Floats) -> tuple[int, int, float, float, float]:
    """The boxes inside; then the count, total, least and greatest of those with mass."""
    count = filled = 0
    # Positive floats are in the order of their bits, and LLVM vectorizes only the extremes of integers.
    bits, heaviest = boxes.view(np.int64), np.float64(-_OUTSIDE).view(np.int64)
    total, least, most = 0.0, heaviest, np.int64(0)
    for index in range(boxes.size):
        mass = boxes[index]
        count += 1 if mass >= 0 else 0
        filled += 1 if mass > _LIGHTEST else 0
        total += mass if mass > _LIGHTEST else 0.0
        least, most = min(least, bits[index] if mass > _LIGHTEST else heaviest), max(most, bits[index])
    return count, filled, total, np.int64(least).view(np.float64), np.int64(most).view(np.float64)


@kernel
def _distinct(boxes: Floats, least: float, most: float) -> tuple[Floats, Floats]:
    """The integers from the least mass to the greatest, and how many boxes hold each."""
    size = int(most - least) + 1
    places, tables = np.empty(BATCH, np.uint32), np.zeros((2, size + 1), np.uint32)
    for start in range(0, boxes.size, BATCH):
        run = boxes[start : start + BATCH]
        for index in range(run.size):
            places[index] = np.int32(max(run[index] - least, -1.0)) + 1  # Place 0 is for those without mass.
        tally(places[: run.size], tables)
    masses, repeats = np.empty(size), np.empty(size)
    for index in range(size):
        masses[index], repeats[index] = least + index, tables[0, index + 1] + tables[1, index + 1]
    return masses, repeats


@kernel
def _power_sums(boxes: Floats, repeats: Floats, least: float, most: float, top: int) -> Floats:
    """For each power of least/mass, then of mass/most: Σ power, and Σ power·log₂(mass/most).

    Each mass counts as often as `repeats` says, or once if that is empty.
    Integer orders need only running products, where `pow` would cost a call per box and order. Neither ratio
    exceeds 1, so nothing overflows.
    """
    sums = np.zeros((2, top, 2))
    ratios, logs = np.empty((2, _RUN)), np.empty(_RUN)
    origin = log2(most)
    for start in range(0, boxes.size, _RUN):
        run = boxes[start : start + _RUN]
        for index in range(run.size):
            mass = run[index] if run[index] > _LIGHTEST else most
            weight = 1.0 if run[index] > _LIGHTEST else 0.0
            ratios[0, index], ratios[1, index] = weight * (least / mass), weight * (mass / most)
            logs[index] = log2(mass) - origin
        for side in range(2):
            _add_powers(ratios[side], logs, repeats[start:], run.size, sums[side])
    return sums


@kernel(reorder=True)
def _add_powers(ratios: Floats, logs: Floats, repeats: Floats, count: int, sums: Floats) -> None:
    powers = np.empty(count)
    for index in range(count):
        powers[index] = repeats[index] if repeats.size else 1.0
    for order in range(len(sums)):
        plain = weighted = 0.0
        for index in range(count):
            power = powers[index] * ratios[index]
            powers[index] = power
            plain += power
            weighted += power * logs[index]
        sums[order, 0] += plain
        sums[order, 1] += weighted
