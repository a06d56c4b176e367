"""Which pixels were inspected, and whether they are enough to pass the image."""

from collections.abc import Iterator

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.model import Box, Notice
from rugosity.operations.defects.heat import Heat
from rugosity.operations.defects.nan_filters import block_means, sample, spread_indices
from rugosity.operations.defects.workpiece import SMALLEST_SIDE
from rugosity.operations.plane import Plane

# Shares of what was to be inspected. Less than the first is no pass, and less than the second is pointed out.
# Good fabric is photographed with margins that take up to 31% of the frame.
ENOUGH, _NEARLY_ALL = 2 / 3, 0.95
_BLOCK = 16
# At eight bits, what lies this near to black or to white is the sensor's own noise.
_BLACK, _WHITE = 8, 251
_TONES_OF_A_DRAWING = 4
# The same black for a camera's deeper types. Floats are taken to run from 0 to 1.
_DEEP_BLACK = {
    "uint16": _BLACK * 257,
    "int16": _BLACK * 257,
    **dict.fromkeys(("float32", "float64"), _BLACK / 255),
}
_HOT_PIXELS = 0.002
# The variance of blocks' means, over what independent pixels would give.
_WHITE_NOISE = 0.6, 1.6


def visible_material(
    plane: Plane, material: Box | None = None, heat: Heat | None = None, *, blank_is_material: bool = False
) -> Mask:
    """The pixels that lie in no margin, inside the mask, and where the camera saw something."""
    blank = _blank_blocks(plane.pixels, plane.mask)
    visible = np.zeros(plane.pixels.shape, bool)
    visible[material.slices if material else ...] = not _is_unlit(plane.pixels, plane.mask)
    if blank.all() if blank_is_material else blank.any():
        down, across = (np.append(np.arange(0, side, _BLOCK), side) for side in plane.pixels.shape)
        _keep(visible, ~blank, down, across)
    if plane.mask is not None:
        visible &= plane.mask
        if heat:  # Filters cannot work between holes that lie close together.
            _keep(visible, ~np.isnan(heat.cells), heat.down, heat.across)
    return visible


def visible_share(plane: Plane) -> float:
    """Of what was to be inspected."""
    return np.count_nonzero(visible_material(plane)) / _extent(plane)[1]


def coverage_notices(inspected: int, plane: Plane) -> Iterator[Notice]:
    entirety, size = _extent(plane)
    share = inspected / size
    extent = f"Only {int(100 * share)}% of the {entirety} was inspected"
    rest = "The rest is margin, blank or without a score."
    if not inspected:
        yield Notice(
            code="nothing_to_judge",
            detail="Nothing was inspected: the image is blank or unlit, or too little of it is material. "
            f"`local` needs about 2,000 pixels, at least {SMALLEST_SIDE} each way, and a measure needs "
            "three segments. Check the camera, the light and the mask.",
        )
    elif share < ENOUGH:
        yield Notice(
            code="too_little_inspected",
            detail=f"{extent}, and a pass takes two thirds. {rest} "
            "If it is not part of the product, leave it out with a mask.",
        )
    elif share < _NEARLY_ALL:
        yield Notice(code="partly_inspected", detail=f"{extent}. {rest}")


def _extent(plane: Plane) -> tuple[str, int]:
    """What a caller's mask leaves out was never to be inspected."""
    if plane.outlined and plane.mask is not None:
        return "mask", max(1, int(np.count_nonzero(plane.mask)))
    return "image", plane.pixels.size


def _keep(pixels: Mask, cells: Mask, down: Array, across: Array) -> None:
    pixels[down[0] : down[-1], across[0] : across[-1]] &= cells.repeat(np.diff(across), 1).repeat(
        np.diff(down), 0
    )


def _blank_blocks(pixels: Array, mask: Mask | None) -> Mask:
    """Blocks that are black, burnt out or of one value, as where the light failed or a frame was cut."""
    if mask is None:
        low, high = _by_block(np.minimum, pixels), _by_block(np.maximum, pixels)
    elif mask.any():
        first = pixels.flat[mask.argmax()]
        low = _by_block(np.minimum, np.where(mask, pixels, pixels.max(where=mask, initial=first)))
        high = _by_block(np.maximum, np.where(mask, pixels, pixels.min(where=mask, initial=first)))
    else:
        return np.zeros((1, 1), bool)
    blank: Mask = low >= high
    if blank.any() and _is_drawing(pixels, mask):
        blank[:] = False
    if pixels.dtype == np.uint8:
        blank |= (high <= _BLACK) | (low >= _WHITE)
    return blank


def _is_unlit(pixels: Array, mask: Mask | None) -> bool:
    """Dark for its type, and nothing but a sensor's noise: independent pixels, on offsets by row and column.

    Darkness alone proves nothing, since a 16-bit file may hold 10 bits. But a lit surface has some structure.
    """
    if pixels.dtype.name not in _DEEP_BLACK or min(pixels.shape) < _BLOCK:
        return False
    places = spread_indices(pixels.size)
    some = np.sort(pixels.flat[places if mask is None else places[mask.flat[places]]])
    if not some.size:
        return False
    skipped = int(_HOT_PIXELS * some.size)
    low, high, black = float(some[skipped]), float(some[-1 - skipped]), _DEEP_BLACK[pixels.dtype.name]
    if not (-black <= low < high and 0 <= high <= black):
        return False
    noise = np.ascontiguousarray(pixels.clip(some[skipped], some[-1 - skipped]), np.float32)
    noise -= np.float32(low)
    noise /= np.float32(max(high - low, 1e-30))
    if mask is not None:
        noise[~mask] = np.nan
    noise -= block_means(noise, 1, noise.shape[1])
    noise -= block_means(noise, len(noise), 1)
    fine, coarse = (np.nanvar(block_means(noise, side, side)) * side**2 for side in (4, _BLOCK))
    least, most = np.multiply(_WHITE_NOISE, np.nanvar(sample(noise)))
    return bool(least < fine < most and coarse < 2 * most)


def _is_drawing(pixels: Array, mask: Mask | None) -> bool:
    """A test chart or a print has a few tones and no noise, so its flat parts are material."""
    places = spread_indices(pixels.size)
    tones = np.unique(pixels.flat[places if mask is None else places[mask.flat[places]]])
    return 1 < tones.size <= _TONES_OF_A_DRAWING


def _by_block(extreme: np.ufunc, values: Array) -> Array:
    """Entire rows at a time, which is many times faster than reducing a reshaped array."""
    if values.shape[0] < min(_BLOCK, values.shape[1]):
        return _by_block(extreme, values.T).T
    for _ in range(2):
        result = values[::_BLOCK].copy(order="K")
        for offset in range(1, min(_BLOCK, len(values))):
            rows = values[offset::_BLOCK]
            extreme(result[: len(rows)], rows, out=result[: len(rows)])
        values = result.T
    return values
