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
    _map_range(pixels.reshape(-1), *eight_bit_range(patch), gray.reshape(-1))
    if patch.mask.size:
        gray *= patch.mask.view(np.uint8)
    return frozen(gray)


@kernel
def _map_range(pixels: Array, black: float, span: float, gray: Array) -> None:
    """No inside pixel is above `black + span`."""
    factor, white = 255.0 / span, black + span
    if pixels.itemsize == 2 and span <= 0xFFFF:
        # Twice as fast: single precision guesses the level below, and whole numbers decide the rounding.
        least, step, rough = np.uint16(black), np.int32(span), np.float32(factor)
        for index in range(pixels.size):
            above = np.int32(np.uint16(max(np.uint16(pixels[index]), least) - least))
            level = np.int32(np.float32(above) * rough)
            gray[index] = level + (np.int32(510 * above) >= np.int32(np.int32(2 * level + 1) * step))
        return
    # Pixels are clipped, not levels: with constant bounds LLVM writes a loop that is half as fast.
    for index in range(pixels.size):
        value = np.float64(pixels[index])
        gray[index] = np.int32((min(max(value, black), white) - black) * factor + _HALF)
