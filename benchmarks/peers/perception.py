"""The measures of perceived complexity beside their peers, and the score beside decoding alone."""

import io
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle

import cv2
import numpy as np
import skimage.data
from PIL import Image

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import chosen


def photograph(width: int, height: int) -> np.ndarray:
    """A mosaic, as an enlarged picture would be too smooth, and so too quick to decode."""
    tiles = [np.asarray(Image.open(path).convert("RGB")) for path in chosen[:: len(chosen) // 12 + 1]]
    tiles = tiles or [skimage.data.astronaut()]
    side, turns = min(min(tile.shape[:2]) for tile in tiles), cycle(tiles)
    rows = [[next(turns)[:side, :side] for _ in range(0, width, side)] for _ in range(0, height, side)]
    return np.vstack([np.hstack(row) for row in rows])[:height, :width].copy()


def jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90)
    return file.getvalue()


def decode(file: bytes) -> object:
    return Image.open(io.BytesIO(file)).load()


def _sobel_magnitude(gray: np.ndarray) -> np.ndarray:
    across, down = cv2.spatialGradient(gray)
    return cv2.magnitude(across.astype(np.float32), down.astype(np.float32))[1:-1, 1:-1]


def spatial_information(gray: np.ndarray) -> float:
    return cv2.meanStdDev(_sobel_magnitude(gray))[1].item()


def jpeg_ratio(gray: np.ndarray) -> float:
    """With the file's header, which we leave out."""
    return cv2.imencode(".jpg", gray, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].size / gray.size


def edge_complexity(gray: np.ndarray) -> float:
    edges = cv2.convertScaleAbs(_sobel_magnitude(gray), alpha=0.25)
    file = cv2.imencode(".jpg", edges, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.norm(edges, cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)) * file.size / edges.size**1.5


def colorfulness(rgb: np.ndarray) -> float:
    opponents = cv2.transform(rgb.astype(np.float32), np.array([[1, -1, 0], [0.5, 0.5, -1]]))
    means, deviations = cv2.meanStdDev(opponents)
    return np.linalg.norm(deviations) + 0.3 * np.linalg.norm(means)


def edge_density(gray: np.ndarray) -> float:
    return cv2.countNonZero(cv2.Canny(gray, 100, 200, L2gradient=True)) / gray.size


def feature_congestion(rgb: np.ndarray) -> float:
    from visual_clutter import Vlc

    return Vlc(rgb).getClutter_FC()[0]


def comparisons() -> Iterator[Comparison]:
    for name, size, most in (("1", (1224, 816), 4), ("24", (6000, 4000), 1.3)):
        file = jpeg(photograph(*size))
        ours, job = partial(rugosity.score, file, ["visual_complexity"]), f"visual_complexity, {name} MP JPEG"
        yield Comparison(job, ours, "Pillow, decoding only", partial(decode, file), 1 / most)
    cv2.setNumThreads(1)
    rgb = photograph(512, 512)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for measure, image, peer, target in (
        ("spatial_information", gray, spatial_information, 2),
        ("colorfulness", rgb, colorfulness, 2),
        ("edge_density", gray, edge_density, 2),
        # Both sides spend their time in libjpeg-turbo.
        ("jpeg_ratio", gray, jpeg_ratio, 0),
        ("edge_complexity", gray, edge_complexity, 0),
    ):
        ours = partial(rugosity.score, image, [measure])
        yield Comparison(f"{measure}, 512²", ours, "OpenCV", partial(peer, image), target)
    # It pins versions of NumPy and Pillow that we cannot, so it is no dependency of the benchmarks.
    if find_spec("visual_clutter"):
        ours, peer = partial(rugosity.score, rgb, ["feature_congestion"]), partial(feature_congestion, rgb)
        yield Comparison("feature_congestion, 512²", ours, "visual-clutter", peer, 20, slow=True)
