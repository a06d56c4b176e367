"""Bins that regions share, and hot pixels."""

from fractions import Fraction

import numpy as np
import pytest

import rugosity
from rugosity.core.errors import InvalidOptionsError
from rugosity.io.source import Source
from rugosity.measures._intensity.hot_pixels import usual_range
from rugosity.measures.glcm import Glcm
from rugosity.numerics.patches import coarse_grain, make_patch
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.region_patches import Cutter
from rugosity.operations.score.shared_bins import with_image_ranges
from rugosity.options.catalog import measure_class
from tests.data import disc

FAMILIES = ["glcm", "gldzm", "glrlm", "glszm", "ngldm", "ngtdm"]
IMAGE = np.random.default_rng(0).integers(200, 900, (24, 24))
IMAGE[:12] = IMAGE[:12] // 2 + 100
TILES = "grid:rows=2:columns=2"


def with_pixels(*values, image=IMAGE):
    image = image.copy()
    image[2, 2 : 2 + len(values)] = values
    return image


def rows(image, measure, mask=None, **options):
    return [list(row.features.values()) for row in rugosity.score(image, measure, mask, **options).regions]


def warnings(image, measure, **options):
    return [row.warnings for row in rugosity.score(image, measure, **options).regions]


def levels(values, scale=1, **bins):
    lattice = Glcm(**bins).gray_levels(coarse_grain(make_patch(values), scale)).lattice
    return lattice.box(lattice.line, 0)[0]


@pytest.mark.parametrize("first", [0, 30, -100, 1000, 70_000])
@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("start", ["0", "-37", "12", "-0.5", "0.1", "-3.3", "300"])
def test_a_value_on_a_fixed_edge_is_in_the_upper_bin(first, scale, start):
    values, low = first + np.arange(200), first + Fraction(start)
    image = np.kron(values[None], np.ones((scale, scale), int))
    for width in map(Fraction, ["0.3", "1", "2.5", "25"]):
        exact = np.array([max((value - low) // width, 0) + 1 for value in values.tolist()])
        assert np.array_equal(levels(image, scale, bin_width=float(width), bin_origin=float(low))[0], exact)
        ranged = levels(image, scale, levels=7, bin_range=(float(low), float(low + 7 * width)))
        assert np.array_equal(ranged[0], exact.clip(1, 7))


@pytest.mark.parametrize("gain", [1, 2.0**-300])
def test_fractional_values_have_fixed_bins_too(gain):
    values = np.random.default_rng(1).normal(size=(9, 9))
    expected = np.floor((values + 4) * 4) + 1
    assert np.array_equal(levels(values * gain, bin_width=gain / 4, bin_origin=-4 * gain), expected)
    assert np.array_equal(levels(values * gain, bin_range=(-4 * gain, 4 * gain)), expected)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_measures_the_fixed_levels(name):
    expected = rows((IMAGE - 100) // 50, f"{name}:bin_width=1:bin_origin=0")
    assert rows(IMAGE, f"{name}:bin_width=50:bin_origin=100") == expected
    assert rows(IMAGE, f"{name}:levels=16:bin_range=100,900") == expected
    assert rows(IMAGE, f"{name}:bin_width=50") != expected


@pytest.mark.parametrize("image", [IMAGE, IMAGE // 4, IMAGE - 500.25])
@pytest.mark.parametrize("width", [25, 2**-8])
def test_the_histogram_takes_fixed_bins(image, width):
    mask = disc(24, 24)
    for bins, numbers in (
        (f"bin_width={width}:bin_origin=60", ((image - 60) // width).clip(0)),
        ("bins=10:bin_range=60,310", ((image - 60) // 25).clip(0, 9)),
    ):
        measure = f"first_order:{bins}:outputs=entropy"
        assert rows(image, measure, mask) == [pytest.approx(rows(numbers, "first_order", mask)[0][:1])]
        np.testing.assert_allclose(
            rugosity.feature_map(image, measure, window=12, stride=12).values.reshape(-1, 1),
            rows(image, measure, regions=TILES),
            atol=1e-12,
        )


@pytest.mark.parametrize("name", ["first_order", *FAMILIES])
@pytest.mark.parametrize("divisor", [1, 7])
def test_image_is_the_frames_range(name, divisor):
    image = IMAGE / divisor
    for regions in (TILES, "box:x=0:y=0:width=9:height=9"):
        assert rows(image, f"{name}:bin_range=image", regions=regions) == rows(
            image, f"{name}:bin_range={image.min()},{image.max()}", regions=regions
        )
    assert rows(np.ones((4, 4)), f"{name}:bin_range=image") == rows(np.ones((4, 4)), name)


def test_image_follows_the_mask_the_steps_and_the_channel():
    labels = np.zeros(IMAGE.shape, np.uint8)
    labels[:6, :9], labels[6:12, 9:] = 1, 2
    fixed = f"glcm:bin_range={IMAGE[labels > 0].min()},{IMAGE[labels > 0].max()}"
    shared = "glcm:bin_range=image:outputs=contrast,joint_average"
    assert rows(IMAGE, "glcm:bin_range=image", labels, regions="labels") == rows(
        IMAGE, fixed, labels, regions="labels"
    )
    assert rows(IMAGE, shared, regions=TILES, preprocess="window:high=500") == rows(
        IMAGE.clip(0, 500), shared, regions=TILES
    )
    color = np.dstack([IMAGE // 4, IMAGE // 8, IMAGE // 16]).astype(np.uint8)
    found = rows(color, shared, regions=TILES, channel="each")
    assert [row[-2:] for row in found] == rows(IMAGE // 16, shared, regions=TILES)


def test_one_small_bright_object_is_no_hot_pixel_to_a_shared_scale():
    image, labels = np.tile(IMAGE, (3, 3)), np.ones((72, 72), np.uint8)
    image[:4, :4] += 9000
    labels[:4, :4] = 2
    result = rugosity.score(image, "glcm:bin_range=image", labels, regions="labels")
    assert "outside_bins" not in result.regions[1].warnings


@pytest.mark.parametrize("measure", ["glcm:outputs=joint_average", "glszm:outputs=gray_level_variance"])
@pytest.mark.parametrize("bins", ["bin_range=image", "bin_range=0,1000", "bin_width=25:bin_origin=-50"])
def test_a_maps_cells_are_regions_with_the_same_bins(measure, bins):
    cells = rugosity.feature_map(IMAGE, f"{measure}:{bins}", window=12, stride=12).values
    np.testing.assert_allclose(cells.reshape(-1, 1), rows(IMAGE, f"{measure}:{bins}", regions=TILES))


@pytest.mark.parametrize("hot", [(65535,), (-30000,), (4095, 9000, 65535), (-9000, 9000)])
@pytest.mark.parametrize("measure", ["glcm", "ngtdm:bin_width=25", "first_order:bins=16"])
def test_hot_pixels_are_named_in_their_own_region_only(hot, measure):
    image = with_pixels(*hot)
    assert warnings(image, measure, regions=TILES) == [["hot_pixels"], [], [], []]
    assert warnings(image, measure, preprocess="keep:low=0:high=1000") == [[]]


def test_ordinary_images_have_no_hot_pixels():
    random = np.random.default_rng(0)
    spot = np.zeros((64, 64))
    spot[3, 3] = 255
    for image in (random.normal(size=(64, 64)), random.exponential(size=(64, 64)), spot, disc(64, 64)):
        assert warnings(image, "glrlm") == [[]]


@pytest.mark.compiled
def test_a_dead_column_is_found_in_a_large_region():
    image, mask = np.tile(IMAGE, (20, 20)) + 0.5, disc(480, 480)
    image[:, 240] = -9000
    assert usual_range(make_patch(image, mask)) == (IMAGE.min() + 0.5, IMAGE.max() + 0.5)


def test_the_quick_tests_miss_no_hot_pixel():
    random = np.random.default_rng(0)
    for size in random.integers(9, 900, 60):
        values = random.integers(0, 2, size) * 40 + 5
        values[:4] = 5, 45, 5, 45
        values[-max(size // 100, min(size // 32, 9), 1) :] = 166
        for gain in (1, 100, -0.25):
            patch = make_patch(values[None] * gain)
            assert sorted(map(patch.value, usual_range(patch))) == sorted([5 * gain, 45 * gain])


@pytest.mark.parametrize("bins", ["bin_width=1", "bin_width=1:bin_origin=0", "bin_range=image"])
@pytest.mark.parametrize("steps", [[], ["sobel"], ["resize:width=24:filter=box", "dilate"]])
def test_a_hot_pixel_leaves_the_other_regions_alone(bins, steps):
    found, clean = (
        rows(image, f"glcm:{bins}", regions=TILES, preprocess=steps) for image in (with_pixels(65535), IMAGE)
    )
    assert found[1:] == clean[1:]
    assert (found[0][0] is None) == ("width" in bins)


@pytest.mark.parametrize(
    "measure",
    [
        "glcm:outputs=contrast",
        "glcm:bin_width=10:outputs=normalized_inverse_difference",
        "glrlm:bin_range=image",
        "first_order:bins=16",
        "dispersion_entropy",
    ],
)
@pytest.mark.parametrize("hot", [65535, -40000])
@pytest.mark.parametrize(("window", "stride"), [(8, 2), (7, 1)])
def test_a_hot_pixel_leaves_far_cells_alone(measure, hot, window, stride):
    image, near = with_pixels(hot, image=IMAGE[::-1]), 2 // stride + 1
    found = rugosity.feature_map(image, measure, window=window, stride=stride)
    clean = rugosity.feature_map(image, measure, image != hot, window=window, stride=stride).values
    np.testing.assert_array_equal(found.values[near:], clean[near:])
    np.testing.assert_array_equal(found.values[:, near:], clean[:, near:])
    assert {warning.code for warning in found.warnings} & {"hot_pixels", "outside_bins"}
    assert not (found.values[:near, :near] == clean[:near, :near]).all()


def test_the_cells_that_hold_a_hot_pixel_count_it():
    image, measure = with_pixels(9000), "glcm:bin_width=25:bin_origin=0:outputs=contrast"
    cells = rugosity.feature_map(image, measure, window=12, stride=12).values
    np.testing.assert_allclose(cells.reshape(-1, 1), rows(image, measure, regions=TILES))


def test_image_is_one_scale_for_all_frames():
    stack, options = np.stack([IMAGE, IMAGE * 2]), ScoreOptions(measures=["glcm:bin_range=image"])
    planes = options.open(Source(stack), None, rugosity.Limits())
    (call,) = with_image_ranges(planes.read(), Cutter(options.regions, (), options.plan, planes.shape)).calls
    assert call.measure.bin_range == (stack.min(), stack.max())


def test_a_map_with_too_many_levels_scores_each_window():
    image = IMAGE + 20_000 * (np.arange(24) >= 12)
    cells = rugosity.feature_map(image, "glcm:bin_width=1", output="contrast", window=12, stride=6).values
    assert np.isnan(cells).tolist() == [[False, True, False]] * 3


def test_values_beyond_fixed_bins_are_named():
    assert warnings(IMAGE, "glcm:bin_range=200,600", regions="grid:rows=2") == [[], ["outside_bins"]]
    assert warnings(IMAGE, "glcm:bin_width=9:bin_origin=300") == [["outside_bins"]]
    assert warnings(IMAGE, "glcm:bin_range=0,65535") == [["one_gray_level"]]


@pytest.mark.parametrize(
    "bins", ["bin_origin=0", "bin_range=5,5", "bin_range=9,1", "bin_range=7", "bin_range=image:bin_width=1"]
)
@pytest.mark.parametrize("name", ["first_order", "glcm"])
def test_senseless_bins_are_refused(name, bins):
    with pytest.raises(InvalidOptionsError, match="bin_"):
        rows(IMAGE, f"{name}:{bins}")


def test_a_range_is_text_or_a_pair():
    assert measure_class("glcm")(bin_range="-5, 9") == measure_class("glcm")(bin_range=[-5, 9])
