"""Two-dimensional increment entropy."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch, once_per_patch
from rugosity.core.undefined import Undefined
from rugosity.measures._patterns.word_counts import count_words, counting_cost, counting_memory, word_entropy
from rugosity.measures._patterns.word_maps import word_entropy_map, word_map_cost
from rugosity.measures._patterns.words import Alphabet, Words, alphabet, pack_windows
from rugosity.measures._windows import WindowMeasure, window_offsets
from rugosity.numerics.jit import kernel
from rugosity.numerics.patches import make_patch
from rugosity.numerics.statistics import statistics
from rugosity.numerics.windows import inside_windows

# A magnitude is the floor of a product that is rounded three times. Raising its square by these factors lifts
# an exact tie back over its integer. Anything else lies at least 1/(R²·spread) away, which on integers is too
# far to be lifted while R²·spread is below 2^49.
_LIFT = 1 + 2.0**-50
_SINGLE_LIFT = 1 + 2.0**-22
# Up to this resolution single precision gives the same words for every 2×2 block of an 8-bit image. The tests
# try both sides of every threshold.
_SINGLE_RESOLUTION = 4
# A smaller spread would overflow the quotient.
_LEAST_SPREAD = 1e-290
# Several runs of this many doubles fit the first-level cache.
_REAL_CHUNK = 256
_AXES = {"slices": -3, "rows": -2, "columns": -1}


class IncrementEntropy(WindowMeasure):
    """How unpredictable the signs and sizes of steps between neighboring pixels are.

    Each row is subtracted from the next (or each column, by `direction`). In every overlapping m×m block of
    these increments, with s the block's sample standard deviation (divisor m² − 1), an increment v becomes

        sign(v) · min(R, ⌊|v| · R / s⌋),   or 0 when s = 0,

    where R is `resolution`. The value is the Shannon entropy of the resulting words, in nats. It is 0 for a
    flat image or an even ramp, and about 7.7 for white noise at the defaults. Brightness and contrast do not
    change it. It cannot exceed the logarithm of the number of blocks, so compare regions of equal size.

    With `std_of` set to `increments` or `image`, s is one standard deviation (divisor n) of all increments
    or all pixels, at each scale. With a mask, a block counts when all the pixels behind it are inside.
    Where the pixels are integers, at any scale, a quotient that is exactly an integer is never rounded down.
    In other images the pixels' own rounding decides such ties, so score integers as they are, not scaled
    to 0–1.

    In a volume the blocks are cubes of m×m×m increments, with the divisor m³ − 1, and `direction=slices`
    subtracts each slice from the next. A cube of side 2 has millions of possible words, so nearly every one
    in a small, noisy region is new and the value follows its size. `resolution=1` has only 6,561.

    Example: the rows (0, 0, 0), (1, 3, 3), (1, 3, 3) have the increments (1, 3, 3) and (0, 0, 0). The left
    block has s = √2 and the word (2, 4, 0, 0); the right has s = √3 and the word (4, 4, 0, 0). Two words,
    once each, give ln 2 = 0.693.
    """

    name = "increment_entropy"
    reference = (
        "Bidimensional increment entropy for texture analysis: theoretical validation and application to "
        "colon cancer images."
    )
    examples = (
        {"direction": "columns", "resolution": 5},
        {"m": 4, "per_order": True},
        {"m": 5, "std_of": "increments"},
        {"resolution": 1, "std_of": "image"},
    )
    sliding_note = (
        "With `std_of` set to `increments` or `image`, the standard deviation is that of the entire image."
    )

    m: int = Field(2, ge=2, le=16, description="Side of a block of increments.")
    resolution: int = Field(4, ge=1, le=1000, description="R, the largest magnitude in a word.")
    direction: Literal["rows", "columns", "slices"] = Field(
        "rows", description="Subtract each row from the next, or each column, or each slice of a volume."
    )
    std_of: Literal["block", "increments", "image"] = Field(
        "block", description="Whose standard deviation scales the increments."
    )
    per_order: bool = Field(False, description="Divide the entropy by m − 1.")

    def outputs(self) -> Mapping[str, Output]:
        return {"value": Output("Entropy of the increment words.", "nats", 0.0, self._largest(3))}

    def _seconds(self, pixels: int, dimensions: int) -> float:
        each = 0.7e-9 if self.std_of == "block" and self.m**dimensions > 4 else 0.25e-9
        surveying = 20e-6 + 1.5e-9 * pixels if self.std_of == "increments" else 0.0
        return surveying + counting_cost(self._alphabet(dimensions), pixels, each * self.m**dimensions)

    def _bytes(self, area: int, inside: int, dimensions: int) -> int:
        return counting_memory(self._alphabet(dimensions), area, inside, dimensions)

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        entropy = word_entropy(patch, *count_words(patch, self._words(patch)))
        return {"value": min(entropy / self._divisor, self._largest(patch.pixels.ndim))}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float | None:
        if self.direction == "slices":
            return None
        sliding = word_map_cost(self._alphabet(2), height, width, self.m, window, stride)
        return self.cost(height * width) + sliding

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        cells = word_entropy_map(patch, self._words(patch), window, stride)
        cells /= self._divisor
        return cells

    def _alphabet(self, dimensions: int) -> Alphabet:
        return alphabet((2 * self.resolution + 1,) * self.m**dimensions)

    @property
    def _divisor(self) -> int:
        return self.m - 1 if self.per_order else 1

    def _largest(self, dimensions: int) -> float:
        return math.pow(self.m, dimensions) * math.log(2 * self.resolution + 1) / self._divisor

    def _words(self, patch: Patch) -> Words:
        shape, resolution, letters = patch.pixels.shape, self.resolution, self._alphabet(patch.pixels.ndim)
        axis = len(shape) + _AXES[self.direction]
        if axis < 0:
            raise Undefined("not_applicable", "Only a volume has slices to subtract. Use rows or columns.")
        offsets, step = window_offsets(shape, self.m), math.prod(shape[axis + 1 :])
        # With spread = n·Σv² − (Σv)², which is an integer on an integer image, R/s = √(weight/spread).
        weight = resolution**2 * offsets.size * (offsets.size - 1)

        def write_blocks(pixels: Array, top: int, codes: Array) -> None:
            increments = _increments(pixels, step, np.float64)
            _block_words(increments, offsets, float(resolution), weight * _LIFT, letters.places, codes)

        def write_small_blocks(pixels: Array, top: int, codes: Array) -> None:
            single = pixels.dtype == np.uint8 and resolution <= _SINGLE_RESOLUTION
            increments = _increments(pixels, step, np.float32 if single else np.float64)
            lifted = weight * (_SINGLE_LIFT if single else _LIFT)
            _small_block_words(increments, shape[1], resolution, lifted, codes)

        def write_scaled(pixels: Array, top: int, codes: Array) -> None:
            # A band of a map takes the entire image's SD, but each scale has its own.
            std = _shared_std(patch.base if patch.scale == 1 else patch, self.std_of, axis)
            factor = resolution * _LIFT / std if std else 0.0
            symbols = _symbols(_increments(pixels, step, np.float64), factor, float(resolution))
            pack_windows(symbols, offsets, letters.places, codes)

        write = write_scaled
        if self.std_of == "block":
            write = write_small_blocks if offsets.size == 4 and letters.size < 1 << 31 else write_blocks
        return Words(_longer_along(axis, self.m, len(shape)), letters, write)


def _longer_along(axis: int, side: int, dimensions: int) -> tuple[int, ...]:
    """The sides of the pixels behind a block of increments."""
    return tuple(side + (each == axis) for each in range(dimensions))


@once_per_patch
def _shared_std(patch: Patch, std_of: str, axis: int) -> float:
    """In the patch's stored units."""
    if std_of == "image":
        return statistics(patch).std
    inside, _ = inside_windows(patch, *_longer_along(axis, 1, patch.pixels.ndim))
    pixels, before = patch.pixels, (slice(None),) * axis
    later, earlier = pixels[*before, 1:], pixels[*before, :-1]
    signed = np.float64 if patch.floating else np.promote_types(pixels.dtype, np.int8)
    increments = make_patch(np.subtract(later, earlier, dtype=signed), inside if inside.size else None)
    return statistics(increments).std / increments.gain


def _increments(pixels: Array, step: int, precision: type) -> Array:
    increments: Array = np.empty(pixels.size - step, precision)
    _subtract(pixels, step, increments)
    return increments


@kernel
def _subtract(pixels: Array, step: int, increments: Array) -> None:
    real, later = increments.dtype.type, pixels[step:]
    for index in range(increments.size):
        increments[index] = real(later[index]) - real(pixels[index])


@kernel(inline=True)
def _level(scaled: Any, limit: Any) -> Any:
    """Rounding toward zero gives the sign and the floor of the magnitude at once."""
    scaled = scaled if scaled < limit else limit
    return np.trunc(scaled if scaled > -limit else -limit)


@kernel
def _small_block_words(increments: Array, width: int, resolution: int, weight: float, codes: Array) -> None:
    """2×2 blocks, for which the general kernel would slow the default request by over a fifth.

    A chunk's divisions and roots run beside the letters of the last, so that neither waits. Codes are small
    enough to be added up exactly in floating point, which spares three conversions.
    """
    real = increments.dtype.type
    limit, lifted, least, zero = real(resolution), real(weight), real(_LEAST_SPREAD), real(0)
    base, middle = real(2 * resolution + 1), real((2 * resolution + 1) ** 4 // 2)
    count = codes.shape[1]
    spreads, factors = np.zeros(_REAL_CHUNK, increments.dtype), np.empty(_REAL_CHUNK, increments.dtype)
    _small_spreads(increments, width, min(count, _REAL_CHUNK), spreads)
    for x in range(min(count, _REAL_CHUNK)):
        factors[x] = np.sqrt(lifted / spreads[x]) if spreads[x] > least else zero
    for start in range(0, count, _REAL_CHUNK):
        out, first = codes[0, start : start + _REAL_CHUNK], increments[start:]
        right, below, across = first[1:], first[width:], first[width + 1 :]
        _small_spreads(first[_REAL_CHUNK:], width, min(count - start - _REAL_CHUNK, _REAL_CHUNK), spreads)
        for x in range(out.size):
            factor, factors[x] = factors[x], np.sqrt(lifted / spreads[x]) if spreads[x] > least else zero
            upper = _level(first[x] * factor, limit) * base + _level(right[x] * factor, limit)
            lower = _level(below[x] * factor, limit) * base + _level(across[x] * factor, limit)
            out[x] = np.int32(upper * (base * base) + (lower + middle))


@kernel(inline=True)
def _small_spreads(first: Array, width: int, count: int, spreads: Array) -> None:
    """As a sum of squares, which cancels nothing and is exactly 0 on an even block."""
    right, below, across = first[1:], first[width:], first[width + 1 :]
    for x in range(count):
        a, b, c, d = first[x], right[x], below[x], across[x]
        vertical, sideways = (a + b) - (c + d), (a - b) * (a - b) + (c - d) * (c - d)
        spreads[x] = vertical * vertical + (sideways + sideways)


@kernel
def _block_words(
    increments: Floats, offsets: Array, limit: float, weight: float, places: Array, codes: Array
) -> None:
    """Any block size, one letter at a time over a chunk of blocks, so that every loop vectorizes."""
    sums, factors = np.empty(_REAL_CHUNK), np.empty(_REAL_CHUNK)
    for start in range(0, codes.shape[1], _REAL_CHUNK):
        length, first = min(_REAL_CHUNK, codes.shape[1] - start), increments[start:]
        for x in range(length):
            sums[x] = factors[x] = 0.0
        # Measured from the block's first increment, so that a steep ramp costs the spread no digits.
        for digit in range(1, offsets.size):
            values = first[offsets[digit] :]
            for x in range(length):
                deviation = values[x] - first[x]
                sums[x] += deviation
                factors[x] += deviation * deviation
        for x in range(length):
            spread = offsets.size * factors[x] - sums[x] * sums[x]
            factors[x] = np.sqrt(weight / spread) if spread > _LEAST_SPREAD else 0.0
            sums[x] = 0.0
        for digit in range(offsets.size):
            values, place = first[offsets[digit] :], float(places[digit, 1])
            for x in range(length):
                sums[x] += _level(values[x] * factors[x], limit) * place
            if digit == offsets.size - 1 or places[digit + 1, 1] == 1:
                # Signed letters center a limb on 0, where it fits 32 signed bits.
                out, middle = codes[places[digit, 0], start:], int(place * (2 * limit + 1)) // 2
                for x in range(length):
                    out[x] = np.int32(sums[x]) + np.int64(middle)
                    sums[x] = 0.0


@kernel
def _symbols(increments: Floats, factor: float, limit: float) -> Array:
    symbols = np.empty(increments.size, np.uint16)
    for index in range(increments.size):
        symbols[index] = np.int32(_level(increments[index] * factor, limit) + limit)
    return symbols
