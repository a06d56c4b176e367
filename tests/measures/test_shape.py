import csv

import numpy as np
import pytest

import rugosity
from rugosity.core.undefined import Undefined
from rugosity.measures._shape import autocorrelation
from rugosity.measures.shape import Shape
from rugosity.numerics.patches import coarse_grain, make_patch
from tests.data import disc, shared
from tests.steps import phantom_files
from tests.twins import shape as twin

CONFIGURATIONS = {
    "A": ["keep:low=-500:high=400"],
    "B": ["resample:spacing=2:in_plane=true", "keep:low=-500:high=400"],
    "C": ["resample:spacing=2", "keep:low=-1000:high=400"],
    "D": ["resample:spacing=2", "keep:deviations=3"],
    "E": ["resample:spacing=2:filter=spline", "keep:low=-1000:high=400:deviations=3"],
}


def values(image, mask=None, spacing=None, outline=None, scale=1):
    patch = make_patch(image, mask, spacing=spacing)
    patch.outline = outline
    return Shape().compute(coarse_grain(patch, scale), list(Shape().outputs()))


@pytest.mark.compiled
@pytest.mark.parametrize("name", [None, *CONFIGURATIONS])
def test_ibsis_phantoms(name):
    image, mask = phantom_files("ct" if name else "digital")
    result = rugosity.score(image, "shape", mask, preprocess=CONFIGURATIONS.get(name, []))
    found = {result.columns[key].ibsi: value for key, value in result.regions[0].features.items()}
    data = f"config. {name}" if name else "dig. phantom"
    with shared("data/lab/ibsi1_manual/reference_values.csv").open(encoding="utf-8") as file:
        expected = {
            row["ibsi_id"]: pytest.approx(float(row["value"]), abs=float(row["tolerance"]))
            for row in csv.DictReader(file)
            if row["family"].startswith("Morph") and row["data"] == data and row["value"]
        }
    assert len(found) == 25 <= len(expected) + 1
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("shape", [(9, 14), (2, 8), (5, 8, 7), (2, 3, 12)])
@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize("most_visited", [0, 3000])
def test_equals_its_twin(shape, share, most_visited, monkeypatch):
    monkeypatch.setattr(autocorrelation, "_MOST_VISITED", most_visited)
    monkeypatch.setattr(autocorrelation, "_FREQUENCIES_AT_ONCE", 500)
    random = np.random.default_rng(0)
    image, spacing = random.integers(-200, 900, shape), (2.5, 0.7, 1.1)[-len(shape) :]
    outline = random.random(shape) < share
    mask = outline & (image > 0)
    mask[..., 0] = False
    found, expected = values(image, mask, spacing, outline), twin.features(image, mask, outline, spacing)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_a_noisy_masks_mesh_is_closed():
    """An open one would enclose a volume that depends on where it lies."""
    mask = np.random.default_rng(0).random((14, 14, 14)) < 0.5
    outline = np.pad(mask, (30, 0))
    assert values(mask, mask, outline=outline)["volume"] == pytest.approx(values(mask, mask)["volume"])


def test_the_example_and_an_ellipse():
    square = values(np.ones((10, 10)))
    assert (square["area"], square["perimeter"]) == pytest.approx((99.5, 36 + 2 * 2**0.5))
    ellipse = values(np.ones((60, 120)), disc(60, 120), (0.5, 0.5))
    names = ["area", "major_axis_length", "elongation", "ellipsoid_density", "maximum_diameter"]
    assert [ellipse[name] for name in names] == pytest.approx([np.pi * 15 * 30, 60, 0.5, 1, 60], rel=0.01)
    assert ellipse["perimeter"] / ellipse["ellipsoid_surface_ratio"] == pytest.approx(145.33, rel=0.01)


def test_a_coarser_scale_keeps_the_units_and_the_outline():
    image, outline = np.arange(64).reshape(8, 8), np.ones((8, 8), bool)
    assert values(image, image > 20, outline=outline, scale=2)["pixel_area"] == 64
    assert values(image, spacing=(0.5, 0.5), scale=2)["pixel_area"] == 16


def test_what_has_no_value_says_why():
    def codes(image):
        return {name: value.code for name, value in values(image).items() if isinstance(value, Undefined)}

    assert codes(np.zeros((1, 1, 1))) == {
        **dict.fromkeys(["area", "pixel_area", "perimeter", "perimeter_to_area_ratio"], "not_applicable"),
        **dict.fromkeys(["elongation", "flatness"], "too_small"),
        **dict.fromkeys(
            ["ellipsoid_density", "ellipsoid_surface_ratio", "center_of_mass_shift"], "degenerate"
        ),
        **dict.fromkeys(["morans_i", "gearys_c"], "flat"),
    }
    assert values(np.arange(12).reshape(1, 3, 4))["flatness"] == 0


def test_a_request_is_in_millimeters_after_its_steps_or_says_that_it_is_not():
    image, measure = np.ones((8, 12)), "shape:outputs=pixel_area"
    for steps in ([], ["resample:spacing=0.25"]):
        result = rugosity.score(image, measure, spacing=0.5, preprocess=steps)
        assert (list(result.regions[0].features.values()), result.warnings) == ([24], [])
    assert [notice.code for notice in rugosity.score(image, measure).warnings] == ["no_spacing"]
