"""The 8-bit gray image that JPEG, Espinosa's entropy and gray box counting are defined on."""

import numpy as np

from rugosity.core.arrays import Array, frozen
from rugosity.core.patch import Patch, once_per_patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics

# Just over a half, by more than a product with a rounded factor can lose, so that a tie still rounds up.
# Other whole numbers lie 0.5/span or more below a tie, which is too far to be lifted while span < 2^40.
_HALF = 0.5 + 2.0**-42


def eight_bit_range(patch: Patch) -> tuple[float, float]:
    """The stored number that stands for gray 0, and the stored distance from there to gray 255.

    Whole values within 0–255 are taken as they are; otherwise the range at scale 1 is mapped to 0–255.
    """
    base = patch.base
    if base.pixels.dtype == np.uint8 and base.offset == 0:
        return 0.0, 255.0 * patch.area
    spread = statistics(base)
    return spread.minimum * patch.area, (spread.maximum - spread.minimum or 1.0) * patch.area


@once_per_patch
def eight_bit(patch: Patch) -> Array:
    """The patch as read-only uint8, rounded half up; 0 outside the mask."""
    pixels = patch.pixels
    if pixels.dtype == np.uint8:
        if patch.offset == 0:
            return pixels
        pixels = frozen(pixels.astype(np.uint16))  # Too rare to be worth a compiled form.
    gray = np.empty(pixels.shape, np.uint8)
    map_range = _map_floats if patch.floating else _map_whole
    map_range(pixels.reshape(-1), *eight_bit_range(patch), gray.reshape(-1))
    if patch.mask.size:
        gray *= patch.mask.view(np.uint8)
    return frozen(gray)


@kernel
def _map_whole(pixels: Array, black: float, span: float, gray: Array) -> None:
    """Single precision guesses the level below, and whole numbers decide the rounding.

    Only outside pixels are out of range, and they are cleared. Past the span's cap, every level is 0 anyway.
    """
    least, step, factor = np.int32(black), np.int32(min(span, 2.0**30)), np.float32(255.0 / span)
    for index in range(pixels.size):
        above = np.int32(np.int32(pixels[index]) - least)
        level = np.int32(np.float32(above) * factor)
        gray[index] = level + (np.int32(510 * above) >= np.int32(np.int32(2 * level + 1) * step))


@kernel
def _map_floats(pixels: Array, black: float, span: float, gray: Array) -> None:
    """Pixels are clipped, not levels: with constant bounds LLVM writes a loop that is half as fast."""
    factor, white = 255.0 / span, black + span
    for index in range(pixels.size):
        value = np.float64(pixels[index])
        gray[index] = np.int32((min(max(value, black), white) - black) * factor + _HALF)
