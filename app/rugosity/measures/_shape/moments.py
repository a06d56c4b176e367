"""Where a region's pixels lie: their centroid, their spread, their box, and their center of mass."""

from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Floats, Mask
from rugosity.numerics.jit import kernel

# A variance that is this small a share of the greatest is rounding error.
_NO_VARIANCE = 1e-13
_Point = tuple[float, float, float]


class Moments(NamedTuple):
    pixels: int
    centroid: tuple[float, ...]
    """In pixels."""
    variances: list[float]
    """Along the principal axes, from the greatest."""
    sides: list[float]
    """Of the upright bounding box."""


def moments(mask: Mask, spacing: tuple[float, ...]) -> Moments:
    axes = mask.ndim
    scatter = np.zeros((axes, axes))
    count, centroid, lengths = _survey(mask.reshape(-1, *mask.shape[-2:]), (1.0, *spacing)[-3:], scatter)
    sums = np.linalg.eigvalsh(scatter).tolist()[::-1]
    variances = [each / max(count - 1, 1) if each > _NO_VARIANCE * sums[0] else 0.0 for each in sums]
    sides = [length * step for length, step in zip(lengths[-axes:], spacing, strict=True)]
    return Moments(count, centroid[-axes:], variances, sides)


def center_of_mass(stored: Floats, mask: Mask, offset: float) -> tuple[float, tuple[float, ...] | None]:
    """The sum of the inside numbers, each raised by `offset`, and their center in pixels unless that is 0."""
    shape = (-1, *mask.shape[-2:])
    total, magnitude, center = _weigh(stored.reshape(shape), mask.reshape(shape), offset)
    return total, center[-mask.ndim :] if abs(total) > 1e-12 * magnitude else None


@kernel(reorder=True)
def _survey(
    mask: Mask, spacing: tuple[float, ...], scatter: Floats
) -> tuple[int, _Point, tuple[int, int, int]]:
    """The count, the centroid and the box's sides. `scatter` takes the last axes' sums of products."""
    depth, height, width = mask.shape
    count = down = across = deep = 0
    front, top, left, back, bottom, right = depth, height, width, 0, 0, 0
    for z in range(depth):
        for y in range(height):
            found = 0
            for x in range(width):
                inside = int(mask[z, y, x])
                found, across = found + inside, across + inside * x
                left, right = min(left, x if inside else width), max(right, inside * x)
            if found:
                count, deep, down = count + found, deep + found * z, down + found * y
                front, back, top, bottom = min(front, z), z, min(top, y), max(bottom, y)
    centroid = deep / count, down / count, across / count
    zz = zy = zx = yy = yx = xx = 0.0
    for z in range(depth):
        for y in range(height):
            dz, dy = (z - centroid[0]) * spacing[0], (y - centroid[1]) * spacing[1]
            weight = first = second = 0.0
            for x in range(width):
                dx = (x - centroid[2]) * mask[z, y, x]
                weight, first, second = weight + mask[z, y, x], first + dx, second + dx * dx
            first *= spacing[2]
            zz, zy, yy = zz + weight * dz * dz, zy + weight * dz * dy, yy + weight * dy * dy
            zx, yx, xx = zx + dz * first, yx + dy * first, xx + second * spacing[2] * spacing[2]
    scatter[-2, -2], scatter[-1, -2], scatter[-1, -1] = yy, yx, xx
    if len(scatter) == 3:
        scatter[0, 0], scatter[1, 0], scatter[2, 0] = zz, zy, zx
    return count, centroid, (back - front + 1, bottom - top + 1, right - left + 1)


@kernel(reorder=True)
def _weigh(stored: Floats, mask: Mask, offset: float) -> tuple[float, float, _Point]:
    """The sum of the weights and of their magnitudes, and their center."""
    depth, height, width = mask.shape
    total = magnitude = deep = down = across = 0.0
    for z in range(depth):
        for y in range(height):
            row = first = 0.0
            for x in range(width):
                weight = stored[z, y, x] + offset * mask[z, y, x]
                row, first, magnitude = row + weight, first + weight * x, magnitude + abs(weight)
            total, deep, down, across = total + row, deep + row * z, down + row * y, across + first
    divisor = total or 1.0
    return total, magnitude, (deep / divisor, down / divisor, across / divisor)
