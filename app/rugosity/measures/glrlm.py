"""Features of the gray level run length matrix."""

from collections.abc import Mapping

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output
from rugosity.measures._texture.gray_levels import (
    Direction,
    GrayLevels,
    MatrixMeasure,
    by_direction,
    matrix_steps,
)
from rugosity.measures._texture.lattice import (
    CHUNKS_PER_BATCH,
    LANES,
    hops_past_chunk,
    lattice_bytes,
    offsets_of,
)
from rugosity.measures._texture.size_matrix import (
    FEATURE_COUNT,
    SizeMatrix,
    describe,
    list_item,
    open_matrix,
    size_outputs,
)
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import Lanes, any_set, load, store
from rugosity.numerics.simd_unsigned import at_most, widened
from rugosity.numerics.tally import BATCH, ZERO, tally

_OUTPUTS = size_outputs(
    """short_runs_emphasis 22OV  long_runs_emphasis W4KF
    low_gray_level_run_emphasis V3SW  high_gray_level_run_emphasis G3QZ
    short_run_low_gray_level_emphasis HTZT  short_run_high_gray_level_emphasis GD3A
    long_run_low_gray_level_emphasis IVPO  long_run_high_gray_level_emphasis 3KUM
    gray_level_non_uniformity R5YN  normalized_gray_level_non_uniformity OVBL
    run_length_non_uniformity W92Y  normalized_run_length_non_uniformity IC23
    run_percentage 9ZK5  gray_level_variance 8CE5
    run_length_variance SXLW  run_entropy HJ9O""",
    items="runs",
    size="length",
)


class Glrlm(MatrixMeasure):
    """Gray level run lengths: how far one gray level lasts along a line, as standardized by IBSI.

    A run is an unbroken line of pixels of one gray level, in one direction. The features are statistics of
    the runs' levels i and lengths j, in pixels. Fine texture has `short_runs_emphasis` and `run_percentage`
    near 1; streaks give a high `long_runs_emphasis` in their own direction.

    With a mask, an outside pixel ends a run. In 3-D all 13 directions count, as in IBSI, even where the
    region is one slice thick and nine of them have only runs of one voxel.

    Example: the row 1, 1, 1, 2 with `direction=horizontal` has runs of lengths 3 and 1, so the long runs
    emphasis is (9 + 1) / 2 = 5 and the run percentage 0.5.
    """

    name = "glrlm"
    seconds_per_pixel = 3.2e-9
    examples = ({"direction": "merged"},)

    direction: Direction = "average"

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def volume_cost(self, voxels: int) -> float:
        return self.cost(3 * voxels)

    def memory(self, area: int, inside: int) -> int:
        return lattice_bytes(area, 1) + 8 * area + 7 * inside + 13 * min(1 << 18, 1024 * self.most_levels)

    def matrix_features(self, gray: GrayLevels) -> Floats:
        steps = matrix_steps(self.direction, gray.dimensions)
        return by_direction(_features, gray.lattice, steps, self.cost(gray.lattice.line.size))


@kernel
def _features(line: Array, all_chunks: Array, parts: Array, steps: Array) -> Floats:
    features, lengths = np.empty((parts.size, len(steps), FEATURE_COUNT)), np.empty(line.size, np.uint32)
    for index in range(parts.size):
        part = parts[index]
        chunks, pixels = all_chunks[part["first"] : part["last"]], part["pixels"] * steps.shape[1]
        for which in range(len(steps)):
            matrix = open_matrix(part["levels"], pixels)
            used = _count_runs(line, chunks, offsets_of(part, steps[which]), lengths, matrix)
            describe(matrix, used, pixels, features[index, which])
    return features


@kernel(inline=True)
def _count_runs(line: Array, chunks: Array, offsets: Array, lengths: Array, matrix: SizeMatrix) -> int:
    """Each pixel reports the length of its run if that ends there, and otherwise 0, so nothing branches."""
    codes, used, largest = np.empty(BATCH, np.uint32), ZERO, matrix.largest
    for step in offsets:
        hops = hops_past_chunk(step)
        for first in range(0, chunks.size, CHUNKS_PER_BATCH):
            batch = chunks[first : first + CHUNKS_PER_BATCH]
            for index in range(batch.size):
                start = batch[index]
                here = load(line, start, LANES)
                so_far = _lengths_so_far(line, start, step, hops, lengths)
                store(lengths, start, so_far)
                ended = so_far * widened(at_most(here ^ load(line, start + step, LANES), 1), np.uint32)
                store(codes, index * LANES, ended * (matrix.levels + 1) + widened(here, np.uint32))
                if any_set(ended - at_most(ended, largest)):
                    for lane in range(LANES):
                        size, level = lengths[start + lane], line[start + lane]
                        if size > largest and level != line[start + lane + step]:
                            used = list_item(matrix, used, size, level)
                            codes[index * LANES + lane] = 0
            tally(codes[: batch.size * LANES], matrix.tables)
    return used


@kernel(inline=True)
def _lengths_so_far(line: Array, start: int, step: int, hops: int, lengths: Array) -> Lanes:
    """Of the runs of a chunk's inside pixels, from the `lengths` of the chunks before it."""
    here = load(line, start, LANES)
    # A run has a pixel for each hop before the first difference. Outside pixels differ from the start.
    missed = differences = at_most(here, 1) ^ 1
    for hop in range(1, hops):
        differences = differences | here ^ load(line, start - hop * step, LANES)
        missed = missed + at_most(differences, 1)
    broken = at_most(differences | here ^ load(line, start - hops * step, LANES), 1)
    earlier: Lanes = load(lengths, start - hops * step, LANES) & (widened(broken, np.uint32) - 1)
    return earlier + widened((here ^ here) + hops - missed, np.uint32)
