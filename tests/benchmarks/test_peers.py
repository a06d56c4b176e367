"""The peers that were written for the benchmark compute what our measures do."""

import numpy as np
import pytest
import skimage.data

import rugosity
from benchmarks.images import lesion
from benchmarks.peers import geometry, pairwise, patterns, perception, shape

pytestmark = pytest.mark.compiled
GRAY = skimage.data.gravel()


@pytest.mark.parametrize(
    ("measure", "peer", "side", "tolerance"),
    [
        ("higuchi_landscape", geometry.landscapes, 128, 1e-6),
        ("autocorrelation", geometry.autocorrelation, 128, 1e-9),
        ("box_dimension", geometry.box_dimension, 128, 1e-9),
        ("lacunarity", geometry.lacunarity, 128, 1e-9),
        ("multifractal", geometry.multifractal, 128, 1e-9),
        ("increment_entropy", patterns.numpy_increment_entropy, 128, 1e-3),
        ("dispersion_entropy", patterns.numpy_dispersion_entropy, 128, 1e-9),
        ("permutation_entropy:outputs=value", patterns.numpy_permutation_entropy, 128, 1e-9),
        ("sample_entropy", pairwise.tree_sample_entropy, 64, 1e-9),
        ("spatial_information", perception.spatial_information, 128, 1e-6),
        ("edge_density", perception.edge_density, 128, 1e-9),
        ("jpeg_ratio", perception.jpeg_ratio, 512, 0.02),
        ("edge_complexity:outputs=value", perception.edge_complexity, 512, 0.02),
    ],
)
def test_a_peer_gives_our_numbers(measure, peer, side, tolerance):
    image = GRAY[:side, :side].copy()
    ours = list(rugosity.score(image, [measure]).regions[0].features.values())
    assert np.ravel(peer(image)) == pytest.approx(ours, rel=tolerance)


def test_the_local_binary_patterns_are_ours():
    _, *shares = rugosity.score(GRAY, "lbp").regions[0].features.values()
    assert patterns.numpy_lbp(GRAY) == pytest.approx(shares, abs=1e-3)


def test_the_shape_is_ours():
    mask = lesion(512)
    ours = rugosity.score(GRAY, "shape", mask).regions[0].features
    for name, value in shape.opencv(GRAY, mask).items():
        polygon = name in ("perimeter", "solidity", "maximum_diameter")
        assert value == pytest.approx(ours[f"shape__{name}"], rel=0.01 if polygon else 1e-9)
