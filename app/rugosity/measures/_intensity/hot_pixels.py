"""The few pixels, hot or dead, that lie so far from the rest that they would empty a scale's bins."""

from collections.abc import Sequence

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.core.patch import Patch, once_per_patch
from rugosity.measures._intensity.histograms import bin_counts
from rugosity.numerics.bins import equal_bins
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics

# The empty stretch of values before a hot pixel, in ranges of the other pixels.
_GAP = 3
_FEWEST_PIXELS = 9
# In standard deviations: how far out such pixels lie at least, and the range of an ordinary texture.
_FAR_DEVIATIONS, _USUAL_DEVIATIONS = 8, 6
_ROUGH_BINS = 64
_SORTED_AT_ONCE = 1 << 16


def usual_range(patch: Patch) -> tuple[float, float]:
    """The least and greatest stored number, without any hot pixels."""
    return _without_hot_pixels(patch) if _has_far_pixels(patch) else statistics(patch)[:2]


def has_hot_pixels(patch: Patch) -> bool:
    """Marks on a flat ground are all that there is to measure, so they are none."""
    if not _has_far_pixels(patch):
        return False
    low, high = _without_hot_pixels(patch)
    return low < high and (low, high) != statistics(patch)[:2]


def warn_of_stretched_deviation(patch: Patch) -> None:
    """For a measure whose tolerance or classes follow the standard deviation."""
    base, spread = patch.base, statistics(patch.base)
    farthest = max(spread.maximum - spread.mean, spread.mean - spread.minimum)
    if farthest > _FAR_DEVIATIONS * spread.std and has_hot_pixels(base):
        low, high = usual_range(base)
        if spread.std > (high - low) / _USUAL_DEVIATIONS:
            patch.warn(
                "hot_pixels",
                "A few hot or dead pixels raise the standard deviation, which makes the rest look flat. "
                "Leave them out with the keep step.",
            )


def with_far_pixels(spreads: Floats, counts: Sequence[int]) -> list[int]:
    """The regions that may have hot pixels."""
    return np.flatnonzero(_are_far(np.ascontiguousarray(spreads), np.array(counts))).tolist()


def warm_up() -> None:
    with_far_pixels(np.zeros((4, 2)), [1, 1])
    _most_hot(1)


def _has_far_pixels(patch: Patch) -> bool:
    low, high, mean, variance, _, _ = statistics(patch)
    return _is_far(low, high, mean, variance, patch.count)


@kernel
def _are_far(spreads: Floats, counts: Array) -> Mask:
    far = np.empty(counts.size, np.bool_)
    for index in range(counts.size):
        low, high, mean, variance = spreads[:, index]
        far[index] = _is_far(low, high, mean, variance, counts[index])
    return far


@kernel
def _is_far(low: float, high: float, mean: float, variance: float, count: int) -> bool:
    """A necessary condition for hot pixels, which costs no pass over the region."""
    bound = max(high - mean, mean - low) ** 2 * (0.25 / _GAP**2 + 2 * _most_hot(count) / count)
    return count >= _FEWEST_PIXELS and low < high and variance <= bound


@kernel
def _most_hot(count: int) -> int:
    """A hundredth at each end, or in a small region as many as a 3×3 filter makes of one."""
    return max(count // 100, min(count // 32, 9), 1)


@once_per_patch
def _without_hot_pixels(patch: Patch) -> tuple[float, float]:
    most = _most_hot(patch.count)
    # A second necessary condition spares nearly every image the sort.
    totals = bin_counts(patch, equal_bins(patch, _ROUGH_BINS)).cumsum()
    first, last = totals.searchsorted([most + 1, patch.count - most])
    if last - first > _ROUGH_BINS / (_GAP + 1) + 1:
        return statistics(patch)[:2]
    values = _both_ends(patch, most + 1)
    lows, highs = values[most::-1].astype(np.float64), values[-most - 1 :].astype(np.float64)
    return -_before_gap(-lows, -highs[0]), _before_gap(highs, lows[0])


def _both_ends(patch: Patch, count: int) -> Array:
    """The `count` least and greatest inside values in rising order, without a copy of the patch."""
    pixels, mask = patch.pixels.reshape(-1), patch.mask.reshape(-1)
    ends, step = pixels[:0], max(_SORTED_AT_ONCE, 8 * count)
    for start in range(0, pixels.size, step):
        run = pixels[start : start + step]
        ends = np.concatenate([ends, run[mask[start : start + step]] if mask.size else run])
        ends.sort()
        if ends.size > 2 * count:
            ends = np.concatenate([ends[:count], ends[-count:]])
    return ends


def _before_gap(rising: Array, other_end: float) -> float:
    gaps = np.flatnonzero(np.diff(rising) > _GAP * (rising[:-1] - other_end))
    return float(rising[gaps[0] if gaps.size else -1])
