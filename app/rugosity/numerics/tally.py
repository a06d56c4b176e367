"""Counting small integers, which is where histograms and texture matrices spend their time."""

import math
from typing import cast

import numpy as np

from rugosity.core.arrays import Array
from rugosity.numerics.jit import kernel

# Codes are written this many at a time by a loop that vectorizes, and counted while still in the first cache.
BATCH = 2048
# For a counter that a kernel passes on: numba would compile the callee a second time for a literal 0.
ZERO = cast("int", np.int64(0))
_LARGEST_COPIED = 1 << 13
_SORTED_BY_INSERTION = 48
_N_LOG2_N = np.array([n * math.log2(n or 1) for n in range(1024)])


@kernel
def copies(size: int, codes: int) -> int:
    """Of a table for this many codes below `size`: four where that pays, otherwise one."""
    return 4 if size <= _LARGEST_COPIED and 8 * size <= codes else 1


def new_tables(size: int, codes: int) -> Array:
    """Zeroed counts for this many codes below `size`."""
    return np.zeros((copies(size, codes), size), np.uint32)


@kernel
def tally(codes: Array, tables: Array) -> None:
    """Neighbors go to different copies, so that a run of one code is not a chain of waits on one counter."""
    last = tables.shape[0] - 1
    for x in range(codes.size >> 2):
        first, second, third, fourth = codes[4 * x], codes[4 * x + 1], codes[4 * x + 2], codes[4 * x + 3]
        tables[0, first] += 1
        tables[last & 1, second] += 1
        tables[last & 2, third] += 1
        tables[last & 3, fourth] += 1
    for x in range(codes.size & ~3, codes.size):
        tables[0, codes[x]] += 1


@kernel
def add_copies(tables: Array) -> Array:
    """The counts, gathered in the first copy."""
    counts: Array = tables[0]
    for copy in range(1, tables.shape[0]):
        more = tables[copy]
        for code in range(counts.size):
            counts[code] += more[code]
    return counts


@kernel
def sort_codes(codes: Array) -> None:
    """In place. numba's own sort takes seconds to compile, and several times as long to run."""
    if codes.size <= _SORTED_BY_INSERTION:
        for index in range(1, codes.size):
            code, place = codes[index], index
            while place and codes[place - 1] > code:
                codes[place] = codes[place - 1]
                place -= 1
            codes[place] = code
        return
    varying, places = 0, np.empty(256, np.int64)
    for code in codes:
        varying |= code ^ codes[0]
    source, target, moved = codes, np.empty(codes.size, np.int64), False
    for shift in range(0, 64, 8):
        if varying >> shift & 255:
            places[:] = 0
            for code in source:
                places[code >> shift & 255] += 1
            before = 0
            for digit in range(256):
                before, places[digit] = before + places[digit], before
            for code in source:
                target[np.uint64(places[code >> shift & 255])] = code
                places[code >> shift & 255] += 1
            source, target, moved = target, source, not moved
    for index in range(codes.size if moved else 0):
        codes[index] = source[index]


@kernel
def occupied_cells(tables: Array, listed: Array) -> tuple[Array, Array]:
    """The codes that occur, in order, and their counts.

    `listed` holds, sorted and with repeats, the int64 codes that lie beyond the tables.
    """
    dense = add_copies(tables)
    room = listed.size + 1
    for code in range(dense.size):
        room += 1 if dense[code] else 0
    codes, counts = np.empty(room, np.int64), np.empty(room, np.int64)
    used = 0
    for code in range(dense.size):
        codes[np.uint64(used)], counts[np.uint64(used)] = code, dense[code]
        used += 1 if dense[code] else 0
    previous, start = -1, 0
    for index in range(listed.size):
        changed = 1 if listed[index] != previous else 0
        previous = listed[index]
        used += changed
        start = max(start, index * changed)
        codes[np.uint64(used - 1)], counts[np.uint64(used - 1)] = previous, index + 1 - start
    return codes[:used], counts[:used]


@kernel(inline=True)
def n_log2_n(count: int) -> float:
    return _N_LOG2_N[np.uint64(count)] if count < _N_LOG2_N.size else count * math.log2(count)


@kernel(inline=True)
def entropy_from_sum(weighted: float, total: int) -> float:
    """Bits, from the sum of n·log₂n over counts that add up to `total`. A single count gives exactly 0."""
    return max(0.0, (n_log2_n(total) - weighted) / total)


@kernel
def entropy_bits(counts: Array, total: int) -> float:
    weighted = other = 0.0
    for index in range(counts.size):
        # Two sums take turns, so that one addition does not wait for the last.
        weighted, other = other, weighted + n_log2_n(int(np.int64(counts[index])))
    return entropy_from_sum(weighted + other, total)
