"""Pillow's resize, for any depth and under a mask.

Whole numbers are rounded after each axis, and values within 0–255 use Pillow's 22-bit weights and stay
within 0–255, so an 8-bit image gives Pillow's very pixels. At a mask's edge, as at the image's, the
filter is cut short and scaled to sum to one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import PIL.Image

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.core.patch import Patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.patches import make_patch

ResizeFilter: TypeAlias = Literal["nearest", "box", "bilinear", "bicubic", "lanczos"]

_FIXED_POINT = 2.0**22
# Reduced further than this, a flat image could move by a gray level through the rounding of the weights.
_FIXED_POINT_REDUCTION = 2048
_LANES = 16


def _bicubic(offsets: Floats) -> Floats:
    x = np.abs(offsets)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5 * (x < 2))


# Each filter's reach in pixels, and its shape.
_FILTERS: dict[str, tuple[float, Callable[[Floats], Floats]]] = {
    "box": (0.5, lambda x: ((x > -0.5) & (x <= 0.5)).astype(np.float64)),
    "bilinear": (1.0, lambda x: np.maximum(1 - np.abs(x), 0)),
    "bicubic": (2.0, _bicubic),
    "lanczos": (3.0, lambda x: np.sinc(x) * np.sinc(x / 3) * (np.abs(x) < 3)),
}


class _Taps(NamedTuple):
    """For each new pixel: the old ones that it reads, the nearest of them, their weights and their sum."""

    starts: Array
    stops: Array
    nearest: Array
    weights: Floats
    totals: Floats


def resize(
    pixels: Array, mask: Mask | None, height: int, width: int, method: ResizeFilter
) -> tuple[Array, Mask | None]:
    """A new pixel is inside when the old pixel under its center is."""
    inside = None if mask is None else _pick(mask, height, width)
    if method == "nearest":
        return _pick(pixels, height, width), inside
    patch = make_patch(pixels, mask, crop=False)
    reduction = max(pixels.shape[0] / height, pixels.shape[1] / width)
    eight_bit = patch.pixels.dtype == np.uint8 and patch.offset == 0 and reduction <= _FIXED_POINT_REDUCTION
    if eight_bit and not patch.mask.size:
        resampling = PIL.Image.Resampling[method.upper()]
        return np.asarray(PIL.Image.fromarray(patch.pixels).resize((width, height), resampling)), inside
    if height_first(pixels.shape, height, width):
        turned = replace(patch, pixels=frozen(patch.pixels.T), mask=frozen(patch.mask.T))
        return _width_then_height(turned, width, height, method, eight_bit).T, inside
    return _width_then_height(patch, height, width, method, eight_bit), inside


def height_first(shape: tuple[int, ...], height: int, width: int) -> bool:
    """Pillow's choice of the first axis, which shows in the rounding."""
    return shape[0] - height > max(0, 2 * (shape[1] - width))


def warm_up() -> None:
    for value in (1, 1000, 0.5, 0.1):
        resize(np.full((2, 2), value), np.eye(2, dtype=np.bool_), 1, 1, "bicubic")


def _width_then_height(
    patch: Patch, height: int, width: int, method: ResizeFilter, eight_bit: bool
) -> Floats:
    old_height, old_width = patch.pixels.shape
    across, down = _taps(old_width, width, method, eight_bit), _taps(old_height, height, method, eight_bit)
    between, result = np.empty((old_height, width)), np.empty((height, width))
    _resize_rows(patch.pixels, patch.mask, *across, patch.whole, between)
    if eight_bit:
        between.clip(0, 255, out=between)
    between_mask = patch.mask.take(across.nearest, axis=1) if patch.mask.size else patch.mask.copy()
    _resize_columns(between, between_mask, *down, patch.whole, result)
    if eight_bit:
        result.clip(0, 255, out=result)
    return result / patch.gain + patch.offset if patch.offset or patch.gain != 1 else result


def _pick(pixels: Array, height: int, width: int) -> Array:
    rows, columns = _nearest(pixels.shape[0], height), _nearest(pixels.shape[1], width)
    if height <= len(pixels):  # The axis that keeps the array small goes first.
        return pixels[rows].take(columns, axis=1)
    return pixels.take(columns, axis=1)[rows]


def _nearest(old: int, new: int) -> Array:
    """Positions are added up step by step, so that one on a pixel's border falls as it does in Pillow."""
    steps = np.full(new, old / new)
    steps[0] /= 2
    return np.minimum(steps.cumsum().astype(np.int64), old - 1)


def _taps(old: int, new: int, method: ResizeFilter, eight_bit: bool) -> _Taps:
    nearest = _nearest(old, new)
    reach, shape = _FILTERS["box" if new == old else method]
    stretch = max(old / new, 1.0)
    centers = (np.arange(new) + 0.5) * (old / new)
    starts = np.maximum((centers - reach * stretch + 0.5).astype(np.int64), 0)
    stops = np.minimum((centers + reach * stretch + 0.5).astype(np.int64), old)
    positions = starts[:, None] + np.arange((stops - starts).max())
    weights = shape((positions - centers[:, None] + 0.5) * (1 / stretch)) * (positions < stops[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    if not eight_bit:
        return _Taps(starts, stops, nearest, weights, np.ones(new))
    weights = np.trunc(weights * _FIXED_POINT + np.copysign(0.5, weights)) / _FIXED_POINT
    return _Taps(starts, stops, nearest, weights, weights.sum(axis=1))


@kernel
def _resize_rows(
    pixels: Array,
    mask: Mask,
    starts: Array,
    stops: Array,
    nearest: Array,
    weights: Floats,
    totals: Floats,
    whole: bool,
    result: Floats,
) -> None:
    """A few rows at a time are turned on their side, which makes each tap a vector operation."""
    height, width = pixels.shape
    for top in range(0, height, _LANES):
        lanes = min(_LANES, height - top)
        turned, resized = np.empty((width, lanes)), np.empty((nearest.size, lanes))
        inside = np.empty((width if mask.size else 0, lanes), np.bool_)
        band, band_mask = pixels[top:], mask[top:]
        for x in range(width):
            for lane in range(lanes):
                turned[x, lane] = band[lane, x]
        for x in range(inside.shape[0]):
            for lane in range(lanes):
                inside[x, lane] = band_mask[lane, x]
        _resize_columns(turned, inside, starts, stops, nearest, weights, totals, whole, resized)
        for lane in range(lanes):
            row = result[top + lane]
            for x in range(row.size):
                row[x] = resized[x, lane]


@kernel
def _resize_columns(
    values: Floats,
    mask: Mask,
    starts: Array,
    stops: Array,
    nearest: Array,
    weights: Floats,
    totals: Floats,
    whole: bool,
    result: Floats,
) -> None:
    """Sums are of differences from the nearest pixel, so a flat area stays exactly flat.

    Whole rows are combined as if there were no mask; only pixels whose filter meets its edge are redone.
    """
    width = values.shape[1]
    clear = np.empty(width, np.bool_)
    for i in range(result.shape[0]):
        start, stop, center = starts[i], stops[i], nearest[i]
        centers, sums, total = values[center], result[i], totals[i]
        for x in range(width):
            sums[x] = 0.0
        for y in range(start, stop):
            weight, row = weights[i, y - start], values[y]
            for x in range(width):
                sums[x] += weight * (row[x] - centers[x])
        for x in range(width):
            sums[x] += total * centers[x]
        if mask.size:
            for x in range(width):
                clear[x] = mask[center, x]
            for y in range(start, stop):
                inside = mask[y]
                for x in range(width):
                    clear[x] &= inside[x]
            for x in range(width):
                if not mask[center, x]:
                    sums[x] = 0.0
                elif not clear[x]:
                    first, last = center, center + 1
                    while first > start and mask[first - 1, x]:
                        first -= 1
                    while last < stop and mask[last, x]:
                        last += 1
                    change = share = 0.0
                    for y in range(max(first, start), min(last, stop)):
                        change += weights[i, y - start] * (values[y, x] - centers[x])
                        share += weights[i, y - start]
                    sums[x] = centers[x] + (change / share if share > 0 else 0.0)
        if whole:
            for x in range(width):
                sums[x] = np.floor(sums[x] + 0.5)
