"""Pattern words as integer codes, written one band of rows at a time.

A band is handled as one flat run of pixels, so that loops are long even on a narrow image. A word is written
for every position, and those that wrap around the right edge are skipped by whoever reads them.
A volume is read as the rows of all its slices, and words that wrap into the next slice count as outside.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Mask, frozen
from rugosity.core.patch import Patch, once_per_patch
from rugosity.numerics.jit import kernel
from rugosity.numerics.windows import inside_windows

# Few enough pixels to stay in cache with their codes, and enough to hide the cost of the calls.
BAND = 1 << 17
# Kernels that pass over their data many times take this many positions at once, for the first-level cache.
CHUNK = 1 << 11


class Alphabet(NamedTuple):
    """How a word's digits are packed, without loss, into as many 32-bit limbs as they need."""

    size: int
    limbs: int
    places: Array
    """For each digit, its limb and its place value there."""


class Words(NamedTuple):
    """One kind of word, read from every window with these sides."""

    sides: tuple[int, ...]
    alphabet: Alphabet
    write: Callable[[Array, int, Array], None]
    """Given a flat run of rows and the first one's number, fills `codes[limb, index]` for each window."""


@lru_cache(maxsize=64)
def alphabet(radixes: tuple[int, ...]) -> Alphabet:
    """The words whose digit i is below `radixes[i]`."""
    places = []
    limb, place = 0, 1
    for radix in radixes:
        if place * radix > 1 << 32:
            limb, place = limb + 1, 1
        places.append((limb, place))
        place *= radix
    return Alphabet(math.prod(radixes), limb + 1, frozen(np.array(places, np.uint32)))


@once_per_patch
def inside_words(patch: Patch, sides: tuple[int, ...]) -> tuple[Mask, int]:
    """As `inside_windows`, with the rows of a volume's slices one after another."""
    inside, total = inside_windows(patch, *sides)
    if len(sides) == 2:
        return inside, total
    depth, height, width = patch.pixels.shape
    rows = np.zeros((depth - sides[0] + 1, height, width - sides[2] + 1), np.bool_)
    rows[:, : height - sides[1] + 1] = inside if inside.size else True
    return frozen(rows.reshape(-1, rows.shape[2])), total


def band_tops(patch: Patch, words: Words) -> range:
    """The first row of each band."""
    width, below = patch.pixels.shape[-1], _rows_below(patch, words)
    return range(0, patch.pixels.size // width - below, max(BAND // width, below // words.alphabet.limbs + 1))


def bands(patch: Patch, words: Words, tops: Iterator[int] | None = None) -> Iterator[tuple[int, Array]]:
    """Each band's first row and its codes, which the next band overwrites. Threads may share `tops`.

    The window at (top + y, x) has index y · patch width + x.
    """
    pixels, limbs, width = patch.pixels.reshape(-1), words.alphabet.limbs, patch.pixels.shape[-1]
    every, below = band_tops(patch, words), _rows_below(patch, words)
    space = np.empty(limbs * min(every.step, every.stop) * width, np.uint32)
    for top in tops or every:
        bottom = min(top + every.step, every.stop)
        codes = space[: limbs * ((bottom - top) * width - words.sides[-1] + 1)].reshape(limbs, -1)
        words.write(pixels[top * width : (bottom + below) * width], top, codes)
        yield top, codes


def _rows_below(patch: Patch, words: Words) -> int:
    """The further rows that a window reaches."""
    deeper = (words.sides[0] - 1) * patch.pixels.shape[1] if len(words.sides) == 3 else 0
    return int(words.sides[-2] - 1 + deeper)


@kernel
def pack_windows(symbols: Array, offsets: Array, places: Array, codes: Array) -> None:
    """Words whose digits are the unsigned symbols at these offsets."""
    for start in range(0, codes.shape[1], CHUNK):
        for digit in range(offsets.size):
            add_digit(symbols[start + offsets[digit] :], places, digit, start, codes)


@kernel(inline=True)
def add_digit(values: Array, places: Array, digit: int, start: int, codes: Array) -> None:
    """Put one digit into a chunk of codes. Digits must come in order, since a limb's first one resets it."""
    out, place = codes[places[digit, 0], start : start + CHUNK], places[digit, 1]
    if place == 1:
        for x in range(out.size):
            out[x] = values[x]
    else:
        for x in range(out.size):
            out[x] += values[x] * place
