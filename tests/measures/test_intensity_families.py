import math

import numpy as np
import pytest
from pydantic import ValidationError

import rugosity
from rugosity.core.patch import Surroundings
from rugosity.core.undefined import Undefined
from rugosity.measures.intensity_histogram import IntensityHistogram
from rugosity.measures.intensity_volume import IntensityVolume
from rugosity.measures.local_intensity import LocalIntensity
from rugosity.numerics.patches import make_patch
from tests.texture import features
from tests.twins import texture as twin

RANDOM = np.random.default_rng(3)
CT = RANDOM.normal(-20, 60, (4, 9, 10)).round().clip(-200, 200).astype(np.int16)
PET = RANDOM.gamma(3, 1, CT.shape)
MASK = RANDOM.random(CT.shape) < 0.7


@pytest.mark.parametrize("image", [CT, PET], ids=["integers", "floats"])
@pytest.mark.parametrize("bins", [{"levels": 32}, {"levels": 300}, {"bin_width": 2.5}], ids=str)
def test_the_histogram_equals_the_definition(image, bins):
    gray, levels = twin.gray_levels(image, MASK, **bins)
    expected = twin.intensity_histogram(gray[MASK], levels)
    assert features(IntensityHistogram(**bins), image, MASK) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("pixels", "mode"), [([1, 1, 3, 3], 1), ([1, 1, 3, 3, 4], 3)])
def test_a_tied_mode_is_the_nearest_to_the_mean_and_then_the_lowest(pixels, mode):
    assert features(IntensityHistogram(bin_width=1), [pixels])["mode"] == mode


def test_the_documented_examples():
    found = features(IntensityHistogram(bin_width=10), [[10, 10, 20, 40]])
    assert (found["mean"], found["mode"], found["uniformity"]) == (2, 1, 0.375)
    found = features(IntensityVolume(), [range(11)])
    assert (found["volume_at_10"], found["intensity_at_10"]) == (10 / 11, 10)
    spot = np.pad([[[70]]], 2)
    assert peaks(spot, spot >= 0, (5, 5, 5)) == {"local_peak": 10, "global_peak": 10}


@pytest.mark.parametrize(
    ("image", "parameters", "numbers", "intensities"),
    [
        (CT, {}, CT - CT[MASK].min(), range(CT[MASK].min(), CT[MASK].max() + 1)),
        (CT, {"low": -500, "high": 200}, CT + 500, range(-500, 201)),
        (CT, {"low": -200, "high": 200, "bin_width": 2.5}, (CT + 200) // 2.5, np.arange(-198.75, 200, 2.5)),
        (PET, {"low": 0, "bin_width": 0.25}, PET // 0.25, np.arange(0, PET[MASK].max(), 0.25) + 0.125),
        (PET, {}, twin.gray_levels(PET, MASK, 1000)[0] - 1, range(1, 1001)),
        (CT, {"bins": 7}, twin.gray_levels(CT, MASK, 7)[0] - 1, range(1, 8)),
    ],
)
def test_the_volume_histogram_equals_the_definition(image, parameters, numbers, intensities):
    expected = twin.intensity_volume(numbers[MASK], intensities)
    assert features(IntensityVolume(**parameters), image, MASK) == pytest.approx(expected, nan_ok=True)


def test_a_flat_region_has_no_volume_histogram_and_no_gradient():
    for value in (3, 0.5):
        assert np.isnan(list(features(IntensityVolume(), np.full((3, 3), value)).values())).all()
    assert math.isnan(features(IntensityHistogram(bin_width=1), np.ones((3, 3)))["maximum_gradient"])


def test_values_beyond_the_range_are_reported():
    patch = make_patch(CT)
    IntensityVolume(low=0).compute(patch, ())
    assert [code for code, _ in patch.warnings] == ["outside_bins"]
    with pytest.raises(Undefined, match="from low to high"):
        IntensityVolume(low=999).compute(patch, ())
    with pytest.raises(ValidationError, match="less than high"):
        IntensityVolume(low=1, high=1)


def peaks(image, mask, spacing, corner=(0, 0, 0)):
    box = tuple(slice(start, None) for start in corner)
    patch = make_patch(image[box], mask[box], spacing=spacing)
    patch.surroundings = Surroundings(image, np.isfinite(image), corner)
    return LocalIntensity().compute(patch, ())


@pytest.mark.parametrize("spacing", [(3.0, 0.98, 1.4), (2.0, 2.0, 2.0), (7.0, 7.0, 7.0)])
def test_peaks_equal_the_definition(spacing):
    image = np.random.default_rng(1).integers(0, 9, (6, 14, 15)).astype(float)
    mask = np.zeros(image.shape, bool)
    mask[1:4, 8:13, 3:9] = True
    image[0, 9], mask[2, 10] = np.nan, False
    assert peaks(image, mask, spacing, (1, 5, 2)) == pytest.approx(twin.local_intensity(image, mask, spacing))


@pytest.mark.parametrize("seed", range(12))
def test_peaks_at_the_borders_equal_the_definition(seed):
    random = np.random.default_rng(seed)
    shape, spacing = tuple(random.integers(1, 9, 3)), tuple(random.uniform(1.5, 7, 3).tolist())
    image = random.integers(-5, 1, shape) * (0.1 if seed % 2 else 1)
    mask = random.random(shape) < (0.4 if seed % 3 else 1)
    mask.flat[seed % mask.size] = True
    result = rugosity.score(image, "local_intensity", mask, axes="ZYX", dimensions=3, spacing=spacing)
    expected = twin.local_intensity(image, mask, spacing)
    found = {column.output: result.regions[0].features[key] for key, column in result.columns.items()}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("spacing", "cause"), [(None, "known spacing"), ((1, 0.01, 0.01), "Resample")])
def test_peaks_need_a_clinical_spacing(spacing, cause):
    with pytest.raises(Undefined, match=cause):
        peaks(PET, MASK, spacing)
