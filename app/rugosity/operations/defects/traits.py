"""Describes each cell of an image by its brightness, its color, and the energy of edges, lines and spots."""

import math
from collections.abc import Sequence

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.numerics.bands import bands
from rugosity.numerics.jit import kernel
from rugosity.operations.defects.filter_bank import CELL
from rugosity.operations.defects.nan_filters import Field, block_means, halved, quantile
from rugosity.operations.plane import Plane

TONES = 3
"""The first traits: the logarithm of brightness, red against green, and blue against both."""
_LEVELS, _ENERGIES = 4, 8
TRAITS = TONES + _LEVELS * _ENERGIES
# Of the mean brightness. It keeps the noise of a black spot from ruling its logarithm.
_VEIL = 0.1


def colors_of(plane: Plane) -> tuple[Array, ...]:
    """A caller who chose one channel wants the others ignored."""
    return plane.colors if plane.is_luma else ()


def traits_of(pixels: Array, colors: Sequence[Array], mask: Mask | None) -> Field:
    """By trait, row and column; NaN in cells outside the mask. Only brightness depends on the gain."""
    black, mean = _exposure(pixels, mask)
    field = _scaled(pixels, mask, mean)
    field -= np.float32(black / mean)
    np.maximum(field, 0, out=field)
    field += np.float32(_VEIL)
    np.log(field, out=field)
    brightness = block_means(field, CELL, CELL) + np.float32(math.log(mean))
    traits = np.empty((TRAITS, *brightness.shape), np.float32)
    traits[0] = brightness
    for level in range(_LEVELS):
        first = TONES + level * _ENERGIES
        traits[first : first + _ENERGIES] = energies_of(field, CELL >> level)
        field = reduced(field)
    traits[1:TONES] = hues_of(colors, mask) if colors else 0 * brightness
    return traits


def hues_of(colors: Sequence[Array], mask: Mask | None) -> Field:
    """The two color traits, which are 0 for gray."""
    unit = 1.0 if colors[0].itemsize <= 2 else max(_exposure(color, mask)[1] for color in colors)
    cells = np.array([block_means(_scaled(color, mask, unit), CELL, CELL) for color in colors])
    cells -= np.fmin.reduce(cells, None, initial=0)
    level = np.fmax.reduce(quantile(cells.reshape(3, -1), 0.5))
    red, green, blue = np.log(cells / np.fmax(level, 1e-9) + np.float32(_VEIL))
    return np.array([red - green, blue - (red + green) / 2])


def energies_of(field: Field, side: int) -> Field:
    """By kind, for each block of this side."""
    energies = np.empty((_ENERGIES, *(-(-length // side) for length in field.shape)), np.float32)
    _energies(field, side, energies)
    return energies


def reduced(field: Field) -> Field:
    """Half the resolution, out to the very border and the mask's edge."""
    smooth = halved(field)
    np.copyto(smooth, block_means(field, 2, 2), where=np.isnan(smooth))
    return smooth


def pooled(traits: Field) -> Field:
    return np.array([reduced(trait) for trait in traits])


def _exposure(pixels: Array, mask: Mask | None) -> tuple[float, float]:
    """Black, which is 0 unless values are negative, and how far the mean lies above it."""
    inside = pixels if mask is None else pixels[mask][:, None]
    if not inside.size:
        return 0.0, 1.0
    if inside.dtype.kind in "ub":
        return 0.0, float(inside.mean()) or 1.0
    black = min(0.0, float(inside.min()))
    # Divided first, so that no sum can overflow.
    shares = (np.divide(inside[rows], inside.size, dtype=np.float64).sum() for rows in bands(inside))
    return black, min(max(sum(shares) - black, 0.0), 1e308) or 1.0


def _scaled(pixels: Array, mask: Mask | None, unit: float) -> Field:
    field = np.empty(pixels.shape, np.float32)
    exact = np.float32 if pixels.itemsize <= 2 else np.float64
    with np.errstate(over="ignore", invalid="ignore"):  # Outside the mask, a value can be anything.
        np.divide(pixels, unit, out=field, dtype=exact, casting="unsafe")
    if mask is not None:
        field[~mask] = np.nan
    return field


@kernel
def _energies(field: Field, side: int, out: Field) -> None:
    """Mean squares over blocks: of dark and bright lines, dark and bright spots, and slopes four ways.

    Lines and spots are the greater and the lesser principal curvature. A missing neighbor is no step.
    """
    height, width = field.shape
    across = out.shape[2]
    rows = np.full((3, width + 2), np.nan, np.float32)
    sums, terms = np.empty((9, across * side), np.float32), np.empty((5, width), np.float32)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for i in range(out.shape[1]):
        sums[:] = 0
        for y in range(i * side, min(height, (i + 1) * side)):
            for step in range(3):
                source, target = field[min(max(y + step - 1, 0), height - 1)], rows[step, 1:]
                for x in range(width):
                    target[x] = source[x]
                rows[step, 0], rows[step, width + 1] = source[0], source[width - 1]
            above, here, below = rows[0], rows[1], rows[2]
            greater, lesser, along, down, counts = terms[0], terms[1], terms[2], terms[3], sums[8]
            for x in range(width):
                center = here[x + 1]
                west, east = _rise(here[x], center), _rise(here[x + 2], center)
                north, south = _rise(above[x + 1], center), _rise(below[x + 1], center)
                twist = _rise(above[x], center) + _rise(below[x + 2], center)
                twist -= _rise(above[x + 2], center) + _rise(below[x], center)
                bend, skew = west + east + north + south, west + east - north - south
                gap = np.sqrt(skew * skew + half * half * twist * twist)
                greater[x], lesser[x] = half * (bend + gap), half * (bend - gap)
            for x in range(width):
                center = here[x + 1]
                along[x] = half * (_rise(here[x + 2], center) - _rise(here[x], center))
                down[x] = half * (_rise(below[x + 1], center) - _rise(above[x + 1], center))
                counts[x] += one if center == center else zero
            _add_squares(sums[0], greater, one)
            _add_squares(sums[1], lesser, -one)
            _add_squares(sums[2], lesser, one)
            _add_squares(sums[3], greater, -one)
            level, upright, falling, rising = sums[4], sums[5], sums[6], sums[7]
            for x in range(width):
                level[x] += along[x] * along[x]
                upright[x] += down[x] * down[x]
            for x in range(width):
                falling[x] += half * (along[x] + down[x]) * (along[x] + down[x])
                rising[x] += half * (along[x] - down[x]) * (along[x] - down[x])
        for trait in range(9):
            line, size = sums[trait], across * side
            while size > across:
                size //= 2
                for x in range(size):
                    line[x] = line[np.uint64(2 * x)] + line[np.uint64(2 * x + 1)]
        for trait in range(8):
            line, counts, target = sums[trait], sums[8], out[trait, i]
            for x in range(across):
                target[x] = line[x] / (counts[x] if counts[x] else np.float32(np.nan))


@kernel(inline=True)
def _rise(neighbor: np.float32, center: np.float32) -> np.float32:
    step = neighbor - center
    return step if step == step else np.float32(0)


@kernel(inline=True)
def _add_squares(sums: Field, values: Field, sign: np.float32) -> None:
    """Of the values that have this sign."""
    for x in range(values.size):
        value = sign * values[x]
        sums[x] += value * (value if value > 0 else np.float32(0))
