import numpy as np
import pytest
from pydantic import ValidationError

from rugosity.core.undefined import Undefined
from rugosity.measures.glcm import Glcm
from rugosity.measures.glszm import Glszm
from rugosity.numerics.patches import coarse_grain, make_patch
from tests.texture import CASES
from tests.twins import texture as twin


def assert_exact(image, mask=None, scale=1, **bins):
    patch = coarse_grain(make_patch(image, mask, crop=False), scale, crop=False)
    if not patch.count:
        return
    gray = Glcm(**bins).gray_levels(patch)
    expected, total = twin.gray_levels(
        image, np.ones(image.shape, bool) if mask is None else mask, **bins, scale=scale
    )
    assert gray.lattice.parts[0]["levels"] == total
    assert np.array_equal(gray.lattice.box(gray.lattice.line, 0)[0], expected)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("levels", [7, 32, 4096])
def test_equal_bins_are_those_of_scale_one(case, scale, levels):
    assert_exact(*CASES[case], scale, levels=levels)


@pytest.mark.parametrize("bin_width", [0.1, 0.3, 1, 1.1, 2.5, 25, 3.14159265358979])
@pytest.mark.parametrize("scale", [1, 2])
def test_a_value_on_an_edge_is_in_the_upper_bin(bin_width, scale):
    assert_exact(np.arange(-100, 140).reshape(2, -1).repeat(2, axis=0), None, scale, bin_width=bin_width)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("span", "levels"), [(65535, 32), (65521, 32), (65535, 33), (60000, 30), (512, 4096), (2097, 1000)]
)
def test_single_precision_is_exact_up_to_its_limit(span, levels):
    values = np.arange(span + 1)[None]
    gray = Glcm(levels=levels).gray_levels(make_patch(values))
    assert np.array_equal(
        gray.lattice.box(gray.lattice.line, 0)[0], np.minimum(values * levels // span + 1, levels)
    )


def test_families_share_the_levels():
    patch = make_patch(np.eye(4))
    assert Glcm().gray_levels(patch).lattice is Glszm().gray_levels(patch).lattice


@pytest.mark.parametrize(("contrast", "codes"), [(0.9, ["one_gray_level"]), (0, []), (25.5, [])])
def test_warns_when_the_bins_hide_all_contrast(contrast, codes):
    patch = make_patch(np.eye(4) * contrast)
    Glcm(bin_width=25).gray_levels(patch)
    assert [code for code, _ in patch.warnings] == codes


@pytest.mark.parametrize("bin_width", [1, 5e-324])
def test_has_no_value_with_more_levels_than_a_matrix_should_hold(bin_width):
    with pytest.raises(Undefined, match="larger bin_width"):
        Glcm(bin_width=bin_width).gray_levels(make_patch(np.array([[0, 65535]])))


def test_takes_one_kind_of_bins():
    with pytest.raises(ValidationError, match="not both"):
        Glcm(levels=8, bin_width=1)
    assert Glcm(**Glcm(bin_width=1).model_dump()).bin_width == 1


@pytest.mark.compiled
def test_every_byte_gets_its_exact_level():
    for span in range(1, 256):
        above = np.arange(span + 1)
        patch = make_patch((255 - span + above).astype(np.uint8)[None])
        for levels in range(2, span + 2):
            expected = np.minimum(above * levels // span, levels - 1) + 1
            lattice = Glcm(levels=levels).gray_levels(patch).lattice
            assert np.array_equal(lattice.box(lattice.line, 0)[0, 0], expected)
