"""Lempel-Ziv complexity beside lzcomplexity, and the pairwise entropies beside EntropyHub."""

from collections.abc import Iterator
from functools import partial

import EntropyHub
import lzcomplexity
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.spatial import KDTree

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import texture


def comparisons() -> Iterator[Comparison]:
    image, small = texture(512), texture(128)
    ours, peer = partial(rugosity.score, image, ["lempel_ziv"]), partial(lempel_ziv, image)
    yield Comparison("lempel_ziv, 512²", ours, "NumPy, Pillow and lzcomplexity", peer, 2)

    # The peers' time grows with the square of the pixels, and at 512² would be from minutes to an hour.
    ours, peer = partial(rugosity.score, small, ["sample_entropy"]), partial(tree_sample_entropy, small)
    yield Comparison("sample_entropy, 128²", ours, "SciPy's k-d tree", peer, 2)
    peer = partial(EntropyHub.SampEn2D, small.astype(float), m=2)
    yield Comparison("sample_entropy, 128²", ours, "EntropyHub", peer, 5000, slow=True)
    ours = partial(rugosity.score, image, ["sample_entropy"])
    yield Comparison("sample_entropy, 512²", ours, "EntropyHub at 128²", peer, 80, slow=True)
    real = (tiny := texture(64)).astype(float)
    for name, peer, target in (
        ("espinosa_entropy", partial(EntropyHub.EspEn2D, real, m=3), 500),
        ("distribution_entropy", partial(EntropyHub.DistEn2D, real, m=2), 200),
        ("fuzzy_entropy", partial(EntropyHub.FuzzEn2D, real / real.std(), m=2, r=(0.2, 2)), 60),
    ):
        yield Comparison(f"{name}, 64²", partial(rugosity.score, tiny, [name]), "EntropyHub", peer, target)


def tree_sample_entropy(image: np.ndarray) -> float:
    windows, matches = sliding_window_view(image, (3, 3)), []
    for side in (2, 3):
        tree = KDTree(windows[..., :side, :side].reshape(-1, side * side))
        matches.append(tree.count_neighbors(tree, 0.2 * image.std(), np.inf) - tree.n)
    return np.log(matches[0] / matches[1])


def lempel_ziv(image: np.ndarray) -> int:
    return lzcomplexity.factorization(_symbols(image).tobytes())[0]


def _symbols(image: np.ndarray) -> np.ndarray:
    binary = Image.fromarray((image >= image.mean()).astype(np.float32))
    bits = (np.asarray(binary.resize((128, 128), Image.Resampling.BICUBIC)) >= 0.5).view(np.uint8)
    return (8 * bits[:-1, :-1] + 4 * bits[1:, :-1] + 2 * bits[:-1, 1:] + bits[1:, 1:]).reshape(-1)
