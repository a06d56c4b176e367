"""Any region brought to one area, in Lab, so that its size in pixels does not matter."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array
from rugosity.core.patch import Patch, once_per_patch
from rugosity.core.undefined import Undefined
from rugosity.measures._perception.banded import Band, cubic, filtered, filtered_colors
from rugosity.measures._perception.display import color_planes, outside_filled, packed_colors
from rugosity.measures._perception.lab import to_lab
from rugosity.numerics.eight_bit import GrayRange
from rugosity.numerics.threads import on_threads

SIDE = 384
# Sides that halve evenly four times keep every level of the pyramid symmetric under mirroring.
_GRAIN, _SHORTEST = 16, 64
_FEWEST_PIXELS = 8
_ROUNDING = 1e-3


class Picture(NamedTuple):
    lab: Array
    """Three float32 planes of about SIDE² pixels."""
    coverage: Array | None
    """How much of each pixel lies inside the mask, if there is one."""


def require_picture(patch: Patch) -> None:
    if min(patch.pixels.shape) < _FEWEST_PIXELS:
        raise Undefined("too_small", f"The region must be at least {_FEWEST_PIXELS} pixels high and wide.")


@once_per_patch
def working_picture(patch: Patch, gray_range: GrayRange) -> Picture:
    height, width = patch.pixels.shape
    aspect = math.sqrt(height / width)
    bands = _resampling(height, _side(aspect)), _resampling(width, _side(1 / aspect))
    planes, coverage = _reduced(patch, gray_range, *bands), None
    if patch.mask.size:
        coverage = filtered(patch.mask.view(np.uint8), *bands)
        inside = coverage > coverage.max() / 3
        planes = outside_filled(planes / np.where(inside, coverage, 1), inside)
        coverage *= inside
    if _is_flat(planes):
        planes[:] = 0  # Rounding in the filter must not count as detail.
    to_lab(planes)
    return Picture(planes, coverage)


def _reduced(patch: Patch, gray_range: GrayRange, down: Band, across: Band) -> Array:
    if (packed := packed_colors(patch, gray_range)) is not None:
        return filtered_colors(packed, down, across)
    colors = color_planes(patch, gray_range)
    if patch.channels:
        return np.stack(
            on_threads(
                [partial(filtered, color, down, across) for color in colors], 6e-10 * patch.pixels.size
            )
        )
    return np.stack([filtered(colors[0], down, across)] * 3)


def _is_flat(planes: Array) -> bool:
    """The first look spares other pictures a pass."""
    return all(np.ptp(part, axis=(1, 2)).max() < _ROUNDING for part in (planes[:, ::16, ::16], planes))


def _side(stretch: float) -> int:
    return _GRAIN * round(min(max(SIDE * stretch, _SHORTEST), SIDE**2 / _SHORTEST) / _GRAIN)


@lru_cache(maxsize=16)
def _resampling(length: int, target: int) -> Band:
    """The cubic's variance is a sixth of a target pixel², whether it reduces or enlarges."""
    step = length / target
    reach, centers = max(step, 1), (np.arange(target)[:, None] + 0.5) * step - 0.5
    sources = np.floor(centers - 2 * reach).astype(np.int64) + 1 + np.arange(math.ceil(4 * reach))
    weights = cubic((sources - centers) / reach, min(step, 1) ** 2 / 2)
    return Band.of(sources.clip(0, length - 1), weights / weights.sum(axis=1, keepdims=True), np.float32)
