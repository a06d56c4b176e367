"""Exact counts of a patch's words, and their entropy. Memory follows the image, never the alphabet."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from rugosity.core.arrays import Array, Mask, frozen
from rugosity.core.patch import Patch
from rugosity.measures._patterns.word_table import WordTable, word_hashes
from rugosity.measures._patterns.words import BAND, Alphabet, Words, band_tops, bands, inside_words
from rugosity.numerics.jit import kernel
from rugosity.numerics.tally import add_copies, entropy_bits, new_tables, tally
from rugosity.numerics.threads import in_parts, on_threads

# A dense table of up to this many words is cheap beside any image that could fill it.
_SMALL_TABLE = 1 << 20
_SHARED_OUT_TABLE = 1 << 16
_SECONDS_PER_WORD = 1e-9
_HASH_TABLE_BYTES = 1 << 27
# The share of words seen only once estimates the probability of all the words not seen (Good and Turing).
_UNDERSAMPLED = 0.1


def count_words(patch: Patch, words: Words) -> tuple[Array, int]:
    """The uint32 count of each distinct word, perhaps among zeros, and the number of windows."""
    inside, total = inside_words(patch, words.sides)
    if fits_table(words.alphabet, total):
        return _without_zeros(histogram(patch, words)), total
    if words.alphabet.limbs <= 2:
        return _count_by_sorting(patch, words, inside, total), total
    return _count_long_words(patch, words, inside, total), total


def histogram(patch: Patch, words: Words) -> Array:
    """The uint32 count of every word of a small alphabet, by code."""
    inside, total = inside_words(patch, words.sides)
    size, layout = words.alphabet.size, row_layout(patch, words)
    tops = iter(band_tops(patch, words))

    def count(part: int, parts: int) -> Array:
        tables = new_tables(size + 1, total)
        for top, codes in bands(patch, words, tops):
            _blank(codes, *layout, inside[top:], size)
            tally(codes[0], tables)
        return add_copies(tables)[:size]

    # Each part has a table of its own, so a large one is worth having only once.
    counts, *others = in_parts(count, _SECONDS_PER_WORD * total if size <= _SHARED_OUT_TABLE else 0)
    for other in others:
        counts += other
    return counts


def word_entropy(patch: Patch, counts: Array, total: int) -> float:
    """Shannon entropy in nats. Warns when the number of windows holds it down."""
    if _count_singles(counts) > _UNDERSAMPLED * total:
        patch.warn(
            "undersampled",
            "Over a tenth of the windows hold a pattern seen only once, so this entropy rises with the "
            "region's area. Compare regions of equal size, or use a smaller pattern.",
        )
    return entropy_bits(counts, total) * math.log(2)


def counting_cost(alphabet: Alphabet, pixels: int, writing: float) -> float:
    """Seconds to write and count the words of this many pixels, when writing one takes `writing` seconds."""
    if fits_table(alphabet, pixels):
        each = writing + (0.5e-9 if alphabet.size <= 1 << 15 else 2e-9)
    elif alphabet.limbs <= 2:
        each = writing + 6e-9 * alphabet.limbs
    else:
        each = (writing + 1e-9 * alphabet.limbs) * 1.5 + 25e-9
    return 20e-6 + each * pixels


def counting_memory(alphabet: Alphabet, area: int, inside: int, dimensions: int) -> int:
    """Bytes to count words: their table or their sorted codes, and for long words a hash table too."""
    banded = (3 if dimensions == 2 else 13) * area  # A band spans several slices, which may be all there are.
    if alphabet.limbs <= 2:
        return banded + (0 if alphabet.size < 256 else 4 * alphabet.limbs * inside)
    table = 4 * (alphabet.limbs + 3) * (inside // 2 + 4 * min(area, BAND))
    return banded + 14 * inside + min(table, max(2 * _HASH_TABLE_BYTES, 8 * inside))


def fits_table(alphabet: Alphabet, total: int) -> bool:
    """Whether a table with a place for every word costs less than the words themselves."""
    return alphabet.size <= min(4 * total, _SMALL_TABLE + total // 2)


def row_layout(patch: Patch, words: Words) -> tuple[int, int]:
    """The distance between rows of a band's codes, and the number of windows in each."""
    width = patch.pixels.shape[-1]
    return width, width - words.sides[-1] + 1


def word_tables(alphabet: Alphabet, total: int) -> Iterator[WordTable]:
    """Hash tables that between them take every word once. Each needs its own pass over the bands."""
    parts = _parts(alphabet, total)
    for part in range(parts):
        yield WordTable(alphabet.limbs, total // parts + min(2 * total, 2 * BAND), part, parts)


def _parts(alphabet: Alphabet, total: int) -> int:
    return math.ceil(total * 4 * (alphabet.limbs + 3) / max(_HASH_TABLE_BYTES, 4 * total))


def _count_by_sorting(patch: Patch, words: Words, inside: Mask, total: int) -> Array:
    halves = np.empty(total * words.alphabet.limbs, np.uint32)
    (width, columns), seconds = row_layout(patch, words), 3 * _SECONDS_PER_WORD * total
    tops = iter(rows := band_tops(patch, words))
    sizes = (
        np.count_nonzero(inside[top : top + rows.step]) if inside.size else rows.step * columns
        for top in rows
    )
    places = dict(zip(rows, accumulate(map(int, sizes), initial=0), strict=False))

    def gather(part: int, parts: int) -> None:
        for top, codes in bands(patch, words, tops):
            _gather(codes, width, columns, inside[top:], halves, places[top])

    parts = len(in_parts(gather, seconds))
    keys = halves if words.alphabet.limbs == 1 else halves.view(np.uint64)
    _sort(keys, parts, seconds)
    return halves[: _run_lengths(keys, halves)]


def _sort(keys: Array, parts: int, seconds: float) -> None:
    """Once the keys are split about their median, a thread can take each half."""
    if parts < 2:
        keys.sort()
    else:
        keys.partition(middle := keys.size // 2)
        on_threads(
            [partial(_sort, half, parts // 2, seconds / 2) for half in np.split(keys, [middle])], seconds
        )


def _count_long_words(patch: Patch, words: Words, inside: Mask, total: int) -> Array:
    """A word whose hash occurs once is unique. So only the others are kept in full, and compared exactly."""
    repeated, (width, columns) = _repeated_hashes(patch, words, inside, total), row_layout(patch, words)
    counts, used = np.ones(total, np.uint32), 0
    for table in word_tables(words.alphabet, repeated.size):
        for top, codes in bands(patch, words):
            hashes = word_hashes(codes)
            again = np.zeros((-(-hashes.size // width), width), np.bool_)
            again.flat[: hashes.size] = repeated.take(repeated.searchsorted(hashes), mode="clip") == hashes
            if inside.size:
                again[:, :columns] &= inside[top : top + len(again)]
            table.add(codes, width, columns, frozen(again))
        counts[used : used + table.counts.size] = table.counts
        used += table.counts.size
    return counts[: used + total - int(counts[:used].sum())]


def _repeated_hashes(patch: Patch, words: Words, inside: Mask, total: int) -> Array:
    halves, used = np.empty(2 * total, np.uint32), 0
    for top, codes in bands(patch, words):
        limbs = np.ascontiguousarray(word_hashes(codes).view(np.uint32).reshape(-1, 2).T)
        used = _gather(limbs, *row_layout(patch, words), inside[top:], halves, used)
    hashes = halves.view(np.uint64)
    hashes.sort()
    again = hashes[1:] == hashes[:-1]
    again[1:] &= ~again[:-1]
    return np.asarray(hashes[1:][again])


@kernel
def _without_zeros(counts: Array) -> Array:
    """In place. Most of a large table is empty, and every later pass would visit it."""
    used = 0
    for index in range(counts.size):
        count = counts[np.uint64(used)] = counts[index]
        used += 1 if count else 0
    return counts[:used]


@kernel
def _count_singles(counts: Array) -> int:
    singles = np.int32(0)
    for index in range(counts.size):
        singles = np.int32(singles + (counts[index] == 1))
    return int(singles)


@kernel
def _blank(codes: Array, width: int, columns: int, inside: Mask, size: int) -> None:
    """Give wrapped and outside windows the spare code `size`, so that a band is counted in one plain run."""
    form = codes.dtype.type
    spare, none = form(size), form(0)
    for y in range((codes.shape[1] + width - 1) // width):
        row = codes[0, y * width : (y + 1) * width]
        for x in range(columns, row.size):
            row[x] = spare
        if inside.size:
            keep = inside[y]
            for x in range(columns):
                # Not a choice between the code and the spare, which would compile to a slow masked store.
                row[x] = min(form(row[x] | (none if keep[x] else spare)), spare)


@kernel
def _gather(codes: Array, width: int, columns: int, inside: Mask, halves: Array, used: int) -> int:
    """Append the inside words, limbs side by side. Returns the number of words so far."""
    limbs, length = codes.shape
    for y in range((length + width - 1) // width):
        kept = columns
        for limb in range(limbs):
            row, out = codes[limb, y * width :], halves[used * limbs + limb :]
            if inside.size:
                keep, kept = inside[y], 0
                for x in range(columns):
                    row[np.uint64(kept)] = row[x]
                    kept += 1 if keep[x] else 0
            if limbs == 1:  # A constant step vectorizes.
                for x in range(kept):
                    out[x] = row[x]
            else:
                for x in range(kept):
                    out[np.uint64(x * limbs)] = row[x]
        used += kept
    return used


@kernel
def _run_lengths(keys: Array, lengths: Array) -> int:
    """`lengths` may share the sorted keys' memory: it is written only where they have been read."""
    runs = length = 0
    previous = keys[0]
    for index in range(keys.size):
        key = keys[index]
        changed = 1 if key != previous else 0
        runs += changed
        length = (length & (changed - 1)) + 1
        lengths[np.uint64(runs)] = length
        previous = key
    return runs + 1
