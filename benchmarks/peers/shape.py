"""`shape` beside the libraries that give its outputs."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from scipy import fft
from skimage.measure import regionprops_table

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import lesion, texture

OUTLINE = "shape:outputs=pixel_area,perimeter,major_axis_length,minor_axis_length,solidity,maximum_diameter"


def regionprops(labels: np.ndarray) -> dict[str, np.ndarray]:
    """Its perimeter and hull are those of other polygons than ours, and differ by a few percent."""
    names = "area", "perimeter", "axis_major_length", "axis_minor_length", "solidity", "feret_diameter_max"
    return regionprops_table(labels, properties=names)


def opencv(image: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """The costly outputs. The polygon runs through the outer pixels' centers, half a pixel within ours."""
    shape = mask.view(np.uint8)
    outline = max(cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    hull, moments = cv2.convexHull(outline), cv2.moments(shape, binaryImage=True)
    scatter = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(scatter) / (moments["m00"] - 1))
    return {
        "perimeter": cv2.arcLength(outline, closed=True),
        "solidity": cv2.contourArea(outline) / cv2.contourArea(hull),
        "maximum_diameter": np.linalg.norm(hull - hull[:, 0], axis=2).max(),
        "major_axis_length": major,
        "minor_axis_length": minor,
        **_spatial_autocorrelation(image, mask),
    }


def _spatial_autocorrelation(image: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """Two convolutions with the weights give every sum over pairs."""
    deviations, count = (image - image[mask].mean()) * mask, mask.sum()
    padded = [2 * side for side in mask.shape]
    distances = np.hypot(*np.ix_(*(np.arange(side + 1.0) for side in mask.shape)))
    distances[0, 0] = np.inf
    weights = fft.dctn(1 / distances, 1)
    weights = np.vstack([weights, weights[-2:0:-1]])
    near, counted = (
        fft.irfft2(fft.rfft2(plane, padded) * weights)[: len(mask), : mask.shape[1]]
        for plane in (deviations, mask.astype(float))
    )
    products, squares = (deviations * near).sum(), deviations**2
    scale = counted[mask].sum() * squares.sum()
    spreads = (squares * counted).sum()
    return {"morans_i": count * products / scale, "gearys_c": (count - 1) * (spreads - products) / scale}


def comparisons() -> Iterator[Comparison]:
    image, mask = texture(512), lesion(512)
    ours = partial(rugosity.score, image, ["shape"], mask)
    yield Comparison("shape, 512²", ours, "OpenCV and SciPy's FFT", partial(opencv, image, mask), 2)
