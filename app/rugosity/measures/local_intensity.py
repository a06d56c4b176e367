"""IBSI's local intensity family: the mean within one cubic centimeter, at its highest."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from rugosity.core.arrays import NO_MASK, Array, Floats, Mask, frozen
from rugosity.core.measure import Measure, Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._references import IBSI
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics

_RADIUS = 10 * math.cbrt(3 / (4 * math.pi))
# The time grows with the sphere's cross-section in voxels.
_FINEST_SPACING = 0.2
_OUTPUTS = {
    "local_peak": Output(
        "The mean around the brightest voxel; of several, the highest.", "pixel value", ibsi="VJGA"
    ),
    "global_peak": Output("The highest mean around any voxel of the region.", "pixel value", ibsi="0F91"),
}


class LocalIntensity(Measure):
    """Peak intensity: the mean within a sphere of 1 cm³, as standardized by IBSI. On PET it is the peak SUV.

    The sphere is centered on a voxel of the region, and holds every voxel whose center is within 6.2 mm.
    Unlike any other measure, this one reads voxels outside the mask. Where the sphere leaves the image or
    meets invalid voxels, the mean is of the rest.

    It is defined only for a volume at scale 1 whose spacing is known, and is at least 0.2 mm.

    Example: with voxels 5 mm apart the sphere holds seven, so a lone 70 among zeros has peaks of 10.
    """

    name = "local_intensity"
    reference = IBSI
    volumetric = True
    reach = _RADIUS
    seconds_per_pixel = 150e-9

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def memory(self, area: int, inside: int) -> int:
        side = math.ceil(math.cbrt(area) + 2 * _RADIUS / _FINEST_SPACING + 1)
        return 32 * area + 20 * side**3

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        around, spacing = patch.surroundings, patch.spacing
        if patch.pixels.ndim != 3 or around is None or spacing is None:
            raise Undefined(
                "not_applicable", "A sphere of 1 cm³ needs a volume at scale 1 with a known spacing."
            )
        if min(spacing) < _FINEST_SPACING:
            raise Undefined(
                "not_applicable", f"Resample the volume to a spacing of {_FINEST_SPACING} mm or more."
            )
        margins = [int(_RADIUS / step) for step in spacing]
        corner = [start + offset for start, offset in zip(around.corner, patch.origin, strict=True)]
        box = tuple(
            slice(max(start - margin, 0), start + side + margin)
            for start, side, margin in zip(corner, patch.pixels.shape, margins, strict=True)
        )
        values, valid = around.pixels[box], None if around.valid is None else around.valid[box]
        sums = _running_sums(values if valid is None else np.where(valid, values, 0), margins[2])
        counts = _running_sums(np.ones((1, 1, values.shape[2])) if valid is None else valid, margins[2])
        z, y, x = (start - side.start for start, side in zip(corner, box, strict=True))
        means = np.empty(patch.pixels.shape)
        inside = patch.mask.reshape(-1, patch.mask.shape[-1]) if patch.mask.size else patch.mask
        _sphere_means(sums, counts, _half_rows(spacing), z, y, x + margins[2], inside, means)
        brightest = patch.pixels == patch.pixels.dtype.type(statistics(patch).maximum)
        return {"local_peak": means[brightest].max(), "global_peak": means.max()}


def warm_up() -> None:
    sums = _running_sums(np.ones((1, 1, 1)), 0)
    _sphere_means(sums, sums, _half_rows((9.0, 9.0, 9.0)), 0, 0, 0, NO_MASK, np.empty((1, 1, 1)))


@lru_cache(maxsize=8)
def _half_rows(spacing: tuple[float, ...]) -> Array:
    """A sphere is a bundle of rows. By slice and row: its voxels from the middle one on."""
    deep, down, across = (int(_RADIUS / step) for step in spacing)
    z, y, x = np.ogrid[-deep : deep + 1, -down : down + 1, 0 : across + 1]
    squares = (z * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (x * spacing[2]) ** 2
    return frozen((squares <= _RADIUS**2).sum(axis=2))


def _running_sums(values: Array, margin: int) -> Floats:
    """Along each row, of what lies before each place, with `margin` more places at each end."""
    *outer, width = values.shape
    sums = np.zeros((*outer, width + 2 * margin + 1))
    sums[..., margin + 1 :][..., :width] = values
    _accumulate(sums.reshape(-1, sums.shape[-1]))
    return sums


@kernel
def _accumulate(rows: Floats) -> None:
    """In place, and faster than `cumsum`."""
    for y in range(len(rows)):
        row, total = rows[y], 0.0
        for x in range(row.size):
            total += row[x]
            row[x] = total


@kernel
def _sphere_means(
    sums: Floats, counts: Floats, halves: Array, front: int, top: int, left: int, inside: Mask, means: Floats
) -> None:
    """−∞ outside the mask. A single row of `counts` stands for all, so the total changes only at a border."""
    depth, height, width = means.shape
    deep, down = len(halves) // 2, halves.shape[1] // 2
    shared, voxels = counts.size == counts.shape[2], np.empty(width)
    counted = (0, 0, 0, 0)
    for z in range(front, front + depth):
        for y in range(top, top + height):
            first, last = max(deep - z, 0), min(deep + len(sums) - z, len(halves))
            upper, lower = max(down - y, 0), min(down + sums.shape[1] - y, halves.shape[1])
            recount = not shared or (first, last, upper, lower) != counted
            counted = first, last, upper, lower
            row = means[z - front, y - top]
            row[:] = 0
            if recount:
                voxels[:] = 0
            for i in range(first, last):
                for j in range(upper, lower):
                    half, plane, line = halves[i, j], z + i - deep, y + j - down
                    if half:
                        _add_span(sums[plane, line], left, half, row)
                        if recount:
                            _add_span(counts[0, 0] if shared else counts[plane, line], left, half, voxels)
            for x in range(width):
                row[x] /= voxels[x]
            if inside.size:
                kept = inside[(z - front) * height + y - top]
                for x in range(width):
                    row[x] = row[x] if kept[x] else -np.inf


@kernel(inline=True)
def _add_span(running: Floats, left: int, half: int, totals: Floats) -> None:
    ahead, behind = running[left + half :], running[left + 1 - half :]
    for x in range(totals.size):
        totals[x] += ahead[x] - behind[x]
