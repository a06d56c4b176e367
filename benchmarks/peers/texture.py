"""First-order statistics and IBSI's texture families."""

import importlib.util
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops
from skimage.filters import rank

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import texture

LEVELS = 32
FAMILIES = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm")


def quantized(image: np.ndarray) -> np.ndarray:
    """Our default gray levels, from 0. scikit-image gets them ready; our time includes finding them."""
    above = image.astype(int) - image.min()
    return np.minimum(above * LEVELS // above.max(), LEVELS - 1).astype(np.uint8)


def opencv_first_order(image: np.ndarray) -> object:
    return cv2.calcHist([image], [0], None, [256], [0, 256]), cv2.meanStdDev(image)


def scikit_image_glcm(levels: np.ndarray) -> object:
    matrix = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, LEVELS, symmetric=True, normed=True)
    names = ("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation")
    return [graycoprops(matrix, name) for name in names]


def comparisons() -> Iterator[Comparison]:
    cv2.setNumThreads(1)
    image = texture(512)
    ours = partial(rugosity.score, image)
    peer = partial(opencv_first_order, image)
    # Both sides are near the time of one pass over the pixels.
    yield Comparison(
        "first_order, 512²",
        partial(ours, ["first_order"]),
        "OpenCV, mean, deviation and histogram",
        peer,
        0,
    )
    peer = partial(scikit_image_glcm, quantized(image))
    yield Comparison("glcm, 512²", partial(ours, ["glcm"]), "scikit-image, 6 of the 25 features", peer, 3)
    yield Comparison(
        "first_order entropy map, 9×9, 512²",
        partial(rugosity.feature_map, image, "first_order", output="entropy", window=9, stride=1),
        "scikit-image rank filter",
        partial(rank.entropy, image, np.ones((9, 9), bool)),
        20,
    )
    if importlib.util.find_spec("pictologics"):
        yield from _beside_pictologics(image)


def _beside_pictologics(image: np.ndarray) -> Iterator[Comparison]:
    """It takes volumes, and is several times as fast when the one slice is on the first axis."""
    from pictologics import Image
    from pictologics.features import intensity, texture
    from pictologics.preprocessing import discretise_image

    volume = image[None].astype(float)
    mask = np.ones(volume.shape, np.uint8)

    def levels() -> np.ndarray:
        return discretise_image(volume, "FBN", n_bins=LEVELS)

    peers = {
        name: lambda name=name: getattr(texture, f"calculate_{name}_features")(levels(), mask, LEVELS)
        for name in FAMILIES[1:]
    }
    peers["intensity_histogram"] = lambda: intensity.calculate_intensity_histogram_features(levels().ravel())
    peers["intensity_volume"] = partial(intensity.calculate_ivh_features, volume.ravel())
    for name, peer in peers.items():
        ours, target = partial(rugosity.score, image, [name]), 3 if name in FAMILIES else 2
        yield Comparison(f"{name}, 512²", ours, "pictologics", peer, target)
    # Only a volume has these features.
    ours = partial(
        rugosity.score, image[None], ["local_intensity"], axes="ZYX", dimensions=3, spacing=(1, 1, 1)
    )
    scans = (Image(each, (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)) for each in (volume, mask))
    peer = partial(intensity.calculate_local_intensity_features, *scans)
    yield Comparison("local_intensity, 512²×1", ours, "pictologics", peer, 2)
