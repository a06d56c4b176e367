"""Features of the neighboring gray level dependence matrix."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output
from rugosity.measures._texture.gray_levels import MAX_LEVELS, GrayLevels, MatrixMeasure, NeighborDistance
from rugosity.measures._texture.lattice import (
    CHUNKS_PER_BATCH,
    LANES,
    lattice_bytes,
    neighbor_steps,
    offsets_of,
)
from rugosity.measures._texture.size_matrix import FEATURE_COUNT, bounded_matrix, describe, size_outputs
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import load, store
from rugosity.numerics.simd_unsigned import at_most, widened
from rugosity.numerics.tally import BATCH, ZERO, tally

_OUTPUTS = size_outputs(
    """low_dependence_emphasis SODN  high_dependence_emphasis IMOQ
    low_gray_level_count_emphasis TL9H  high_gray_level_count_emphasis OAE7
    low_dependence_low_gray_level_emphasis EQ3F  low_dependence_high_gray_level_emphasis JA6D
    high_dependence_low_gray_level_emphasis NBZI  high_dependence_high_gray_level_emphasis 9QMG
    gray_level_non_uniformity FP8K  normalized_gray_level_non_uniformity 5SPA
    dependence_count_non_uniformity Z87G  normalized_dependence_count_non_uniformity OKJI
    dependence_count_percentage 6XV8  gray_level_variance 1PFV
    dependence_count_variance DNX2  dependence_count_entropy FCBV
    dependence_count_energy CAS9""",
    items="neighborhoods",
    size="dependence count",
)


class Ngldm(MatrixMeasure):
    """Neighboring gray level dependence: how many neighbors share a pixel's level, as standardized by IBSI.

    A pixel's dependence count j is 1 plus the number of its neighbors whose gray level is within `tolerance`
    of its own level i. The features are statistics of i and j over the pixels. Fine texture has
    `low_dependence_emphasis` near 1; smooth texture has a high `high_dependence_emphasis`.

    With a mask, only inside pixels are counted or serve as neighbors. Pixels at the edge count with the
    neighbors that they have, so `dependence_count_percentage` is always 1.

    Example: the row 1, 1, 2 has the counts 2, 2, 1, so its high dependence emphasis is (4 + 4 + 1) / 3 = 3.
    """

    name = "ngldm"
    seconds_per_pixel = 1.2e-9
    examples = ({"distance": 2, "tolerance": 1},)

    distance: NeighborDistance = 1
    tolerance: int = Field(
        0, ge=0, le=MAX_LEVELS, description="The largest difference in gray level that counts (IBSI's α)."
    )

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return super().cost(pixels * self.distance**2)

    def volume_cost(self, voxels: int) -> float:
        return self.cost(2 * self.distance * voxels)

    def memory(self, area: int, inside: int) -> int:
        cells = (min((2 * self.distance + 1) ** 3, inside) + 1) * (self.most_levels + 1)
        return lattice_bytes(area, self.distance) + 16 * cells + 40 * min(cells, inside)

    @property
    def longest_step(self) -> int:
        return self.distance

    def matrix_features(self, gray: GrayLevels) -> Floats:
        return _features(*gray.lattice, neighbor_steps(gray.dimensions, self.distance), self.tolerance)


@kernel
def _features(line: Array, all_chunks: Array, parts: Array, steps: Array, tolerance: int) -> Floats:
    features = np.empty((parts.size, 1, FEATURE_COUNT))
    for index in range(parts.size):
        part = parts[index]
        chunks, levels, pixels = all_chunks[part["first"] : part["last"]], part["levels"], part["pixels"]
        matrix = bounded_matrix(levels, min(len(steps), pixels) + 1, pixels)
        _count(line, chunks, offsets_of(part, steps), tolerance, levels, matrix.tables)
        describe(matrix, ZERO, pixels, features[index, 0])
    return features


@kernel(inline=True)
def _count(line: Array, chunks: Array, offsets: Array, tolerance: int, levels: int, tables: Array) -> None:
    codes = np.empty(BATCH, np.uint32)
    for first in range(0, chunks.size, CHUNKS_PER_BATCH):
        batch = chunks[first : first + CHUNKS_PER_BATCH]
        for index in range(batch.size):
            here = load(line, batch[index], LANES)
            counts = inside = at_most(here, 1)
            # The `span` levels above `below` count. Lower ones, and the outside, wrap around to a high rank.
            below = here - at_most(here, tolerance + 1)
            span = here + tolerance - below
            for offset in offsets:
                rank = load(line, batch[index] + offset, LANES) - below - 1
                counts = counts + at_most(span - at_most(rank, span), 1)
            store(
                codes,
                index * LANES,
                widened(counts * inside, np.uint32) * (levels + 1) + widened(here, np.uint32),
            )
        tally(codes[: batch.size * LANES], tables)
