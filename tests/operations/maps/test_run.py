import io
import json
import re

import numpy as np
import PIL.Image
import pytest
import tifffile
from pydantic import ValidationError

import rugosity
from rugosity import synthetic
from rugosity.core.errors import InvalidOptionsError, TooCostlyError, TooManyCellsError
from rugosity.core.limits import Limits
from rugosity.numerics import forks, threads
from rugosity.numerics.threads import thread_limit
from rugosity.operations.maps import bands
from rugosity.operations.maps import cells as map_cells
from rugosity.operations.maps.options import FeatureMap, MapOptions
from rugosity.operations.maps.run import MAPS
from rugosity.options.catalog import measure_class, measure_names
from tests.data import disc

LIMITS = Limits()
PIXELS = synthetic.texture((23, 31))
MASK = np.pad(disc(22, 17), ((1, 0), (14, 0)))
MASK[9, 20] = False
# Their cells read around the window. Their own tests check their maps.
SEE_AROUND = ("edge_density", "feature_congestion", "visual_complexity")


def mapped(pixels=PIXELS, mask=None, limits=LIMITS, **options):
    return rugosity.Engine(limits).run(MAPS, MapOptions(**options), image=pixels, mask=mask)


def filed(format, pixels=PIXELS, mask=None, limits=LIMITS, **options):
    return rugosity.Engine(limits).run(MAPS, MapOptions(**options), format, image=pixels, mask=mask)


def scored_alone(result, pixels, mask):
    boxes = [{"kind": "box", **result.box(*cell).model_dump()} for cell in np.ndindex(result.values.shape)]
    selection = {**result.options["measure"], "outputs": [result.options["output"]]}
    regions = rugosity.score(pixels, [selection], mask, regions=boxes).regions
    return np.array([region.features[result.feature] for region in regions], float).reshape(
        result.values.shape
    )


@pytest.mark.compiled
@pytest.mark.parametrize("mask", [None, MASK], ids=["whole", "masked"])
@pytest.mark.parametrize("name", [name for name in measure_names() if name not in SEE_AROUND])
def test_each_cell_is_its_window_scored_alone(name, mask):
    outputs = list(measure_class(name)().outputs())
    for output in {outputs[0], outputs[-1]}:
        options = {"measure": name, "output": output, "window": 12, "stride": 9}
        pixels, inside = PIXELS, mask
        if mapped(pixels, inside, **options).sliding_note:
            # Every window of a tiling holds what the whole image does, so their bins and classes agree.
            pixels = np.tile(PIXELS[:12, :12], (2, 3))
            inside = None if mask is None else np.tile(mask[:12, 12:24], (2, 3))
            options["stride"] = 12
        result = mapped(pixels, inside, **options)
        np.testing.assert_allclose(result.values, scored_alone(result, pixels, inside), rtol=1e-9, atol=1e-9)


@pytest.mark.compiled
@pytest.mark.parametrize("name", measure_names())
def test_a_flat_or_tiny_image_gives_cells_like_its_scores(name):
    for shape, window in (((1, 1), 1), ((2, 5), 2), ((9, 10), 8)):
        pixels = np.full(shape, 7.5)
        result = mapped(pixels, measure=name, window=window, stride=1)
        np.testing.assert_allclose(result.values, scored_alone(result, pixels, None), atol=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64"])
@pytest.mark.parametrize("measure", ["first_order", "increment_entropy", "permutation_entropy"])
def test_sliding_counts_equal_windows_scored_alone_at_every_position(measure, dtype):
    pixels = PIXELS if dtype == "uint8" else (PIXELS.astype(dtype) - 128) * 200
    result = mapped(pixels[:12], MASK[:12], measure=measure, window=6, stride=1)
    assert np.isnan(result.values[:, 0]).all()
    np.testing.assert_allclose(result.values, scored_alone(result, pixels[:12], MASK[:12]), atol=1e-9)


@pytest.mark.parametrize("measure", ["dispersion_entropy:scales=2", "gmrf:color=true"])
def test_scales_and_color_apply_within_each_window(measure):
    pixels = np.dstack([synthetic.texture((23, 31), seed) for seed in range(3)])
    result = mapped(pixels, measure=measure, window=16, stride=7)
    assert not result.sliding_note
    assert np.isfinite(result.values).all()
    np.testing.assert_array_equal(result.values, scored_alone(result, pixels, None))


@pytest.mark.parametrize("can_fork", [False, True] if forks.CAN_FORK else [False])
def test_threads_and_forks_change_no_value_and_lose_no_warning(monkeypatch, can_fork):
    pixels = PIXELS.astype(np.uint16)
    pixels[-1, -1] = 60_000
    options = {"measure": "glszm", "window": 8, "stride": 1}
    alone = mapped(pixels, **options)
    assert [warning.code for warning in alone.warnings] == ["hot_pixels"]
    monkeypatch.setattr(forks, "CAN_FORK", can_fork)
    monkeypatch.setattr(map_cells, "_SECONDS_WORTH_THREADS", 0)
    monkeypatch.setattr(map_cells, "_SECONDS_PER_WINDOW", 0.001)
    with thread_limit(3):
        assert mapped(pixels, **options) == alone


SLIDING = [
    *(name for name in measure_names() if measure_class(name)().slide_cost(9, 9, "contrast", 3, 1)),
    *(f"first_order:outputs={output}" for output in ("entropy", "mean", "std")),
    "increment_entropy:std_of=image",
    "increment_entropy:std_of=increments",
    "permutation_entropy:outputs=complexity",
    "glcm:bin_width=9:outputs=normalized_inverse_difference",
]


@pytest.mark.compiled
@pytest.mark.parametrize("measure", SLIDING)
def test_bands_change_nothing(monkeypatch, measure):
    """Contrast grows down the image, so a band that took its own bins or gray range would show."""
    ramp = np.linspace(0.1, 1, 150)[:, None, None]
    pixels = np.dstack([synthetic.texture((150, 30), seed) for seed in range(3)]) * ramp
    ragged = np.pad(disc(80, 30), ((50, 20), (0, 0)))
    ragged[90:120] = True
    hot = (pixels[..., 0] * 3).astype(np.uint16)
    hot[100, 9] = 60_000
    cases = [(pixels, None, 1), (pixels.astype(np.uint8), ragged, 3), (hot, ragged, 7)]
    entire = [mapped(*case, measure=measure, window=5, stride=stride) for *case, stride in cases]
    monkeypatch.setattr(bands, "_BAND_PIXELS", 1)
    monkeypatch.setattr(bands, "_BAND_WINDOWS", 1)
    monkeypatch.setattr(threads, "_SECONDS_PER_THREAD", 1e-9)
    for (*case, stride), expected in zip(cases, entire, strict=True):
        with thread_limit(3):
            found = mapped(*case, measure=measure, window=5, stride=stride)
        assert found.warnings == expected.warnings
        np.testing.assert_allclose(found.values, expected.values, rtol=1e-11, atol=1e-12)


@pytest.mark.compiled
@pytest.mark.parametrize(("measure", "window"), [("glcm", 3), ("first_order:outputs=mean", 1)])
def test_bands_of_a_volume_change_nothing(monkeypatch, measure, window):
    volume = np.random.default_rng(0).random((20, 6, 7)).cumsum(axis=0)
    options = {"measure": measure, "window": window, "stride": 1, "axes": "ZYX", "dimensions": 3}
    entire = rugosity.feature_map(volume, mask=volume > 2, **options)
    monkeypatch.setattr(bands, "_BAND_PIXELS", 1)
    monkeypatch.setattr(bands, "_BAND_WINDOWS", 1)
    assert rugosity.feature_map(volume, mask=volume > 2, **options) == entire


def test_the_reply_says_where_each_cell_lies():
    result = mapped(measure="first_order:outputs=mean", window=10)
    assert (result.feature, result.stride, result.y, result.x) == (
        "first_order__mean",
        5,
        [0, 5, 10],
        [0, 5, 10, 15, 20],
    )
    assert result.values[2, 3] == pytest.approx(PIXELS[result.box(2, 3).slices].mean())
    assert mapped(**result.options) == result != mapped(window=10)
    assert result != result.model_dump()


def test_json_has_null_for_no_value_and_parses_back():
    body, _ = filed("json", mask=MASK, window=8)
    assert json.loads(body, parse_constant=pytest.fail)["values"][0][0] is None
    assert FeatureMap.model_validate_json(body) == mapped(mask=MASK, window=8)
    for mode in ("validation", "serialization"):
        cell = FeatureMap.model_json_schema(mode=mode)["properties"]["values"]["anyOf"][0]["items"]["items"]
        assert cell == {"anyOf": [{"type": "number"}, {"type": "null"}]}


def test_npy_and_tiff_hold_the_values_and_headers_the_geometry():
    values = mapped(mask=MASK, window=8).values
    body, headers = filed("npy", mask=MASK, window=8)
    np.testing.assert_array_equal(np.load(io.BytesIO(body)), values)
    assert list(headers.values()) == ["first_order__entropy", "8", "4", "4", "6"]
    with tifffile.TiffFile(io.BytesIO(filed("tiff", mask=MASK, window=8)[0])) as file:
        np.testing.assert_array_equal(file.asarray(), values.astype(np.float32))
        assert file.shaped_metadata[0]["stride"] == 4
    huge, _ = filed("tiff", PIXELS * 1e50, output="mean")
    assert np.isfinite(tifffile.imread(io.BytesIO(huge))).all()


def test_a_png_can_show_the_image_through_the_colors():
    pixels = np.where(MASK, PIXELS, np.nan)
    plain, laid_over = (
        PIL.Image.open(io.BytesIO(filed("png", pixels, overlay=on)[0])) for on in (False, True)
    )
    assert (plain.format, plain.size) == ("PNG", laid_over.size)
    assert len(laid_over.getcolors(10**6)) > len(plain.getcolors(10**6))


@pytest.mark.parametrize(
    ("mask", "options", "reason"),
    [
        (np.zeros_like(MASK), {}, "No pixel"),
        (None, {"measure": "increment_entropy", "window": 2}, "fits"),
        (np.eye(23, 31, dtype=bool), {"measure": "dispersion_entropy"}, "fits"),
        (MASK, {"measure": "sample_entropy", "window": 2, "stride": 4}, "fits"),
    ],
)
def test_a_map_without_values_says_why(mask, options, reason):
    result = mapped(mask=mask, **options)
    assert np.isnan(result.values).all()
    assert reason in {warning.code: warning.detail for warning in result.warnings}["no_values"]


def test_a_mask_that_cuts_windows_is_warned_of():
    assert "partial_windows" in [warning.code for warning in mapped(mask=MASK).warnings]
    assert not mapped(mask=np.ones_like(MASK), output="mean").warnings


def test_only_json_has_a_cell_limit_and_the_refusal_names_the_stride_that_fits():
    limits = Limits(max_map_cells=50)
    with pytest.raises(TooManyCellsError, match=r"560 cells.*stride of 4 "):
        filed("json", limits=limits, window=4, stride=1)
    assert filed("json", limits=limits, window=4, stride=4)[0]
    assert filed("npy", limits=limits, window=4, stride=1)[1]["X-Map-Rows"] == "20"
    assert mapped(limits=limits, window=4, stride=1).values.size == 560


@pytest.mark.parametrize("mask", [None, MASK])
def test_a_costly_map_is_refused_with_a_stride_that_is_admitted(mask):
    options = {
        "mask": mask,
        "measure": "sample_entropy",
        "window": 6,
        "limits": Limits(deadline_seconds=1e-3),
    }
    with pytest.raises(TooCostlyError) as refusal:
        mapped(**options, stride=1)
    assert mapped(**options, stride=int(re.search(r"stride of (\d+)", refusal.value.detail)[1])).values.size


def test_a_window_too_large_for_the_deadline_or_the_image_is_refused():
    with pytest.raises(TooCostlyError, match="smaller window"):
        mapped(np.zeros((4096, 4096), np.uint8), measure="sample_entropy", window=4000)
    with pytest.raises(InvalidOptionsError, match="24×24 pixels does not fit in the 31×23 image"):
        mapped(window=24)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "entropi"}, "Did you mean 'entropy'"),
        ({"measure": "first_order:scales=1,2"}, "one feature"),
        ({"measure": "first_order:outputs=mean,std"}, "one feature"),
        ({"measure": "first_order:outputs=mean", "output": "std"}, "one feature"),
    ],
)
def test_options_must_name_one_feature(options, message):
    with pytest.raises(ValidationError, match=message):
        MapOptions(**options)
