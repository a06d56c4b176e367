"""The fractal and Markov measures beside their peers, or else beside tuned NumPy."""

from collections.abc import Iterator
from functools import partial

import antropy
import cv2
import numpy as np

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import lesion, texture
from rugosity.measures._markov.offsets import CAUSAL_OFFSETS


def landscapes(pixels: np.ndarray) -> list[float]:
    return [antropy.higuchi_fd(pixels.sum(axis).astype(float), 8) for axis in (1, 0)]


def contour(shape: np.ndarray) -> list[float]:
    outlines, _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = max(outlines, key=len)[:, 0]
    series = np.hypot(*(points - points.mean(axis=0)).T)
    sliding = [antropy.higuchi_fd(series[start : start + 100], 4) for start in range(len(series) - 99)]
    return [antropy.higuchi_fd(series, 4), np.mean(sliding), np.std(sliding)]


def autocorrelation(pixels: np.ndarray) -> list[float]:
    """Zeros between the rows make each lag one BLAS dot product."""
    height, width = pixels.shape
    padded = np.zeros((height, width + 2))
    np.subtract(pixels, pixels.mean(), out=padded[:, :width])
    flat = padded.reshape(-1)
    variance = flat @ flat / pixels.size
    lags = [(-dy * (width + 2) - dx, (height + dy) * (width - abs(dx))) for dy, dx in CAUSAL_OFFSETS]
    return [flat[lag:] @ flat[:-lag] / pairs / variance for lag, pairs in lags]


def normal_equations(pixels: np.ndarray) -> list[float]:
    height, width = pixels.shape
    centered = pixels - pixels.mean()
    shifted = [
        centered[2 + dy : height + dy, 2 + dx : width - 2 + dx] for dy, dx in ((0, 0), *CAUSAL_OFFSETS)
    ]
    terms = np.stack(shifted).reshape(len(shifted), -1)
    products = terms @ terms.T
    weights = np.linalg.solve(products[1:, 1:], products[0, 1:])
    return [*weights, (products[0, 0] - weights @ products[0, 1:]) / terms.shape[1]]


def _halved(combine: np.ufunc, boxes: np.ndarray) -> np.ndarray:
    rows = combine(boxes[::2], boxes[1::2])
    return combine(rows[:, ::2], rows[:, 1::2])


def box_dimension(pixels: np.ndarray) -> list[float]:
    """For a square whose side is a power of two, as is the next."""
    low, high, counts = pixels, pixels, []
    while len(low) > 2:
        low, high = _halved(np.minimum, low), _halved(np.maximum, high)
        top, bottom = ((extreme * np.uint32(len(low))) >> 8 for extreme in (high, low))
        counts.append((top - bottom).sum() + low.size)
    return [-np.polyfit(np.arange(len(counts)), np.log2(counts), 1)[0]]


def multifractal(pixels: np.ndarray) -> list[float]:
    shares, rows = pixels / pixels.sum(), []
    while len(shares) > 2:
        shares = _halved(np.add, shares)
        p = shares[shares > 0]
        logs, square = np.log2(p), p * p
        fifth = square * square * p
        inverse = 1 / fifth
        sums = {-5: inverse.sum(), -2: (1 / square).sum(), 0: p.size, 2: square.sum(), 5: fifth.sum()}
        row = [np.log2(total) / (q - 1) for q, total in sums.items()]
        rows.append([*row[:3], p @ logs, *row[3:], inverse @ logs / sums[-5] - fifth @ logs / sums[5]])
    return list(np.polyfit(np.arange(len(rows)), rows, 1)[0])


def lacunarity(pixels: np.ndarray) -> list[float]:
    """Each size's box sums come from those of half the size."""
    masses, values = pixels.astype(np.int32), []
    for half in (1, 2, 4, 8, 16):
        masses = masses[half:] + masses[:-half]
        masses = masses[:, half:] + masses[:, :-half]
        flat = masses.reshape(-1).astype(float)
        values.append(flat @ flat * flat.size / flat.sum() ** 2)
    return values


def comparisons() -> Iterator[Comparison]:
    pixels = texture(512)
    for measure, image, peer_name, peer in (
        ("higuchi_landscape", pixels, "NumPy sums and antropy", landscapes),
        ("higuchi_contour", lesion(512).view(np.uint8), "OpenCV and antropy", contour),
        ("autocorrelation", pixels, "NumPy dot products", autocorrelation),
        ("gmrf", pixels, "NumPy normal equations", normal_equations),
        ("box_dimension", pixels, "NumPy pyramid", box_dimension),
        ("lacunarity", pixels, "NumPy box sums", lacunarity),
        ("multifractal", pixels, "NumPy pyramid", multifractal),
    ):
        ours = partial(rugosity.score, image, [measure])
        yield Comparison(
            f"{measure}, 512²", ours, peer_name, partial(peer, image), 5 if measure == "gmrf" else 2
        )
