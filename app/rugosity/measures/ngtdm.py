"""Features of the neighborhood gray tone difference matrix."""

import math
from collections.abc import Mapping

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output, Values
from rugosity.core.undefined import Undefined
from rugosity.measures._texture.gray_levels import GrayLevels, MatrixMeasure, NeighborDistance
from rugosity.measures._texture.lattice import (
    CHUNKS_PER_BATCH,
    LANES,
    lattice_bytes,
    neighbor_steps,
    offsets_of,
)
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import load, store
from rugosity.numerics.simd_unsigned import at_most, widened
from rugosity.numerics.tally import BATCH

_COARSEST = 1e6
_OUTPUTS = {
    "coarseness": Output("1 / Σ pᵢ·sᵢ, or IBSI's limit of 10⁶.", "", 0, _COARSEST, ibsi="QCDE"),
    "contrast": Output(
        "Σ pᵢ·pⱼ·(i − j)² / (G·(G − 1)) × Σ sᵢ / N; 0 for one gray level.", "", 0, ibsi="65HE"
    ),
    "busyness": Output("Σ pᵢ·sᵢ / Σ |i·pᵢ − j·pⱼ|; 0 for one gray level.", "", 0, ibsi="NQ30"),
    "complexity": Output("Σ |i − j|·(pᵢ·sᵢ + pⱼ·sⱼ) / (pᵢ + pⱼ) / N.", "", 0, ibsi="HDEZ"),
    "strength": Output("Σ (pᵢ + pⱼ)·(i − j)² / Σ sᵢ; 0 when every sᵢ is 0.", "", 0, ibsi="1X9X"),
}
_COPIES = 4


class Ngtdm(MatrixMeasure):
    """Neighborhood gray tone difference: how far pixels stand from their neighbors' mean, as in IBSI.

    Of the N pixels that have a neighbor, the share pᵢ has gray level i, and sᵢ is the sum of their distances
    from the mean level of their neighbors. Sums run over the G levels that occur, and over all ordered pairs
    of them. Large, even patches give high `coarseness` and `strength`; rapid change gives high `busyness`
    and `complexity`. Since sᵢ grows with the area, compare regions of like size.

    With a mask, only inside pixels are counted or serve as neighbors. A flat region gets the values that IBSI
    sets: a coarseness of 10⁶, and 0 for the rest.

    Example: the row 1, 1, 2 with `bin_width=1` has s₁ = 0 + ½ and s₂ = 1, so its coarseness is
    1 / (⅔·½ + ⅓·1) = 1.5.
    """

    name = "ngtdm"
    seconds_per_pixel = 2e-9
    examples = ({"distance": 2},)

    distance: NeighborDistance = 1

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return super().cost(pixels * self.distance**2)

    def volume_cost(self, voxels: int) -> float:
        return self.cost(2 * self.distance * voxels)

    def memory(self, area: int, inside: int) -> int:
        return lattice_bytes(area, self.distance)

    @property
    def longest_step(self) -> int:
        return self.distance

    def matrix_features(self, gray: GrayLevels) -> Floats:
        return _features(*gray.lattice, neighbor_steps(gray.dimensions, self.distance))

    def explained(self, values: dict[str, float]) -> Values:
        if math.isnan(values["coarseness"]):
            raise Undefined("too_small", "No pixel has a neighbor inside the region.")
        if math.isnan(values["busyness"]):
            reason = Undefined("degenerate", "Every gray level has the same product of level and share.")
            return {**values, "busyness": reason}
        return values


@kernel
def _features(line: Array, all_chunks: Array, parts: Array, steps: Array) -> Floats:
    features, entries = np.full((parts.size, 1, 5), np.nan), np.ones(2 * BATCH)
    for index in range(parts.size):
        part = parts[index]
        chunks, levels = all_chunks[part["first"] : part["last"]], part["levels"]
        sums = _sum_differences(line, chunks, offsets_of(part, steps), levels, entries)
        found, kinds = np.empty(levels, np.int64), 0
        for level in range(1, levels + 1):
            if sums[level, 0]:
                found[kinds], kinds = level, kinds + 1
        if kinds:
            coarseness, contrast, change, imbalance, complexity, strength = _describe(found[:kinds], sums)
            busyness = change / imbalance if imbalance else (np.nan if kinds > 1 else 0.0)
            for output, value in enumerate((coarseness, contrast, busyness, complexity, strength)):
                features[index, 0, output] = value
    return features


@kernel(inline=True)
def _sum_differences(line: Array, chunks: Array, offsets: Array, levels: int, entries: Floats) -> Floats:
    """For each level: its pixels that have a neighbor, and the sum of their differences.

    `entries` is room for a batch, with 1 in every other place.
    """
    copies = np.zeros((_COPIES, levels + 1, 2))
    counted, excesses, counts = (
        np.empty(BATCH, np.int32),
        np.empty(BATCH, np.int32),
        np.empty(BATCH, np.int32),
    )
    for first in range(0, chunks.size, CHUNKS_PER_BATCH):
        batch = chunks[first : first + CHUNKS_PER_BATCH]
        for index in range(batch.size):
            here = widened(load(line, batch[index], LANES), np.int32)
            total = count = here ^ here
            for offset in offsets:
                there = widened(load(line, batch[index] + offset, LANES), np.int32)
                total, count = total + there, count + at_most(there, 1)
            store(counted, index * LANES, here * at_most(count, 1))
            store(excesses, index * LANES, abs(here * count - total))
            store(counts, index * LANES, count)
        for x in range(batch.size * LANES):
            entries[2 * x + 1] = excesses[x] / max(counts[x], np.int32(1))
        for x in range(batch.size * LANES):  # The count and the sum take one addition.
            place = 2 * (counted[x] + (x & _COPIES - 1) * (levels + 1))
            store(copies, place, load(copies, place, 2) + load(entries, 2 * x, 2))
    for copy in range(1, _COPIES):
        for level in range(levels + 1):
            copies[0, level, 0] += copies[copy, level, 0]
            copies[0, level, 1] += copies[copy, level, 1]
    sums: Floats = copies[0]
    return sums


@kernel(reorder=True)
def _describe(levels: Array, sums: Floats) -> tuple[float, float, float, float, float, float]:
    """The features, with busyness as `change` over `imbalance`. Counts stand in for shares."""
    kinds = levels.size
    pixels = total = change = contrast = imbalance = complexity = strength = 0.0
    for a in range(kinds):
        i, count, gaps = float(levels[a]), sums[levels[a], 0], sums[levels[a], 1]
        pixels, total, change = pixels + count, total + gaps, change + count * gaps
        for b in range(a):
            j, other = levels[b], sums[levels[b], 0]
            contrast += count * other * (i - j) * (i - j)
            imbalance += abs(i * count - j * other)
            complexity += (i - j) * (count * gaps + other * sums[j, 1]) / (count + other)
            strength += (count + other) * (i - j) * (i - j)
    return (
        min(pixels / change, _COARSEST) if change else _COARSEST,
        2 * contrast * total / (pixels**3 * max(kinds * (kinds - 1), 1)),
        change,
        2 * imbalance,
        2 * complexity / pixels,
        2 * strength / (pixels * total) if total else 0.0,
    )
