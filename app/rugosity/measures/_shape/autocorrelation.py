"""Moran's I and Geary's C over all pairs of pixels, weighted by one over their distance.

A sum over pairs is a convolution with the weights, and by Parseval's theorem a sum over frequencies. For a
region as small as a cell, visiting the pairs is several times as fast.
"""

import math
from functools import reduce

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.numerics.jit import kernel

_FREQUENCIES_AT_ONCE = 1 << 14
_MOST_VISITED = 3000  # Pixels in the box.


def morans_i_and_gearys_c(
    stored: Floats, mask: Mask, spacing: tuple[float, ...]
) -> tuple[float, float] | None:
    """None if the inside numbers are all equal. `stored` is overwritten."""
    count, squares = _standardize(stored.reshape(-1), mask.reshape(-1))
    if not squares:
        return None
    if mask.size > _MOST_VISITED:
        pairs, products, spreads = _by_frequencies(stored, mask, np.array(spacing))
    else:
        # A plane's rows stand for the slices.
        shape = len(mask), -1, mask.shape[-1]
        steps = spacing[0], spacing[-2], spacing[-1]
        pairs, products, spreads = _by_pairs(stored.reshape(shape), mask.reshape(shape), steps)
    scale = pairs * squares
    return count * products / scale, max(0.0, (count - 1) * (spreads - products) / scale)


@kernel(reorder=True)
def _standardize(values: Floats, mask: Mask) -> tuple[int, float]:
    """To deviations from the mean of at most 1, and 0 outside. Gives the count and their sum of squares."""
    first = 0
    while not mask[first]:
        first += 1
    level, count, reach, total = values[first], 0, 0.0, 0.0
    for i in range(values.size):
        values[i] = values[i] - level if mask[i] else 0.0
    for i in range(values.size):
        count, reach, total = count + mask[i], max(reach, abs(values[i])), total + values[i]
    if not reach:
        return count, 0.0
    mean, squares = total / count, 0.0
    for i in range(values.size):
        values[i] = (values[i] - mean) / (2 * reach) if mask[i] else 0.0
        squares += values[i] * values[i]
    return count, squares


@kernel(reorder=True)
def _by_pairs(
    deviations: Floats, mask: Mask, spacing: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Over each pair once, the weighted sums of 1, of the product, and of the mean of the squares.

    For one place in a slice, the weights are laid out as the voxels are, so each voxel's sums are flat loops.
    """
    depth, height, width = mask.shape
    by_offset, weights = np.empty((depth, height, 2 * width - 1)), np.empty(mask.size)
    for z in range(depth):
        for y in range(height):
            near = (z * spacing[0]) ** 2 + (y * spacing[1]) ** 2
            for x in range(2 * width - 1):
                square = near + ((x - width + 1) * spacing[2]) ** 2
                by_offset[z, y, x] = 1 / math.sqrt(square) if square else 0.0
    by_offset[0] *= 0.5  # A pair within one slice is met from both ends.
    values, inside = deviations.reshape(-1), mask.reshape(-1).astype(np.float64)
    pairs = products = spreads = 0.0
    for y in range(height):
        for x in range(width):
            for z in range(depth):
                for i in range(height):
                    source, start = by_offset[z, abs(i - y), width - 1 - x :], (z * height + i) * width
                    for j in range(width):
                        weights[np.uint64(start + j)] = source[j]
            for z in range(depth):
                if mask[z, y, x]:
                    others, counted = values[z * height * width :], inside[z * height * width :]
                    total = first = second = 0.0
                    for j in range(others.size):
                        weighted = weights[j] * others[j]
                        total += weights[j] * counted[j]
                        first, second = first + weighted, second + weighted * others[j]
                    own = deviations[z, y, x]
                    pairs, products = pairs + total, products + own * first
                    spreads += (own * own * total + second) / 2
    return pairs, products, spreads


def _by_frequencies(deviations: Floats, mask: Mask, spacing: Floats) -> tuple[float, float, float]:
    """The same sums, all times one factor."""
    from scipy import fft

    # With the longest axis first, the part of the padded transform that is held at once is smallest.
    order = np.argsort(mask.shape)[::-1]
    deviations, mask, spacing = deviations.transpose(order), mask.transpose(order), spacing[order]
    # The weights are even, so a period of twice the longest offset wraps no pair onto another weight.
    halves = [fft.next_fast_len(max(side - 1, 1), real=True) for side in mask.shape]
    offsets = ((np.arange(half + 1) * step) ** 2 for half, step in zip(halves, spacing, strict=True))
    distances = np.sqrt(reduce(np.add.outer, offsets))
    distances.flat[0] = np.inf
    weights = fft.dctn(1 / distances, 1, overwrite_x=True)
    weights[1:-1] *= 2  # For the frequencies that the real transform leaves out.
    spectra = [
        fft.rfft(each, 2 * halves[0], axis=0) for each in (mask.astype(np.float64), deviations, deviations**2)
    ]
    folds = [np.r_[: half + 1, half - 1 : 0 : -1] for half in halves[1:]]
    places = np.ravel_multi_index(np.ix_(*folds), weights.shape[1:]).reshape(-1).astype(np.uint32)
    sums, step = np.zeros(3), max(1, _FREQUENCIES_AT_ONCE // places.size)
    for first in range(0, len(weights), step):
        weight = weights[first : first + step]
        parts = np.zeros((3, len(weight), *map(len, folds)), np.complex128)
        for part, spectrum in zip(parts, spectra, strict=True):
            part[:, *map(slice, mask.shape[1:])] = spectrum[first : first + step]
        parts = fft.fftn(parts, axes=range(2, parts.ndim), overwrite_x=True)
        flat = parts.reshape(3, len(weight), -1).view(np.float64)
        _add_spectra(flat, frozen(weight.reshape(len(weight), -1)), places, sums)
    pairs, products, spreads = sums.tolist()
    return pairs, products, spreads


@kernel(reorder=True)
def _add_spectra(parts: Floats, weights: Floats, places: Array, sums: Floats) -> None:
    """Real and imaginary parts alternate. `places` says which weight of its row a frequency has."""
    for row in range(len(weights)):
        inside, first, second = parts[0, row], parts[1, row], parts[2, row]
        pairs = products = spreads = 0.0
        for index in range(places.size):
            weight, real, imaginary = weights[row, places[index]], 2 * index, 2 * index + 1
            pairs += weight * (inside[real] ** 2 + inside[imaginary] ** 2)
            products += weight * (first[real] ** 2 + first[imaginary] ** 2)
            spreads += weight * (inside[real] * second[real] + inside[imaginary] * second[imaginary])
        sums[0], sums[1], sums[2] = sums[0] + pairs, sums[1] + products, sums[2] + spreads


def warm_up() -> None:
    _by_frequencies(np.eye(2), np.ones((2, 2), np.bool_), np.ones(2))
