"""Black-and-white pictures, and the black-and-white form of gray ones."""

import math

import numpy as np

from rugosity.core.arrays import Mask, frozen
from rugosity.core.patch import Patch, once_per_patch
from rugosity.core.undefined import Undefined
from rugosity.numerics.statistics import statistics


@once_per_patch
def two_valued(patch: Patch) -> bool:
    """Whether the inside pixels take exactly two values."""
    glimpse = patch.pixels[len(patch.pixels) // 2][:: patch.pixels.shape[1] // 16 + 1]
    if len(set(glimpse.tolist())) > (3 if patch.mask.size else 2):  # Spares most gray images a full pass.
        return False
    low, high, _, _, total, squares = statistics(patch)
    if low == high:
        return False
    if total is None or squares is None:
        between = (patch.pixels > low) & (patch.pixels < high)
        return not (between & patch.mask if patch.mask.size else between).any()
    # Σ (x − low)(high − x) has no negative term, so it is zero only when every pixel is at one end.
    return int(low + high) * total - squares == patch.count * int(low) * int(high)


@once_per_patch
def foreground(patch: Patch, dark: bool) -> Mask:
    """The inside pixels at or above the mean of scale 1, or else those below it."""
    base = patch.base
    spread = statistics(base)
    if spread.minimum == spread.maximum:
        raise Undefined("flat", "The region is flat, so it has no foreground and background.")
    threshold: float = np.float64(spread.mean * patch.area)
    if spread.total is not None:
        # The exact ceiling, as an int so that it is compared in the pixels' own type.
        threshold = -(-spread.total * patch.area // base.count)
    elif patch.whole:
        threshold = math.ceil(threshold)
    chosen = (np.less if dark else np.greater_equal)(patch.pixels, threshold)
    if patch.mask.size:
        chosen &= patch.mask
    return frozen(chosen)
