"""IBSI's 25 features of a symmetric gray level co-occurrence matrix.

Only the triangle of unordered pairs is kept. Every feature follows from three short histograms (of the pairs'
differences, of their sums, and of their levels) and three totals over the triangle.
"""

import math
from typing import cast

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.measures._texture.lattice import CHUNKS_PER_BATCH, LANES, offsets_of
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import larger, load, store
from rugosity.numerics.simd_unsigned import at_most, widened
from rugosity.numerics.tally import (
    BATCH,
    ZERO,
    copies,
    entropy_bits,
    entropy_from_sum,
    n_log2_n,
    occupied_cells,
    sort_codes,
    tally,
)

# The parts of the work, as bits. A sliding window does only those that its feature needs.
DIFFERENCES, INVERSES, DIFFERENCE_ENTROPY, SUMS, SUM_ENTROPY, CELLS, LEVELS, MAXIMUM = (
    1 << n for n in range(8)
)
_EVERYTHING = cast("int", np.int64(255))
# Below this, mutual information is rounding noise, which a square root would raise to the eighth digit.
_NO_INFORMATION = 1e-13
_FEATURE_COUNT = 25
_NO_FEATURES = (math.nan,) * _FEATURE_COUNT


@kernel
def triangle_size(levels: int) -> int:
    return (levels + 1) * (levels + 2) // 2


@kernel
def cooccurrence_features(line: Array, all_chunks: Array, parts: Array, steps: Array) -> Floats:
    """By part, matrix and feature; NaN where there is no value."""
    features = np.empty((parts.size, len(steps), _FEATURE_COUNT))
    for index in range(parts.size):
        part = parts[index]
        chunks = all_chunks[part["first"] : part["last"]]
        size, room = triangle_size(part["levels"]), chunks.size * LANES * steps.shape[1]
        # A matrix far larger than the region is mostly empty, so its pairs are listed and sorted instead.
        size, listed = (size, 0) if size <= 4 * room + 1024 else (0, room)
        tables, codes = np.empty((copies(size, room), size), np.uint32), np.empty(listed, np.int64)
        for matrix in range(len(steps)):
            tables.fill(0)
            _count_pairs(line, chunks, offsets_of(part, steps[matrix]), tables, codes)
            sort_codes(codes)
            for output, value in enumerate(_describe_matrix(tables, codes, part["levels"])):
                features[index, matrix, output] = value
    return features


@kernel(inline=True)
def _count_pairs(line: Array, chunks: Array, offsets: Array, tables: Array, listed: Array) -> None:
    """Count the pairs in the tables, or else list them.

    A pair's code is its place in the triangle. One with an outside pixel has a lower level of 0.
    """
    codes, used = np.empty(BATCH, np.uint32), 0
    for offset in offsets:
        for first in range(0, chunks.size, CHUNKS_PER_BATCH):
            batch = chunks[first : first + CHUNKS_PER_BATCH]
            for index in range(batch.size):
                here, there = load(line, batch[index], LANES), load(line, batch[index] + offset, LANES)
                low, high = widened(at_most(here, there), np.uint32), widened(larger(here, there), np.uint32)
                store(codes, index * LANES, high * (high + 1) // 2 + low)
            if listed.size:
                for x in range(batch.size * LANES):
                    listed[used + x] = codes[x]
                used += batch.size * LANES
            else:
                tally(codes[: batch.size * LANES], tables)


@kernel(inline=True)
def _describe_matrix(tables: Array, listed: Array, levels: int) -> tuple[float, ...]:
    codes, counts = occupied_cells(tables, listed)
    differences, sums, margin = np.zeros(levels), np.zeros(2 * levels + 1), np.zeros(levels + 1)
    pairs = largest = high = row_start = ZERO
    weighted = squares = 0.0
    for index in range(codes.size):
        while codes[index] > row_start + high:
            high += 1
            row_start += high
        low, count = codes[index] - row_start, counts[index]
        if low:
            pairs += count
            differences[high - low] += count
            sums[high + low] += count
            margin[low] += count
            margin[high] += count
            weighted += n_log2_n(count)
            cell = 2 * count if low == high else count
            squares += 2.0 * cell * count
            largest = max(largest, cell)
    if not pairs:
        return _NO_FEATURES
    return describe(differences, sums, margin, pairs, weighted, squares, largest, _EVERYTHING)


@kernel
def describe(
    differences: Floats,
    sums: Floats,
    margin: Floats,
    pairs: int,
    weighted: float,
    squares: float,
    largest: int,
    parts: int,
) -> tuple[float, ...]:
    """The features in IBSI's order; NaN for 0/0, and meaningless where `parts` leaves out what they need.

    `weighted` is Σ n·log₂n over the triangle. `squares` and `largest` are of the full matrix's counts.
    """
    mean_difference = contrast = difference_variance = difference_entropy = 0.0
    mean_sum = mean_square_sum = sum_variance = shade = prominence = sum_entropy = joint_entropy = 0.0
    correlation = first_information = second_information = np.nan
    inverses = (0.0, 0.0, 0.0, 0.0, 0.0)
    if parts & DIFFERENCES:
        mean_difference, contrast, difference_variance, _, _ = _moments(differences, pairs)
    if parts & INVERSES:
        inverses = _inverse_means(differences, pairs)
    if parts & DIFFERENCE_ENTROPY:
        difference_entropy = entropy_bits(differences, pairs)
    if parts & SUMS:
        mean_sum, mean_square_sum, sum_variance, shade, prominence = _moments(sums, pairs)
        if sum_variance + contrast:
            correlation = (sum_variance - contrast) / (sum_variance + contrast)
    if parts & SUM_ENTROPY:
        sum_entropy = entropy_bits(sums, pairs)
    if parts & CELLS:
        # A pair of unequal levels is split between two cells of the full matrix, which adds one bit.
        joint_entropy = entropy_from_sum(weighted, pairs) + (pairs - differences[0]) / pairs
    if parts & LEVELS:
        level_entropy = entropy_bits(margin, 2 * pairs)
        information = min(2 * level_entropy - joint_entropy, level_entropy)
        information = information if information > _NO_INFORMATION else 0.0
        if level_entropy:
            first_information = 0.0 - information / level_entropy
        second_information = math.sqrt(0.0 - math.expm1(-2 * information))
    return (
        largest / (2.0 * pairs),
        mean_sum / 2,
        (sum_variance + contrast) / 4,
        joint_entropy,
        mean_difference,
        difference_variance,
        difference_entropy,
        mean_sum,
        sum_variance,
        sum_entropy,
        min(squares / (4.0 * pairs * pairs), 1.0),
        contrast,
        mean_difference,
        inverses[0],
        inverses[1],
        inverses[2],
        inverses[3],
        inverses[4],
        correlation,
        (mean_square_sum - contrast) / 4,
        sum_variance,
        shade + 0.0,
        prominence,
        first_information,
        second_information,
    )


@kernel(reorder=True)
def _moments(histogram: Floats, total: int) -> tuple[float, float, float, float, float]:
    """Of the index: its mean, its mean square, and its second, third and fourth central moments."""
    first = square = second = third = fourth = 0.0
    for index in range(histogram.size):
        value = float(np.int32(index))
        first += histogram[index] * value
        square += histogram[index] * value * value
    mean = first / total
    for index in range(histogram.size):
        deviation = np.int32(index) - mean
        weight = histogram[index] * deviation * deviation
        second += weight
        third += weight * deviation
        fourth += weight * deviation * deviation
    return mean, square / total, second / total, third / total, fourth / total


@kernel(reorder=True)
def _inverse_means(differences: Floats, total: int) -> tuple[float, float, float, float, float]:
    levels = float(differences.size)
    plain = normalized = squared = normalized_squared = variance = 0.0
    for index in range(differences.size):
        count, gap = differences[index], float(np.int32(index))
        plain += count / (1 + gap)
        normalized += count / (1 + gap / levels)
        squared += count / (1 + gap * gap)
        normalized_squared += count / (1 + gap * gap / (levels * levels))
        variance += count * min(gap, 1.0) / max(gap * gap, 1.0)
    return plain / total, normalized / total, squared / total, normalized_squared / total, variance / total
