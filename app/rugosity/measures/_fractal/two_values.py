"""Whether a region is a picture in two values, exactly or but for noise and soft edges."""

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.core.patch import Patch, once_per_patch
from rugosity.measures._fractal.ground import grown
from rugosity.measures._intensity.histograms import distribution
from rugosity.numerics.glimpse import glimpse
from rugosity.numerics.jit import kernel
from rugosity.numerics.patches import make_patch
from rugosity.numerics.statistics import statistics
from rugosity.numerics.tally import add_copies, new_tables, tally

_BINS = 256
_MIDDLE = _BINS // 2
# The levels between a drawing's two values, and how far those of an even ground lie from its usual one.
_GAP_START, _GAP_STOP, _ALIKE = _MIDDLE - _BINS // 16, _MIDDLE + _BINS // 16, _BINS // 64
# Shares of the variance that two values explain. Even noise gives 0.75, and a photograph up to 0.9.
_CLEAN, _SOFT = 0.93, 0.72
# The contrast of a drawing, in interquartile ranges of either value. A texture on black has about 3.
_EVEN = 6
_FEWEST_DRAWN = 16
_BAND = 1 << 16


@once_per_patch
def two_valued(patch: Patch) -> bool:
    """Whether the inside pixels take exactly two values."""
    low, high, _, _, total, squares = statistics(patch)
    if low == high:
        return False
    if total is None or squares is None:
        if len(set(glimpse(patch).tolist())) > 2:  # Spares most gray images a full pass.
            return False
        between = (patch.pixels > low) & (patch.pixels < high)
        return not _inside(patch, between).any()
    # Σ (x − low)(high − x) has no negative term, so it is zero only when every pixel is at one end.
    return int(low + high) * total - squares == patch.count * int(low) * int(high)


@once_per_patch
def near_cut(patch: Patch) -> float | None:
    """The threshold, if the region is a drawing that compression, noise or smoothing has blurred."""
    low, high = statistics(patch)[:2]
    if not (span := high - low) or _is_plainly_gray(glimpse(patch), low, span):
        return None
    counts = _level_counts(patch, low, span)
    cut, explained = _otsu(counts)
    if not (
        (explained >= _CLEAN and _are_even(counts, cut))
        or (explained >= _SOFT and _grays_are_edges(patch, counts))
    ):
        cut = _MIDDLE  # Otsu's threshold would split the noise of a ground that has few lines on it.
        if not (_are_even(counts, cut) and _is_noisy_ground(patch, counts)):
            return None
    if _are_stray(patch, counts, cut):
        return None
    return low + span * (cut - 0.5) / (_BINS - 1)


def warm_up() -> None:
    near_cut(make_patch(np.eye(16) + np.linspace(0, 0.01, 16), None))


@kernel
def _is_plainly_gray(sample: Floats, low: float, span: float) -> bool:
    """Whether a sample fails each test of `near_cut` by more than chance, which spares the full pass."""
    counts, middling = np.zeros(_BINS, np.int64), 0
    for value in sample:
        middling += abs(value - (low + span / 2)) < span / 6
        counts[min(max(int((value - low) / span * (_BINS - 1) + 0.5), 0), _BINS - 1)] += 1
    if 4 * middling > sample.size:
        return True
    dark = in_gap = alike = most_alike = 0
    for level in range(_BINS):
        dark += counts[level] if level < _MIDDLE else 0
        in_gap += counts[level] if _GAP_START <= level < _GAP_STOP else 0
        alike += counts[level] - (counts[level - 2 * _ALIKE - 1] if level > 2 * _ALIKE else 0)
        most_alike = max(most_alike, alike)
    if in_gap < 6 or 4 * in_gap < min(dark, sample.size - dark):
        return False
    return 3 * most_alike < sample.size and _otsu(counts)[1] < _CLEAN - 0.08


def _level(values: Array, low: float, span: float) -> Array:
    """Truncate it for the step of the range."""
    return ((values - np.float64(low)) / span * (_BINS - 1) + 0.5).clip(0, _BINS - 1)


@once_per_patch
def _levels(patch: Patch) -> Array:
    """Each pixel's step of the range. A run at a time keeps memory small."""
    low, high = statistics(patch)[:2]
    levels = np.empty_like(patch.pixels, np.uint8)
    pixels, flat = patch.pixels.reshape(-1), levels.reshape(-1)
    for start in range(0, pixels.size, _BAND):
        flat[start : start + _BAND] = _level(pixels[start : start + _BAND], low, high - low)
    return levels


def _level_counts(patch: Patch, low: float, span: float) -> Array:
    """The inside pixels at each step. They settle most images, so those of integers are never stepped."""
    if patch.floating:
        levels = _levels(patch)
        tables = new_tables(_BINS, patch.count)
        tally(frozen(levels[patch.mask] if patch.mask.size else levels.reshape(-1)), tables)
        return add_copies(tables).astype(np.int64)
    values, counts = distribution(patch)
    steps = _level(values, low, span).astype(np.intp)
    return np.bincount(steps, counts if counts.size else None, _BINS).astype(np.int64)


@kernel
def _otsu(counts: Array) -> tuple[int, float]:
    """The first level of the upper class, and the share of the variance that lies between the classes."""
    total = moment = 0
    for level in range(_BINS):
        total, moment = total + counts[level], moment + level * counts[level]
    cut, most, below, drift, variance = 1, 0.0, 0.0, 0.0, 0.0
    for level in range(_BINS):
        share, centered = counts[level] / total, level - moment / total
        below, drift, variance = below + share, drift + share * centered, variance + share * centered**2
        between = drift**2 / max(below * (1 - below), 1e-12)
        if between > most and level < _BINS - 1:
            cut, most = level + 1, between
    return cut, most / variance


def _are_even(counts: Array, cut: int) -> bool:
    """Whether each side of the cut is one value, rather than a texture."""
    dark, bright = (
        side.cumsum().searchsorted(side.sum() * np.array([0.25, 0.5, 0.75]))
        for side in np.split(counts, [cut])
    )
    return bool(cut + bright[1] - dark[1] >= _EVEN * max(dark[2] - dark[0], bright[2] - bright[0]))


def _grays_are_edges(patch: Patch, counts: Array) -> bool:
    """Thin smooth lines are mostly gray, but lie on an even ground, and nearly all their grays are by it."""
    usual = int(counts.argmax())
    first, last = max(usual - _ALIKE, 0), min(usual + _ALIKE, _BINS - 1)
    if _BINS // 4 < usual < _BINS * 3 // 4 or 2 * counts[first : last + 1].sum() < patch.count:
        return False
    levels = _levels(patch)
    near = grown(grown(grown(_inside(patch, (levels >= first) & (levels <= last)))))
    gray = _inside(patch, (levels >= _BINS // 4) & (levels < _BINS * 3 // 4))
    return bool(np.count_nonzero(gray & near) >= 0.9 * np.count_nonzero(gray))


def _is_noisy_ground(patch: Patch, counts: Array) -> bool:
    """Whether lines stand clear of a ground that is mere noise. A texture under a scale bar is smoother."""
    fewer, drawn_is_bright = _minority(counts, _MIDDLE)
    if 20 * counts[_GAP_START:_GAP_STOP].sum() > fewer:
        return False
    levels, rows = _levels(patch), slice(None, None, patch.pixels.size // _BAND + 1)
    ground, levels = _inside(patch, (levels >= _MIDDLE) != drawn_is_bright)[rows], levels[rows]
    pairs = ground[..., 1:] & ground[..., :-1]
    left, right = levels[..., :-1][pairs].astype(np.float32), levels[..., 1:][pairs]
    return bool(left.size and (left - right).var() >= left.var())  # Neighbors correlate by at most a half.


def _are_stray(patch: Patch, counts: Array, cut: int) -> bool:
    """Whether the rarer side is only hot or dead pixels: very few, or rare and mostly alone."""
    fewer, drawn_is_bright = _minority(counts, cut)
    if fewer < max(_FEWEST_DRAWN, patch.count ** (1 / patch.pixels.ndim) / 8):
        return True
    if fewer > patch.count / 200:
        return False
    drawn = _inside(patch, (_levels(patch) >= cut) == drawn_is_bright)
    # A lone pixel grows to 9 and a line's to at most 5; a lone voxel grows to 27 and a line's to at most 19.
    return bool(np.count_nonzero(grown(drawn)) > 8 * 3 ** (drawn.ndim - 2) * fewer)


def _minority(counts: Array, cut: int) -> tuple[int, bool]:
    """The pixels on the rarer side of the cut, and whether that is the bright one."""
    dark, bright = int(counts[:cut].sum()), int(counts[cut:].sum())
    return min(dark, bright), bright < dark


def _inside(patch: Patch, chosen: Mask) -> Mask:
    return chosen & patch.mask if patch.mask.size else chosen
