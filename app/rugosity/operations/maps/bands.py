"""A measure's sliding kernel, run on bands of rows that stay in the cache and share out over the cores."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from rugosity.core.arrays import NO_MASK, Floats
from rugosity.core.measure import Measure
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.numerics.threads import on_threads
from rugosity.operations.maps.windows import Windows

# A band's least size: in pixels, beside which its Python is little, and in windows, as bands overlap by one.
_BAND_PIXELS, _BAND_WINDOWS = 1 << 18, 8


def slide_in_bands(
    measure: Measure, patch: Patch, output: str, windows: Windows, seconds: float
) -> Floats | None:
    """The cells, or None if the measure has no value anywhere. Warnings are left on the patch.

    A band's `base` is the entire patch, so bins, tolerances and gray ranges are the same in all of them.
    """
    side, stride, rows = windows.side, windows.stride, windows.cells[0]
    most = min(patch.pixels.size // _BAND_PIXELS, len(patch.pixels) // (_BAND_WINDOWS * side), rows)

    def slid(band: Patch) -> Floats | None:
        with suppress(Undefined):
            return measure.slide(band, output, side, stride) if band.count else None
        return None

    def fill(first: int, last: int) -> bool:
        cells = slid(band := _band(patch, first * stride, (last - 1) * stride + side))
        values[first:last] = np.nan if cells is None else cells
        patch.warnings.extend(band.warnings)
        return cells is not None

    if most < 2:
        return slid(patch)
    # What the bands share is kept with the patch. A thin band finds it first, with every core to use.
    first_inside = int(patch.mask.argmax()) // patch.mask[0].size if patch.mask.size else 0
    top = min(first_inside, len(patch.pixels) - side)
    slid(_band(patch, top, top + side))
    # The count is a power of two and ignores the cores, so that the machine cannot change a value's last bit.
    count, values = 1 << most.bit_length() - 1, np.empty(windows.cells)
    edges = [rows * index // count for index in range(count + 1)]
    return values if any(on_threads([partial(fill, *ends) for ends in pairwise(edges)], seconds)) else None


def _band(patch: Patch, top: int, bottom: int) -> Patch:
    pixels, mask = patch.pixels[top:bottom], patch.mask[top:bottom]
    count = int(np.count_nonzero(mask)) if mask.size else pixels.size
    return replace(
        patch,
        pixels=pixels,
        mask=NO_MASK if count == pixels.size else mask,
        count=count,
        origin=(top, *patch.origin[1:]),
        parent=patch,
        channels=tuple(_band(channel, top, bottom) for channel in patch.channels),
        warnings=[],
        shared={},
    )
