"""Zones: the pieces of one gray level that are connected by sides, edges or corners."""

from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array
from rugosity.measures._texture.gray_levels import GrayLevels
from rugosity.measures._texture.lattice import LANES, Lattice
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import Lanes, count_bits, load, total
from rugosity.numerics.simd_unsigned import at_most

# Of the runs' numbers along the line, and of what is kept for each run.
ZONE_BYTES_PER_PIXEL = 15
_LANE_BITS = (1 << np.arange(LANES)).astype(np.uint16)


class Zones(NamedTuple):
    """An entry for each run of one level along a row. A zone's first run stands for it."""

    levels: Array
    sizes: Array
    """The zone's pixels, or 0 for a later run."""
    firsts: Array
    """The first run of the zone, counted within its part."""
    bounds: Array
    """Where each part's entries begin, and where the last one's end."""


def find_zones(gray: GrayLevels) -> Zones:
    """They are large, so only the last are kept."""
    shared = gray.patches.shared
    last: tuple[Lattice, int, Zones] | None = shared.get(Zones)
    if not (last and last[0] is gray.lattice and last[1] == gray.dimensions):
        last = shared[Zones] = None
        zones = Zones(*_connect_all(*gray.lattice, gray.dimensions == 3))
        last = shared[Zones] = gray.lattice, gray.dimensions, zones
    return last[2]


@kernel
def _connect_all(line: Array, chunks: Array, parts: Array, across: bool) -> tuple[Array, Array, Array, Array]:
    bounds = np.zeros(parts.size + 1, np.int64)
    for index in range(parts.size):
        count = 1
        for start in chunks[parts[index]["first"] : parts[index]["last"]]:
            count += total(_differs(load(line, start, LANES), line, start - 1))
        bounds[index + 1] = bounds[index] + count
    levels, sizes = np.zeros(bounds[-1], np.uint16), np.zeros(bounds[-1], np.uint32)
    parents, runs = np.empty(bounds[-1], np.uint32), np.empty(line.size, np.uint32)
    for index in range(parts.size):
        part, own = parts[index], slice(bounds[index], bounds[index + 1])
        own_chunks, slab = chunks[part["first"] : part["last"]], part["slab"] if across else 0
        _number_runs(line, own_chunks, runs, levels[own], sizes[own])
        _connect(line, own_chunks, part["pitch"], slab, runs, sizes[own], parents[own])
    return levels, sizes, parents, bounds


@kernel(inline=True)
def _connect(
    line: Array, chunks: Array, pitch: int, slab: int, runs: Array, sizes: Array, parents: Array
) -> None:
    """A union-find of runs, in which the earlier of two is the parent. A `slab` of 0 keeps slices apart."""
    for run in range(parents.size):
        parents[run] = run
    for start in chunks:
        here = load(line, start, LANES)
        inside = needed = at_most(here, 1)
        for row in range(4 if slab else 1):
            above = start - (pitch, slab, slab + pitch, slab - pitch)[row]
            if row == 2:  # A pixel that is joined to the one behind it is joined to that one's neighbors.
                needed = inside & _differs(here, line, start - slab)
            links = _find_links(line, start, above, needed)
            while links:
                bit = int(np.int64(count_bits(np.uint64((links & -links) - 1))))
                links &= links - 1
                first = _root(parents, runs[np.uint64(start + (bit & 15))])
                second = _root(parents, runs[np.uint64(above + (bit & 15) + (bit >> 4) - 1)])
                parents[max(first, second)] = min(first, second)
    before = np.uint32(0)
    for run in range(sizes.size):
        root = parents[run] = parents[parents[run]]
        size, before, sizes[run] = sizes[run] - before, sizes[run], 0
        sizes[root] += size


@kernel(inline=True)
def _number_runs(line: Array, chunks: Array, runs: Array, levels: Array, ends: Array) -> None:
    """Each run's level, and the pixels up to its end. Run 0 is empty."""
    run = seen = 0
    for start in chunks:
        previous = line[start - 1]
        for lane in range(LANES):
            place = np.uint64(start + lane)
            run, seen, previous = run + (1 if line[place] != previous else 0), seen + 1, line[place]
            runs[place], ends[np.uint64(run)], levels[np.uint64(run)] = run, seen, previous


@kernel(inline=True)
def _find_links(line: Array, start: int, above: int, needed: Lanes) -> int:
    """One touch for each pair of runs. Bit 16·k + x joins the chunk's x to the other row's x + k − 1."""
    here, bits = load(line, start, LANES), load(_LANE_BITS, 0, LANES) * needed
    starts, stops = _differs(here, line, start - 1), _differs(here, line, start + 1)
    left, aside = _differs(here, line, above - 1), _differs(here, line, above)
    # Runs that overlap are joined in their first shared column, and the others by a corner.
    behind, straight = aside & starts & (left ^ 1), (aside ^ 1) & (starts | left)
    ahead = aside & stops & (_differs(here, line, above + 1) ^ 1)
    return total(behind * bits) | total(straight * bits) << 16 | total(ahead * bits) << 32


@kernel(inline=True)
def _differs(levels: Lanes, line: Array, place: int) -> Lanes:
    return at_most(levels ^ load(line, place, LANES), 1)


@kernel(inline=True)
def _root(parents: Array, run: np.uint32) -> np.uint32:
    """Two steps nearly always reach it, so the loop's test is predictable."""
    root: np.uint32 = parents[parents[run]]
    while parents[root] != root:
        parents[root] = parents[parents[root]]
        root = parents[root]
    parents[run] = root
    return root


@kernel(inline=True)
def least_distances(line: Array, chunks: Array, distances: Array, firsts: Array) -> Array:
    """Each zone's least distance, in the place of its size."""
    least, run = np.empty(firsts.size, np.uint32), 0
    least[:] = 0xFFFF
    for start in chunks:
        previous = line[start - 1]
        for lane in range(LANES):
            place = np.uint64(start + lane)
            run, previous = run + (1 if line[place] != previous else 0), line[place]
            least[np.uint64(run)] = min(least[np.uint64(run)], np.uint32(distances[place]))
    least[0] = 0
    for run in range(firsts.size):
        first, own = firsts[run], least[run]
        joined = min(least[first], own)
        least[run] = 0
        least[first] = joined
    return least
