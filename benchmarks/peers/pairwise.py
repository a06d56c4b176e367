"""Lempel-Ziv complexity beside lzcomplexity, and the pairwise entropies beside EntropyHub."""

from collections.abc import Iterator
from functools import partial

import EntropyHub
import lzcomplexity
import numpy as np
import skimage.data
from PIL import Image

import rugosity
from benchmarks.images import FAMILIES, texture
from benchmarks.timing import Comparison
from rugosity.measures.lempel_ziv import count_phrases


def comparisons() -> Iterator[Comparison]:
    yield from _lempel_ziv()
    yield from _sample_entropy()
    small = texture(128)
    real = small.astype(float)
    for name, peer, target in (
        ("espinosa_entropy", partial(EntropyHub.EspEn2D, real, m=3), 500),
        ("distribution_entropy", partial(EntropyHub.DistEn2D, real, m=2), 200),
        ("fuzzy_entropy", partial(EntropyHub.FuzzEn2D, real / real.std(), m=2, r=(0.2, 2)), 60),
    ):
        ours = partial(rugosity.score, small, [name])
        yield Comparison(f"{name}, 128²", ours, "EntropyHub", peer, target, slow=True)


def _lempel_ziv() -> Iterator[Comparison]:
    symbols = _symbols(texture(512))
    peer = partial(lzcomplexity.factorization, symbols.tobytes())
    yield Comparison("LZ76 parse, 127² symbols", partial(count_phrases, symbols), "lzcomplexity", peer, 2)
    for size in (512, 2048):
        image = texture(size)
        yield Comparison(
            f"lempel_ziv, {size}²",
            partial(rugosity.score, image, ["lempel_ziv"]),
            "NumPy, Pillow and lzcomplexity",
            partial(lempel_ziv, image),
            2,
        )


def lempel_ziv(image: np.ndarray) -> int:
    return lzcomplexity.factorization(_symbols(image).tobytes())[0]


def _symbols(image: np.ndarray) -> np.ndarray:
    binary = Image.fromarray((image >= image.mean()).astype(np.float32))
    bits = (np.asarray(binary.resize((128, 128), Image.Resampling.BICUBIC)) >= 0.5).view(np.uint8)
    return (8 * bits[:-1, :-1] + 4 * bits[1:, :-1] + 2 * bits[:-1, 1:] + bits[1:, 1:]).reshape(-1)


def _sample_entropy() -> Iterator[Comparison]:
    def ours(image: np.ndarray) -> partial:
        return partial(rugosity.score, image, ["sample_entropy"])

    peer = partial(EntropyHub.SampEn2D, texture(128).astype(float), m=2)
    yield Comparison("sample_entropy, 128²", ours(texture(128)), "EntropyHub", peer, 5000, slow=True)
    textures = {f"texture {family}": texture(512, family=family) for family in range(FAMILIES)}
    for name, image in (textures | {"brick": skimage.data.brick()}).items():
        yield Comparison(
            f"sample_entropy, 512², {name}", ours(image), "EntropyHub at 128²", peer, 80, slow=True
        )
    peer = partial(EntropyHub.SampEn2D, texture(64).astype(float), m=2)
    for name, image in (("texture 0", texture(1024)), ("brick", np.tile(skimage.data.brick(), (2, 2)))):
        yield Comparison(
            f"sample_entropy, 1024², {name}", ours(image), "EntropyHub at 64²", peer, 1, 2, slow=True
        )
