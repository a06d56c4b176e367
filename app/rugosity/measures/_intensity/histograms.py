"""How often each value, or each bin of values, occurs inside a patch."""

from inspect import unwrap

import numpy as np

from rugosity.core.arrays import NO_MASK, Array, Floats
from rugosity.core.patch import Patch, once_per_patch
from rugosity.numerics.bins import Bins, assign_bins, bin_place
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import Statistics, of_integers, statistics
from rugosity.numerics.tally import BATCH, add_copies, new_tables, tally

# In place of counts: every value occurs once.
ONCE = np.zeros(0, np.uint32)


@once_per_patch
def distribution(patch: Patch) -> tuple[Floats, Array]:
    """Stored numbers in rising order, and their counts, which may be 0. With no counts, each occurs once."""
    spread = statistics(patch)
    bins = Bins(spread.minimum, 1.0, 1.0, int(spread.maximum - spread.minimum) + 1)
    if patch.integer and _is_dense(patch, bins):
        return np.arange(float(bins.total)) + bins.low, every_bin_count(patch, bins)
    values = inside_values(patch)
    values.sort()
    return values.astype(np.float64, copy=False), ONCE


def counted_levels(counts: Array) -> Patch:
    """A stand-in for a region with so many pixels at each level from 1. It has statistics, and no pixels."""
    levels, total = np.flatnonzero(counts) + 1, int(counts.sum())
    taken = counts[levels - 1]
    patch = Patch(np.zeros((0, 0), np.uint16), NO_MASK, total, True)
    sums = int(taken @ levels), int(taken @ levels**2)
    patch.shared[Statistics] = of_integers(int(levels[0]), int(levels[-1]), *sums, total)
    patch.shared[unwrap(distribution)] = levels.astype(np.float64), taken
    return patch


def inside_values(patch: Patch) -> Array:
    """A flat, writable copy."""
    return patch.pixels[patch.mask] if patch.mask.size else patch.pixels.flatten()


def bin_counts(patch: Patch, bins: Bins) -> Array:
    """The uint32 counts of the bins, in order. Empty bins may be left out."""
    spread = statistics(patch)
    # The counts of a few values serve all kinds of bins, and the percentiles too.
    if not _is_dense(patch, bins) or (patch.integer and spread.maximum - spread.minimum < patch.count // 2):
        values, counts = distribution(patch)
        return _merge_bins(values, counts, *bins)
    return every_bin_count(patch, bins)


def every_bin_count(patch: Patch, bins: Bins) -> Array:
    return _count_bins(
        patch.pixels.reshape(-1), patch.count, *bins, new_tables(bins.total, patch.pixels.size)
    )


def _is_dense(patch: Patch, bins: Bins) -> bool:
    """Whether a table of all the bins costs less than sorting the pixels."""
    return bins.total <= min(4 * patch.count + 256, patch.count + (1 << 16))


@kernel
def _count_bins(
    pixels: Array, inside: int, low: float, numerator: float, denominator: float, total: int, tables: Array
) -> Array:
    """Outside pixels are all 0, so they are counted like the rest and then taken off."""
    bins = Bins(low, numerator, denominator, total)
    codes = np.empty(BATCH, np.uint32)
    for start in range(0, pixels.size, BATCH):
        batch = pixels[start : start + BATCH]
        assign_bins(batch, bins, 0, codes)
        tally(codes[: batch.size], tables)
    counts = add_copies(tables)
    counts[int(bin_place(0.0, bins))] -= pixels.size - inside
    return counts


@kernel
def _merge_bins(
    values: Floats, counts: Array, low: float, numerator: float, denominator: float, total: int
) -> Array:
    bins = Bins(low, numerator, denominator, total)
    merged = np.zeros(values.size, np.uint32)
    used, previous = 0, -1.0
    for index in range(values.size):
        place = np.floor(bin_place(values[index], bins))
        used += 1 if place != previous else 0
        previous = place
        merged[np.uint64(used - 1)] += counts[index] if counts.size else 1
    return merged[:used]
