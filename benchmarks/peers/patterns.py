"""Pattern entropies and local binary patterns, beside vectorized NumPy, which beats the libraries."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from statistics import NormalDist

import numpy as np

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import texture


def _corners(array: np.ndarray) -> tuple[np.ndarray, ...]:
    return array[:-1, :-1], array[:-1, 1:], array[1:, :-1], array[1:, 1:]


def _entropy(codes: np.ndarray) -> float:
    counts = np.bincount(codes.ravel())
    shares = counts[counts > 0] / codes.size
    return float(-(shares * np.log(shares)).sum())


def numpy_increment_entropy(image: np.ndarray, resolution: int = 4) -> float:
    """Array arithmetic on four shifted views. It takes no care over exact ties."""
    corners = _corners(np.diff(image.astype(np.float64), axis=0))
    mean = sum(corners) / 4
    std = np.sqrt(sum((corner - mean) ** 2 for corner in corners) / 3)
    factor = np.divide(resolution, std, out=np.zeros_like(std), where=std > 0)
    codes = np.zeros(std.shape, np.int32)
    for corner in corners:
        codes *= 2 * resolution + 1
        codes += np.clip(corner * factor, -resolution, resolution).astype(np.int32) + resolution
    return _entropy(codes)


def numpy_dispersion_entropy(image: np.ndarray, classes: int = 3) -> float:
    """Classes by comparison with the normal quantiles, and words in single bytes."""
    mean, std = image.mean(), image.std()
    symbols = np.zeros(image.shape, np.uint8)
    for rank in range(1, classes):
        symbols += image >= mean + std * NormalDist().inv_cdf(rank / classes)
    a, b, c, d = _corners(symbols)
    return _entropy(((a * classes + b) * classes + c) * classes + d)


def numpy_permutation_entropy(image: np.ndarray) -> float:
    """Six comparisons name a window's order, in one byte. It is hundreds of times as fast as ordpy."""
    codes = np.zeros(np.subtract(image.shape, 1), np.uint8)
    for first, later in combinations(_corners(image), 2):
        codes += codes
        codes += later < first
    return _entropy(codes) / np.log(24)


def numpy_lbp(image: np.ndarray) -> np.ndarray:
    """Several times as fast as scikit-image. In single precision, it may read a tied diagonal otherwise."""
    height, width = image.shape
    values, near = image.astype(np.float32), np.float32(0.70711)
    middle, codes = values[1:-1, 1:-1], np.zeros((height - 2, width - 2), np.uint8)

    def at(plane: np.ndarray, dy: int, dx: int) -> np.ndarray:
        return plane[1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx]

    for dy, dx in ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)):
        codes += codes
        if dy and dx:
            sides = at(values, dy, 0) + at(values, 0, dx) - middle - middle
            codes += sides * (1 - near) >= (middle - at(values, dy, dx)) * near
        else:
            codes += at(image, dy, dx) >= at(image, 0, 0)
    patterns = np.arange(256)
    changes = np.bitwise_count((patterns ^ patterns >> 1) & 127)
    kinds = np.where(changes <= 2, np.bitwise_count(patterns), 9)
    return np.bincount(kinds, np.bincount(codes.ravel(), minlength=256)) / codes.size


def comparisons() -> Iterator[Comparison]:
    image = texture(512)
    for measure, peer in (
        ("increment_entropy", numpy_increment_entropy),
        ("dispersion_entropy", numpy_dispersion_entropy),
        ("permutation_entropy", numpy_permutation_entropy),
        ("lbp", numpy_lbp),
    ):
        ours = partial(rugosity.score, image, [measure])
        yield Comparison(f"{measure}, 512²", ours, "NumPy", partial(peer, image), 2)
