"""`spatial_information`, `colorfulness`, `edge_density` and `feature_congestion`."""

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.ndimage import binary_erosion, gaussian_filter

import rugosity
from rugosity.measures._perception import congestion
from rugosity.measures._perception.canny import canny
from rugosity.numerics import threads
from tests.data import disc
from tests.twins import perception as twin

CUES = ["spatial_information", "colorfulness", "edge_density", "feature_congestion"]


def value(image, measure, mask=None):
    (found,) = rugosity.score(image, measure, mask).regions[0].features.values()
    return found


@pytest.fixture(scope="module")
def photo():
    return skimage.data.astronaut()[:280:12, 100:420:12]


def test_the_examples_on_paper():
    assert value([[0, 0, 0, 10]] * 3, "spatial_information") == 20
    assert value(np.full((2, 2, 3), (255, 0, 0), np.uint8), "colorfulness") == pytest.approx(85.53, abs=0.01)
    assert value(np.arange(16).reshape(4, 4), "colorfulness") == 0
    assert value([[0] * 5 + [255] * 5] * 4, "edge_density") == 0.1
    assert value(np.full((8, 8), 90), "feature_congestion") == pytest.approx(1.25, abs=0.02)


def test_spatial_information_equals_its_twin(photo):
    gray, mask = photo[..., 1], disc(*photo.shape[:2])
    magnitudes, inner = twin.sobel_magnitudes(gray), binary_erosion(mask, np.ones((3, 3)))[1:-1, 1:-1]
    assert value(gray, "spatial_information") == pytest.approx(magnitudes.std(), rel=1e-7)
    assert value(gray, "spatial_information:outputs=mean", mask) == pytest.approx(magnitudes[inner].mean())


def test_colorfulness_equals_its_twin(photo):
    mask = disc(*photo.shape[:2])
    assert value(photo, "colorfulness") == pytest.approx(twin.colorfulness(photo), rel=1e-12)
    assert value(photo, "colorfulness", mask) == pytest.approx(twin.colorfulness(photo[mask]), rel=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_edges_are_those_of_opencv(seed, monkeypatch):
    random = np.random.default_rng(seed)
    field = gaussian_filter(random.integers(0, 4, random.integers(1, 40, 2)) * 85.0, seed % 3 * 0.6)
    gray, (low, high) = field.astype(np.uint8), np.sort(random.uniform(0, 400, 2))
    expected = cv2.Canny(gray, low, high, L2gradient=True) > 0
    assert np.array_equal(canny(gray, low, high), expected)
    monkeypatch.setattr(threads, "_SECONDS_PER_THREAD", 1e-12)
    for parts in (2, 7):
        with threads.thread_limit(parts):
            assert np.array_equal(canny(gray, low, high), expected)


def test_thresholds_must_rise():
    with pytest.raises(rugosity.InputError, match="may not exceed"):
        value(np.eye(9), "edge_density:low=300")


def test_congestion_equals_its_twin(photo):
    assert congestion.congestion_maps(*np.moveaxis(photo, 2, 0)) == pytest.approx(
        twin.congestion_maps(photo), rel=2e-3
    )


@pytest.mark.compiled
@pytest.mark.parametrize(("name", "expected"), [("astronaut", 4.3899256), ("chelsea", 2.5157034)])
def test_congestion_is_that_of_visual_clutter(name, expected):
    """The values are from version 1.0.7."""
    assert value(getattr(skimage.data, name)(), "feature_congestion") == pytest.approx(expected, rel=1e-6)


@pytest.mark.compiled
def test_congestion_has_no_seams_between_tiles(monkeypatch):
    planes = np.moveaxis(np.hstack([skimage.data.astronaut()[:61]] * 2), 2, 0)
    entire = congestion.congestion_maps(*planes)
    monkeypatch.setattr(congestion, "_TILE", 300)
    assert np.allclose(congestion.congestion_maps(*planes), entire, rtol=1e-4)


@pytest.mark.compiled
@pytest.mark.parametrize("measure", CUES)
def test_deep_copies_score_as_the_picture(measure, photo):
    picture = photo if measure in ("colorfulness", "feature_congestion") else photo[..., 1]
    for copy in (picture.astype(np.uint16) * 257, picture / 255, picture / np.float32(255)):
        result = rugosity.score(copy, measure)
        assert result.regions[0].features[measure] == pytest.approx(value(picture, measure), rel=1e-5)
        assert not result.warnings


@pytest.mark.parametrize(
    ("top", "offset", "white"),
    [(1, 0, 1), (1000, 0, 1023), (4000, 0, 4095), (9000, 0, 65535), (500, -200, 500)],
)
def test_a_doubtful_scale_is_told_and_can_be_set(top, offset, white):
    step = np.array([[0, 0, 0, top]] * 3) + offset
    result = rugosity.score(step, "spatial_information")
    assert result.regions[0].features["spatial_information"] == pytest.approx(510 * top / white)
    assert [warning.code for warning in result.warnings] == ["gray_range_assumed"]
    told = rugosity.score(step, [{"name": "spatial_information", "params": {"gray_range": [-1000, 9200]}}])
    assert list(told.regions[0].features.values()) == pytest.approx([top / 20], rel=1e-4)
    assert value(step, "spatial_information:gray_range=region") == 510
    assert not told.warnings


def test_a_cell_of_spatial_information_is_its_window_alone(photo):
    gray = photo[..., 1]
    cells = rugosity.feature_map(gray, "spatial_information", window=7, stride=5).values
    assert cells[2, 3] == pytest.approx(twin.sobel_magnitudes(gray[10:17, 15:22]).std())


@pytest.mark.compiled
def test_a_mask_makes_no_edges():
    image, mask = np.where(disc(40, 40), 200, 0), disc(40, 40)
    for measure in CUES:
        assert value(image, measure, mask) == pytest.approx(value(np.full((40, 40), 200), measure), abs=1e-4)
