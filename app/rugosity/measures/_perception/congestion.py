"""Rosenholtz's feature congestion, with the constants and the scaling of her published program."""

from collections.abc import Callable
from functools import cache, lru_cache, partial, reduce, wraps
from itertools import product

import numpy as np
from numpy.typing import DTypeLike

from rugosity.core.arrays import Array, Floats
from rugosity.measures._perception.banded import Band, cubic, filtered
from rugosity.measures._perception.lab import LAB_KNEE, RGB_TO_XYZ, SRGB_KNEE
from rugosity.numerics.bands import bands
from rugosity.numerics.jit import kernel
from rugosity.numerics.threads import on_threads

SECONDS_PER_PIXEL = 2e-7
_LEVELS = 3
_DIVISORS = np.array([0.2088, 0.0660, 0.0269])
# The program divides XYZ of 0–1 by a white of 0–100. Its noise floors and divisors were set on that scale.
_TO_RELATIVE_XYZ = (RGB_TO_XYZ / np.array([[95.047], [100], [108.833]])).astype(np.float32)
_COLOR_NOISE = (0.0007**2, 0.1**2, 0.05**2)
_ENERGY_NOISE, _ANGLE_NOISE = 1.0, 0.001
# Tiles bound the memory. No filter reaches past the margin, and both keep the pyramid's grid.
_TILE, _MARGIN = 1536, 184
LARGEST_TILE = (_TILE + 2 * _MARGIN) ** 2
_SHORT = 64

_Weights = tuple[float, ...]


def congestion_maps(red: Array, green: Array, blue: Array) -> Array:
    """The color, contrast and orientation terms at each pixel, as float32. Their sum is the congestion."""
    maps = np.empty((3, *red.shape), np.float32)
    for top, left in product(*(range(0, length, _TILE) for length in red.shape)):
        y, x = max(top - _MARGIN, 0), max(left - _MARGIN, 0)
        around = slice(y, top + _TILE + _MARGIN), slice(x, left + _TILE + _MARGIN)
        terms = _terms([color[around] for color in (red, green, blue)])
        for plane, term, divisor in zip(maps, terms, _DIVISORS, strict=True):
            core = term[top - y :, left - x :][:_TILE, :_TILE]
            np.multiply(core, 1 / divisor, out=plane[top : top + _TILE, left : left + _TILE])
    return maps


def _terms(colors: list[Array]) -> list[Array]:
    """Each term's greatest value over the levels."""
    height, width = colors[0].shape
    levels, seconds = [list(np.empty((3, height, width)))], SECONDS_PER_PIXEL * height * width
    on_threads(
        [partial(_to_lab, colors, levels[0], rows) for rows in bands(colors[0], 1 << 16)], seconds / 10
    )
    while len(levels) < _LEVELS:
        levels.append([filtered(plane, *map(_shrinking, plane.shape)) for plane in levels[-1]])

    def greatest(term: Callable[[list[Array]], Array], first: int, last: int) -> Array:
        planes = (
            filtered(term(lab), _enlarging(height, level), _enlarging(width, level)) if level else term(lab)
            for level, lab in enumerate(levels[first:last], first)
        )
        return reduce(np.maximum, planes)

    # The longest first. Orientation is half of all the work, and its first level is most of that.
    tasks = (_orientation, 0, 1), (_color, 0, _LEVELS), (_orientation, 1, _LEVELS), (_contrast, 0, _LEVELS)
    fine, color, coarse, contrast = on_threads([partial(greatest, *task) for task in tasks], seconds)
    return [color, contrast, np.maximum(fine, coarse, out=fine)]


def _to_lab(colors: list[Array], lab: list[Array], rows: slice) -> None:
    linear = []
    for color in colors:
        value = color[rows] / np.float32(255)
        linear.append(np.where(value < SRGB_KNEE, value / 12.92, ((value + 0.055) / 1.055) ** 2.4))
    relative = (row[0] * linear[0] + row[1] * linear[1] + row[2] * linear[2] for row in _TO_RELATIVE_XYZ)
    x, y, z = (np.where(t < LAB_KNEE, 7.787 * t + 16 / 116, np.cbrt(t)) for t in relative)
    lab[0][rows], lab[1][rows], lab[2][rows] = 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _color(lab: list[Array]) -> Array:
    means = [_pooled(plane, 3) for plane in lab]
    pairs = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))
    volume = _color_volume(*means, *(_pooled(lab[i] * lab[j], 3) for i, j in pairs))
    return np.asarray(np.cbrt(volume))


@kernel
def _color_volume(
    light: Array, a: Array, b: Array, ll: Array, la: Array, lb: Array, aa: Array, ab: Array, bb: Array
) -> Array:
    """The root of the covariance's determinant, from the means and the mean products."""
    volume = np.empty(light.shape, np.float32)
    for y in range(len(light)):
        for x in range(light.shape[1]):
            u, v, w = light[y, x], a[y, x], b[y, x]
            uu, uv, uw = ll[y, x] - u * u + _COLOR_NOISE[0], la[y, x] - u * v, lb[y, x] - u * w
            vv, vw = aa[y, x] - v * v + _COLOR_NOISE[1], ab[y, x] - v * w
            ww = bb[y, x] - w * w + _COLOR_NOISE[2]
            determinant = uu * (vv * ww - vw * vw) - uv * (uv * ww - vw * uw) + uw * (uv * vw - vv * uw)
            volume[y, x] = np.sqrt(abs(determinant))
    return volume


def _contrast(lab: list[Array]) -> Array:
    light = lab[0]
    center, surround = (_gaussian(sigma, 3) for sigma in (0.71, 1.14))
    contrast = np.abs(_convolved(light, center, center) - _convolved(light, surround, surround))
    variance = _pooled(contrast * contrast, 3) - _pooled(contrast, 3) ** 2
    return np.asarray(np.sqrt(np.abs(variance), dtype=np.float32))


def _orientation(lab: list[Array]) -> Array:
    """In single precision, which the noise floors allow."""
    light = lab[0].astype(np.float32)
    along, across = (
        _gaussian(2, 6),
        tuple(2 * np.array(_gaussian(2, 6)) - _gaussian(2, 6, 2) - _gaussian(2, 6, -2)),
    )
    even, odd = (sum(_convolved(light, *pair) for pair in part) for part in _diagonal_filter())
    responses = _convolved(light, across, along), _convolved(light, along, across), even + odd, even - odd
    pooling = [_energy_pooling(length) for length in light.shape]
    level, upright, rising, falling = (filtered(np.square(response), *pooling) for response in responses)
    total = level + upright + rising + falling + _ENERGY_NOISE
    cosine, sine = (level - upright) / total, (rising - falling) / total
    c, s = _pooled(cosine, 14), _pooled(sine, 14)
    cc, ss = _pooled(cosine * cosine, 14) - c * c, _pooled(sine * sine, 14) - s * s
    determinant = (cc + _ANGLE_NOISE) * (ss + _ANGLE_NOISE) - (_pooled(cosine * sine, 14) - c * s) ** 2
    return np.asarray(np.sqrt(np.sqrt(np.abs(determinant))))


@cache
def _diagonal_filter() -> list[list[tuple[_Weights, _Weights]]]:
    """The bar filter turned by 45°, as separable terms of its even and odd parts.

    The other diagonal is its mirror image, and so the difference of the same two parts.
    """
    steps = np.arange(-6.0, 7)
    y, x = np.meshgrid(steps, steps, indexing="ij")
    rows, columns = (cubic(turned[..., None] / np.sqrt(2) - steps) for turned in (y + x, x - y))
    bar = np.zeros(y.shape)
    for center, weight in ((-2, -1), (0, 2), (2, -1)):
        blob = np.outer(_gaussian(2, 6, center), _gaussian(2, 6))
        raised = blob - blob.min()
        turned = np.einsum("yxi,ij,yxj->yx", rows, raised, columns).clip(0, raised.max()) + blob.min()
        bar += weight * turned / turned.sum()
    parts = []
    for sign in (1, -1):
        down, sizes, across = np.linalg.svd((bar + sign * bar[::-1]) / 2)
        kept = np.flatnonzero(sizes > 1e-4 * np.linalg.norm(bar))
        parts.append([(tuple(down[:, i] * sizes[i]), tuple(across[i])) for i in kept])
    return parts


@cache
def _gaussian(sigma: float, reach: int, center: float = 0) -> _Weights:
    weights = np.exp(-(((np.arange(-reach, reach + 1) - center) / sigma) ** 2) / 2)
    return tuple((weights / weights.sum()).tolist())


def _convolved(plane: Array, down: _Weights, across: _Weights) -> Array:
    height, width = plane.shape
    return filtered(plane, _mirroring(height, down, plane.dtype), _mirroring(width, across, plane.dtype))


def _pooled(plane: Array, sigma: int) -> Array:
    return filtered(plane, *(_pooling(length, sigma, plane.dtype) for length in plane.shape))


def _around(centers: Array, weights: _Weights) -> Array:
    return centers[:, None] + np.arange(len(weights)) - len(weights) // 2


def _mirrored(positions: Array, length: int) -> Array:
    period = max(2 * length - 2, 1)
    return np.asarray(np.minimum(positions % period, -positions % period))


def _overlapping(positions: Array, length: int, weights: _Weights) -> Floats:
    """Only the weights that fall on the image, scaled to the same sum."""
    kept = np.where((positions >= 0) & (positions < length), weights, 0)
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def _kept(make: Callable[..., Band]) -> Callable[..., Band]:
    """Cells come in many lengths, and making a band takes longer than using it. Long bands are large."""
    short, long = lru_cache(2048)(make), lru_cache(64)(make)
    return wraps(make)(lambda length, *rest: (short if length <= _SHORT else long)(length, *rest))


@_kept
def _mirroring(length: int, weights: _Weights, form: DTypeLike, step: int = 1) -> Band:
    return Band.of(_mirrored(_around(np.arange(0, length, step), weights), length), np.array(weights), form)


@_kept
def _pooling(length: int, sigma: int, form: DTypeLike) -> Band:
    weights = _gaussian(sigma, 2 * sigma)
    positions = _around(np.arange(length), weights)
    return Band.of(positions.clip(0, length - 1), _overlapping(positions, length, weights), form)


@_kept
def _shrinking(length: int) -> Band:
    """The program's pyramid doubles the values at each level."""
    return _mirroring(length, tuple(np.array([1, 4, 6, 4, 1]) * np.sqrt(2) / 16), np.float64, 2)


@_kept
def _energy_pooling(length: int) -> Band:
    """A Gaussian onto a grid that is twice as fine, and the same one back."""
    weights = _gaussian(1.75, 4)
    positions = _around(np.arange(2 * length), weights)
    on_samples = 2 * _overlapping(positions, 2 * length, weights) * (positions % 2 == 0)
    finer = Band.of((positions // 2).clip(0, length - 1), on_samples)
    return _mirroring(2 * length, weights, np.float32, 2).after(finer)


@_kept
def _enlarging(length: int, level: int) -> Band:
    """From a level back to `length` pixels. As in the program, each step quarters the values."""
    weights, coarse = (0.05, 0.25, 0.4, 0.25, 0.05), -(-length >> level)
    band = Band.of(np.arange(coarse)[:, None], np.ones(1))
    for size in (coarse << step for step in range(1, level + 1)):
        positions = _mirrored(_around(np.arange(size), weights), size)
        band = Band.of(positions // 2, np.where(positions % 2, 0, weights), np.float32).after(band)
    return Band(band.first[:length], band.weights[:length])
