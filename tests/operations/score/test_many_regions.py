"""Regions that are measured together, or on threads, get just what each gets alone."""

import numpy as np
import pytest
from scipy import ndimage

import rugosity
from rugosity.core.limits import memory_listener
from rugosity.numerics.patches import make_patch
from rugosity.numerics.small_patches import JoinedPatches, make_patches
from rugosity.numerics.statistics import statistics
from rugosity.numerics.tally import sort_codes
from rugosity.operations.score import estimate

FAMILIES = ["glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"]
VALUES = {
    "uint8": lambda noise: (noise * 255).astype(np.uint8),
    "dim and bright": lambda noise: (noise * np.geomspace(3, 60000, noise.shape[-1])).astype(np.uint16),
    "signed": lambda noise: (noise * 900 - np.linspace(0, 200, noise.shape[-1])).astype(np.int16),
    "wide": lambda noise: (noise * np.geomspace(9, 1e9, noise.shape[-1])).astype(np.int64),
    "float32": lambda noise: (noise - 0.2).astype(np.float32),
    "float64": lambda noise: noise + 1e6,
    "partly integer": lambda noise: np.where(np.arange(noise.shape[-1]) < 12, noise * 99 // 1, noise),
    "partly tiny": lambda noise: np.where(np.arange(noise.shape[-1]) < 12, noise * 1e-200, noise),
    "hot pixels": lambda noise: np.where(noise > 0.99, 60000, noise * 50).astype(np.uint16),
}


def cells(shape, seed=0):
    """Blobs of many sizes, with a lone pixel and a full box among them."""
    rng = np.random.default_rng(seed)
    labels, count = ndimage.label(ndimage.gaussian_filter(rng.normal(size=shape), 1.0) > 0.12)
    labels[..., :3, :4], labels.flat[-1] = count + 1, count + 2
    return rng.random(shape), labels


def together_and_alone(image, labels, measures, **options):
    together = rugosity.score(image, measures, labels, regions="labels", **options).regions
    alone = [
        rugosity.score(image, measures, labels, regions="labels", mask_labels=[int(row.id)], **options)
        for row in together
    ]
    assert len(together) > 4
    return together, [each.regions[0] for each in alone]


@pytest.mark.parametrize("kind", VALUES)
def test_a_joined_patch_is_the_one_made_alone(kind):
    noise, labels = cells((30, 40))
    image, boxes = VALUES[kind](noise), ndimage.find_objects(labels)
    regions = [image[box] for box in boxes] + [image[:9, :9]] * 3
    masks = [labels[box] == label for label, box in enumerate(boxes, 1)]
    masks += [None, np.zeros((9, 9), bool), np.pad(np.ones((8, 9), bool), ((1, 0), (0, 0)))]
    for patch, region, mask in zip(
        make_patches(regions, masks, lambda _, each: each), regions, masks, strict=True
    ):
        expected = make_patch(region, mask)
        for name in ("count", "integer", "offset", "gain", "origin", "masked"):
            assert getattr(patch, name) == getattr(expected, name)
        for name in ("pixels", "mask"):
            np.testing.assert_array_equal(getattr(patch, name), getattr(expected, name), strict=True)
            assert not getattr(patch, name).flags.writeable
        assert not patch.count or statistics(patch) == statistics(expected)


def test_ordinary_cells_are_joined_and_no_patch_is_built():
    patches = make_patches([np.eye(3) * 7] * 5, [np.eye(3) > 0] * 5, lambda _, each: each)
    assert isinstance(patches, JoinedPatches)
    assert (patches.counts, patches.built) == ([3] * 5, {})


@pytest.mark.compiled
@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("bins", ["", ":bin_range=10,200", ":bin_width=8", ":levels=900", ":scales=1,2"])
def test_cells_measured_together_equal_each_alone(kind, bins):
    noise, labels = cells((40, 50))
    measures = [*(name + bins for name in FAMILIES), "first_order", "intensity_histogram"]
    together, alone = together_and_alone(VALUES[kind](noise), labels, measures)
    assert together == alone


@pytest.mark.parametrize("aggregation", ["3d", "2.5d", "2d"])
def test_cells_of_a_volume_too(aggregation):
    noise, labels = cells((4, 14, 16))
    measures = [f"{name}:aggregation={aggregation}" for name in FAMILIES]
    together, alone = together_and_alone(VALUES["uint8"](noise), labels, measures, axes="ZYX", dimensions=3)
    assert together == alone


@pytest.mark.parametrize("size", [0, 1, 48, 49, 700])
@pytest.mark.parametrize("bits", [1, 8, 17, 24, 50])
def test_codes_are_sorted(size, bits):
    codes = np.random.default_rng(size).integers(0, 2**bits, size)
    expected = sorted(codes)
    sort_codes(codes)
    assert codes.tolist() == expected


@pytest.mark.compiled
def test_threads_change_no_value_and_no_warning(monkeypatch):
    image = np.random.default_rng(0).integers(0, 50, (700, 700)).astype(np.uint16)
    image[3, 3] = 60000
    measures = [f"{name}:scales=1,2,3" for name in (*FAMILIES, "increment_entropy", "first_order")]
    results, announced = [], []
    for cores in (1, 4):
        monkeypatch.setattr(estimate, "usable_cores", lambda cores=cores: cores)
        heard = []
        token = memory_listener.set(heard.append)
        results.append(rugosity.score(image, measures))
        memory_listener.reset(token)
        announced.append(max(heard))
    assert results[0] == results[1]
    assert len(results[0].warnings) >= len(FAMILIES)
    assert announced[1] > 2 * announced[0]  # The image itself is held once.
