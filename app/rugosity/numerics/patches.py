"""Builds patches. The form depends on the inside values alone, so storage cannot change a result."""

import math
from typing import Any

import numpy as np

from rugosity.core.arrays import NO_MASK, Array, Mask, by_rows, frozen
from rugosity.core.errors import UnsupportedImageError
from rugosity.core.patch import Patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics

# Between these magnitudes, fourth powers and their sums neither overflow nor vanish.
_LARGEST, SMALLEST = 1e60, 1e-60
_LARGEST_INTEGER = 2.0**53
_RUN = 1 << 12


def make_patch(
    pixels: Array, mask: Mask | None = None, *, crop: bool = True, spacing: tuple[float, ...] | None = None
) -> Patch:
    """A patch of real 2-D or 3-D pixels of any dtype and layout. Those inside the mask must be finite."""
    inside, count, box = _trim(mask, pixels.shape, crop)
    patch = Patch(_cleared(by_rows(pixels[box]), inside), inside, count, True, masked=mask is not None)
    patch.origin, patch.spacing = tuple([part.start for part in box]), spacing
    if not count:
        patch.pixels = np.zeros(patch.pixels.shape, np.uint8)
    elif not _is_narrowest(patch.pixels):
        _normalize(patch)
    patch.pixels = frozen(patch.pixels)
    return patch


def coarse_grain(patch: Patch, scale: int, *, crop: bool = True) -> Patch:
    """Sum the squares or cubes of a scale-1 patch, on a grid that starts at the region's corner."""
    if scale == 1:
        return patch
    area = scale**patch.pixels.ndim
    skipped = [-start % scale for start in patch.origin]
    shape = tuple(
        [max(0, (side - skip) // scale) for side, skip in zip(patch.pixels.shape, skipped, strict=True)]
    )
    sums: Array = np.empty(shape, np.uint16 if _sums_are_narrow(patch, area) else np.float64)
    _block_sums(patch.pixels, skipped, scale, sums)
    full = None
    if patch.mask.size:
        counts = np.empty(shape, np.uint16 if area <= 0xFFFF else np.float64)
        _block_sums(patch.mask.view(np.uint8), skipped, scale, counts)
        full = counts == area
        sums *= full.view(np.uint8)
    inside, count, box = _trim(full, shape, crop)
    return Patch(
        frozen(sums[box]),
        inside,
        count,
        patch.integer,
        patch.offset,
        patch.gain * area,
        scale,
        tuple([-(-start // scale) + part.start for start, part in zip(patch.origin, box, strict=True)]),
        patch.spacing and tuple([step * scale for step in patch.spacing]),
        masked=patch.masked,
        parent=patch,
        channels=tuple(coarse_grain(channel, scale, crop=crop) for channel in patch.channels),
    )


def _block_sums(pixels: Array, skipped: list[int], scale: int, sums: Array) -> None:
    if pixels.ndim == 2:
        _sum_blocks(pixels, skipped[0], skipped[1], scale, sums)
        return
    for index, plane in enumerate(sums):
        slab = pixels[skipped[0] + index * scale :][:scale].sum(axis=0, dtype=sums.dtype)
        _sum_blocks(frozen(slab), skipped[1], skipped[2], scale, plane)


def _sums_are_narrow(patch: Patch, area: int) -> bool:
    if patch.pixels.dtype == np.uint8 and 0xFF * area <= 0xFFFF:
        return True
    return not patch.floating and int(patch.pixels.max(initial=0)) * area <= 0xFFFF


def _trim(mask: Mask | None, shape: tuple[int, ...], crop: bool) -> tuple[Mask, int, tuple[slice, ...]]:
    """The mask within its own box, its count, and that box."""
    everything = tuple([slice(0, side) for side in shape])
    if mask is None:
        return NO_MASK, math.prod(shape), everything
    mask = frozen(mask)
    count, box = _extent(mask)
    box = box if crop else everything
    inside = mask if box == everything else frozen(mask[box])
    return NO_MASK if count == inside.size else inside, count, box


def _extent(mask: Mask) -> tuple[int, tuple[slice, ...]]:
    rows = mask if mask.ndim == 2 else mask.reshape(len(mask), math.prod(mask.shape[1:]))
    count, top, bottom, left, right = _survey_mask(rows.view(np.uint8))
    rest = (
        (slice(left, right),)
        if mask.ndim == 2
        else _extent(frozen(np.logical_or.reduce(mask[top:bottom])))[1]
    )
    return count, (slice(top, bottom), *rest)


def _cleared(pixels: Array, mask: Mask) -> Array:
    """With 0 outside the mask, and floats as float32 or float64."""
    if pixels.dtype.kind != "f":
        return pixels * mask.view(np.uint8) if mask.size else pixels
    floats = np.asarray(pixels, np.float32 if pixels.itemsize <= 4 else np.float64)
    if not mask.size:
        return frozen(floats)
    # As bits, because a NaN times zero is still NaN.
    return frozen(_cleared(floats.view(f"u{floats.itemsize}"), mask).view(floats.dtype))


def _is_narrowest(pixels: Array) -> bool:
    """Whether a glance shows it. One bright pixel spares most 16-bit images the search for their maximum."""
    return pixels.dtype == np.uint8 or (
        pixels.dtype == np.uint16 and pixels.item(*[side // 2 for side in pixels.shape]) > 0xFF
    )


def _normalize(patch: Patch) -> None:
    """Store the pixels in their narrowest form, with an offset or a gain if that needs one."""
    pixels = patch.pixels
    if patch.floating:
        patch.integer = all_integer(pixels.reshape(-1))
        if not patch.integer and (pixels.dtype == np.float32 or all_single(pixels.reshape(-1))):
            patch.pixels = pixels.astype(np.float32, copy=False)  # Its range lies within the magnitudes.
            return
        spread = statistics(patch)  # Most measures need it too, and will find it done.
        low, high = min(spread.minimum, 0), max(spread.maximum, 0)
    else:
        low = 0 if pixels.dtype.kind == "u" else int(pixels.min(initial=0))
        high = int(pixels.max(initial=0))
    magnitude = max(high, -low)
    if magnitude > _LARGEST:
        raise UnsupportedImageError(
            f"The image has values beyond ±{_LARGEST:g}. "
            "If they mark missing data, mask them or make them NaN."
        )
    if patch.integer and high - low <= 0xFFFF:
        narrow = _shifted(pixels, low, np.dtype(np.uint8 if high - low <= 0xFF else np.uint16))
        patch.pixels, patch.offset = _cleared(narrow, patch.mask) if low else narrow, float(low)
    elif magnitude < SMALLEST:
        patch.gain = 2.0 ** min(-math.frexp(magnitude)[1], 960)  # A power of two, so nothing is rounded.
        patch.pixels = pixels * patch.gain
    else:
        patch.pixels = np.asarray(pixels, np.float64)
        patch.integer &= magnitude <= _LARGEST_INTEGER
    if patch.pixels is not pixels:
        patch.shared.clear()


def _shifted(pixels: Array, low: float, form: np.dtype[Any]) -> Array:
    """`pixels − low`. A signed type of the form's width may wrap around, but has the right bits."""
    alike = pixels.itemsize == form.itemsize
    if not low:
        return pixels.view(form) if alike else pixels.astype(form)
    shifted = np.empty(pixels.shape, pixels.dtype if alike else form)
    np.subtract(pixels, pixels.dtype.type(low), out=shifted, casting="unsafe")
    return shifted.view(form)


@kernel
def _survey_mask(mask: Array) -> tuple[int, int, int, int, int]:
    """Count, top, bottom, left and right. Rows are merged into one, so only that is searched byte by byte."""
    height, width = mask.shape
    merged = np.zeros(width, np.uint8)
    count, top, bottom, left, right = 0, height, 0, width, 0
    for y in range(height):
        row, before = mask[y], count
        for start in range(0, width, _RUN):
            run, out, found = row[start : start + _RUN], merged[start:], np.uint16(0)
            for x in range(run.size):
                out[x] |= run[x]
                found = np.uint16(found + run[x])
            count += int(found)
        if count > before:
            top, bottom = min(top, y), y + 1
    for x in range(width):
        if merged[x]:
            left, right = min(left, x), x + 1
    return count, min(top, bottom), bottom, min(left, right), right


@kernel
def all_integer(values: Array) -> bool:
    for start in range(0, values.size, _RUN):
        run, other = values[start : start + _RUN], False
        for index in range(run.size):
            other |= run[index] != np.rint(run[index])
        if other:
            return False
    return True


@kernel
def all_single(values: Array) -> bool:
    """Whether float32 holds every value exactly. An overflow in luma leaves infinity, which does not pass."""
    for start in range(0, values.size, _RUN):
        run, other = values[start : start + _RUN], False
        for index in range(run.size):
            other |= run[index] - np.float32(run[index]) != 0
        if other:
            return False
    return True


@kernel
def _sum_blocks(pixels: Array, top: int, left: int, scale: int, sums: Array) -> None:
    """Entire rows are added first, which vectorizes; only one row per block is then added sideways."""
    rows, columns = sums.shape
    form, line = sums.dtype.type, np.empty(columns * scale, sums.dtype)
    for i in range(rows):
        first = top + i * scale
        upper, lower = pixels[first, left:], pixels[first + 1, left:]
        for x in range(line.size):
            line[x] = form(upper[x]) + form(lower[x])
        for y in range(first + 2, first + scale):
            row = pixels[y, left:]
            for x in range(line.size):
                line[x] += row[x]
        out = sums[i]
        # A constant scale lets the sideways sum vectorize too.
        if scale == 2:
            _sum_across(line, 2, out)
        elif scale == 3:
            _sum_across(line, 3, out)
        elif scale == 4:
            _sum_across(line, 4, out)
        else:
            _sum_across(line, scale, out)


@kernel(inline=True)
def _sum_across(line: Array, scale: int, out: Array) -> None:
    for j in range(out.size):
        total = line[np.uint64(j * scale)]
        for x in range(1, scale):
            total += line[np.uint64(j * scale + x)]
        out[j] = total
