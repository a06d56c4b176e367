"""The matrix and features that runs, zones, zone distances and dependence counts have in common.

Each of those families counts items that have a gray level i and a size j, and applies the same formulas.
"""

from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output
from rugosity.numerics.jit import kernel
from rugosity.numerics.tally import (
    BATCH,
    ZERO,
    copies,
    entropy_from_sum,
    n_log2_n,
    occupied_cells,
    sort_codes,
    tally,
)

FEATURE_COUNT: Final = 17


class SizeMatrix(NamedTuple):
    """An item's code is size·(levels + 1) + level. A size or level of 0 stands for no item."""

    tables: Array
    """Counts of the codes of small items."""
    listed: Array
    """Room for the codes of larger items. They are few, since each takes up many pixels."""
    levels: int
    largest: int
    """The last size in the tables."""


@kernel
def bounded_matrix(levels: int, largest: int, pixels: int) -> SizeMatrix:
    """For sizes that are known not to pass `largest`."""
    size = (largest + 1) * (levels + 1)
    return SizeMatrix(
        np.zeros((copies(size, pixels), size), np.uint32), np.empty(0, np.int64), levels, largest
    )


@kernel
def open_matrix(levels: int, pixels: int) -> SizeMatrix:
    """For sizes that add up to `pixels`. Neither its table nor its list outgrows the image."""
    largest = min(pixels // (4 * levels) + 1, max(60, pixels >> 15), (1 << 16) // (levels + 1) - 1)
    tables = bounded_matrix(levels, largest, pixels).tables
    return SizeMatrix(tables, np.empty(pixels // (largest + 1), np.int64), levels, largest)


@kernel(inline=True)
def list_item(matrix: SizeMatrix, used: int, size: int, level: int) -> int:
    """Add an item that is too large for the tables. Returns the new `used`."""
    matrix.listed[used] = np.int64(size) * (matrix.levels + 1) + level
    return used + 1


@kernel
def record(matrix: SizeMatrix, item_levels: Array, sizes: Array) -> int:
    """Count items by level and size. Returns how many are listed."""
    codes, used = np.empty(BATCH, np.uint32), ZERO
    pitch, largest = np.uint32(matrix.levels + 1), np.uint32(matrix.largest)
    for start in range(0, sizes.size, BATCH):
        batch, batch_levels, seen = sizes[start : start + BATCH], item_levels[start:], np.uint32(0)
        for x in range(batch.size):
            size = np.uint32(batch[x] * (batch_levels[x] > 0))
            seen = max(seen, size)
            codes[x] = np.uint32(size * (size <= largest)) * pitch + batch_levels[x]
        tally(codes[: batch.size], matrix.tables)
        for x in range(batch.size if seen > largest else 0):
            if batch[x] > largest and batch_levels[x]:
                used = list_item(matrix, used, batch[x], batch_levels[x])
    return used


@kernel
def describe(matrix: SizeMatrix, used: int, pixels: int, features: Floats) -> None:
    """Write the features in IBSI's order, with `used` codes in the list."""
    listed = matrix.listed[:used]
    sort_codes(listed)
    for index, value in enumerate(_describe(matrix.tables, listed, matrix.levels, pixels)):
        features[index] = value


@kernel(inline=True)
def _describe(tables: Array, listed: Array, levels: int, pixels: int) -> tuple[float, ...]:
    """The last, energy, is a feature of dependence counts only."""
    codes, counts = occupied_cells(tables, listed)
    # For each level: its items, and their sums of 1/j² and of j².
    by_level = np.zeros((levels + 1, 3))
    sizes, by_size = np.empty(codes.size), np.zeros(codes.size)
    items = kinds = size = row_start = ZERO
    weighted = squares = total_size = square = inverse = 0.0
    for index in range(codes.size):
        if codes[index] > row_start + levels:
            size = codes[index] // (levels + 1)
            row_start, square = size * (levels + 1), float(size) * size
            inverse, sizes[kinds] = 1 / square, size
            kinds += 1
        level, count = codes[index] - row_start, counts[index]
        if size and level:
            items += count
            total_size += float(count) * size
            weighted += n_log2_n(count)
            squares += float(count) * count
            by_size[kinds - 1] += count
            by_level[level, 0] += count
            by_level[level, 1] += count * inverse
            by_level[level, 2] += count * square
    small = large = low = high = small_low = small_high = large_low = large_high = total_level = 0.0
    for level in range(1, levels + 1):
        held, held_small, held_large, square = (
            by_level[level, 0],
            by_level[level, 1],
            by_level[level, 2],
            level * level,
        )
        total_level += held * level
        small, large = small + held_small, large + held_large
        low, high = low + held / square, high + held * square
        small_low, small_high = small_low + held_small / square, small_high + held_small * square
        large_low, large_high = large_low + held_large / square, large_high + held_large * square
    level_squares = level_variance = size_squares = size_variance = 0.0
    mean_level, mean_size = total_level / items, total_size / items
    for level in range(1, levels + 1):
        level_squares += by_level[level, 0] ** 2
        level_variance += by_level[level, 0] * (level - mean_level) ** 2
    for kind in range(kinds):
        size_squares += by_size[kind] ** 2
        size_variance += by_size[kind] * (sizes[kind] - mean_size) ** 2
    items_squared = float(items) * items
    return (
        small / items,
        large / items,
        low / items,
        high / items,
        small_low / items,
        small_high / items,
        large_low / items,
        large_high / items,
        level_squares / items,
        level_squares / items_squared,
        size_squares / items,
        size_squares / items_squared,
        items / pixels,
        level_variance / items,
        size_variance / items,
        entropy_from_sum(weighted, items),
        squares / items_squared,
    )


def size_outputs(names: str, items: str, size: str) -> dict[str, Output]:
    """The outputs under a family's own names, given in IBSI's order, each followed by its identifier."""
    each = f"over the {items}, with i the gray level and j the {size}"
    outputs = (
        Output(f"Mean of 1 / j² {each}.", "", 0, 1),
        Output(f"Mean of j² {each}.", "pixels²", 1),
        Output(f"Mean of 1 / i² {each}.", "", 0, 1),
        Output(f"Mean of i² {each}.", "levels²", 1),
        Output(f"Mean of 1 / (i²·j²) {each}.", "", 0, 1),
        Output(f"Mean of i² / j² {each}.", "", 0),
        Output(f"Mean of j² / i² {each}.", "", 0),
        Output(f"Mean of i²·j² {each}.", "", 1),
        Output(f"Σ n² / N, with n of the N {items} at each gray level.", "", 1),
        Output(f"Σ (n / N)², with n of the N {items} at each gray level.", "", 0, 1),
        Output(f"Σ n² / N, with n of the N {items} at each {size}.", "", 1),
        Output(f"Σ (n / N)², with n of the N {items} at each {size}.", "", 0, 1),
        Output(f"The number of {items} over the most there could be, one for each pixel.", "", 0, 1),
        Output(f"Variance of the gray level over the {items}.", "levels²", 0),
        Output(f"Variance of the {size} over the {items}.", "pixels²", 0),
        Output(f"−Σ p·log₂ p, with p the share of the {items} at each gray level and {size}.", "bits", 0),
        Output(f"Σ p², with p the share of the {items} at each gray level and {size}.", "", 0, 1),
    )
    words = names.split()
    named = zip(words[::2], words[1::2], outputs, strict=False)
    return {name: replace(output, ibsi=identifier) for name, identifier, output in named}
