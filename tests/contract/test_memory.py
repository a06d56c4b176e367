"""What a job says that it will hold is never less than what it allocates, and not far more."""

import tracemalloc

import numpy as np
import pytest

from rugosity import Engine
from rugosity.core.errors import TooCostlyError, TooMuchMemoryError
from rugosity.core.limits import Limits, memory_listener
from rugosity.numerics.threads import thread_limit
from rugosity.operations.maps.run import MAPS
from rugosity.operations.profiles.run import PROFILES
from rugosity.operations.score.run import SCORE
from rugosity.options.catalog import measure_class, measure_names
from rugosity.options.parsing import parse_options
from tests import image_files as files
from tests.contract.requests import VOLUME, ball
from tests.data import disc

pytestmark = pytest.mark.compiled
SIDE = 1600
NOISE = np.random.default_rng(0).random((SIDE, SIDE))
BYTES = (NOISE * 255).astype(np.uint8)


def stated_and_used(operation, inputs, format="json", limits=None, **fields):
    options, stated = parse_options(operation.options, {}, fields), []
    token = memory_listener.set(stated.append)
    tracemalloc.start()
    try:
        Engine(limits).run(operation, options, format, image=inputs[0], mask=inputs[1])
        return max(stated), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        memory_listener.reset(token)


def assert_bounded(operation, inputs, format="json", **fields):
    stated, used = stated_and_used(operation, inputs, format, **fields)
    if used > stated:  # The first call may have loaded kernels and modules.
        stated, used = stated_and_used(operation, inputs, format, **fields)
    assert used <= stated, fields
    return stated, used


def parameter_sets(kind):
    yield {}
    for name, schema in kind.model_json_schema()["properties"].items():
        bounded = schema.get("anyOf", [schema])[0]
        if name in ("m", "levels", "size") and "maximum" in bounded:
            yield {name: min(bounded["maximum"], 8) if name == "m" else bounded["maximum"]}


@pytest.mark.parametrize("name", measure_names())
def test_every_measure_stays_within_its_estimate(name):
    kind = measure_class(name)
    for parameters in parameter_sets(kind):
        side = next(
            side for side in (SIDE, 800, 400, 200, 100, 50) if kind(**parameters).cost(side**2) < 0.25
        )
        for image in (BYTES, NOISE):
            inputs = image[:side, :side], disc(side, side)
            assert_bounded(SCORE, inputs, measures=[{"name": name, "params": parameters}])


@pytest.mark.parametrize("name", [name for name in measure_names() if measure_class(name).volumetric])
def test_every_measure_stays_within_its_estimate_in_a_volume(name):
    kind = measure_class(name)
    for parameters in ({}, {"m": 3}) if "m" in kind.model_fields else ({},):
        side = next(side for side in (128, 64, 32, 16) if kind(**parameters).volume_cost(side**3) < 0.25)
        for values, shape in ((BYTES, (side,) * 3), (NOISE, (side // 16 + 3, 3 * side, 3 * side))):
            inputs = np.resize(values, shape), ball(*shape)
            assert_bounded(SCORE, inputs, measures=[{"name": name, "params": parameters}], **VOLUME)


@pytest.mark.parametrize(
    "image",
    [
        lambda: files.png(BYTES),
        lambda: files.jpeg(np.dstack([BYTES] * 3)),
        lambda: files.tiff(np.dstack([NOISE] * 3).astype(np.float32), photometric="rgb", compression="zlib"),
        lambda: files.dicom(BYTES.astype(np.uint16), RescaleSlope=0.3, RescaleIntercept=-7),
    ],
)
@pytest.mark.parametrize("mask", [lambda: None, lambda: files.jpeg(disc(SIDE, SIDE) * np.uint8(255))])
def test_files_stay_within_their_estimate(image, mask):
    assert_bounded(SCORE, inputs := (image(), mask()))
    with thread_limit(1):  # Each further thread is allowed for, whether or not their peaks coincide.
        stated, used = assert_bounded(SCORE, inputs)
    assert stated < 4 * used + 2**25


@pytest.mark.parametrize("format", ["json", "npy", "tiff", "png"])
@pytest.mark.parametrize(
    ("measure", "output"),
    [
        ("first_order", "entropy"),
        ("first_order", "std"),
        ("glcm", "contrast"),
        ("permutation_entropy", "complexity"),
    ],
)
def test_maps_stay_within_their_estimate(measure, output, format):
    inputs = BYTES[:1000], disc(1000, SIDE)
    assert_bounded(MAPS, inputs, format, measure=measure, output=output, window=8, stride=2, overlay=True)


@pytest.mark.parametrize("inside", [1.0, 0.1])
def test_a_reply_full_of_nulls_stays_within_its_estimate(inside):
    mask = np.zeros((400, 400), np.bool_)
    mask[: int(400 * inside)] = True
    fields = {"measures": ["first_order", "glcm", "glrlm"], "regions": ["grid:width=8:height=8"]}
    stated, used = assert_bounded(SCORE, (BYTES[:400, :400], mask), **fields)
    assert stated < 3 * used


@pytest.mark.parametrize(
    ("operation", "fields", "remedy"),
    [
        (SCORE, {"measures": ["permutation_entropy:m=12"]}, r"up to \d+×\d+ pixels"),
        (SCORE, {"preprocess": ["resize:width=9000", "sobel"]}, "of the pixels would fit"),
        (SCORE, {"regions": ["grid:width=8:height=8"]}, r"up to [\d,]+ regions"),
        (MAPS, {"window": 3, "stride": 1}, "stride of 2"),
    ],
)
def test_what_cannot_fit_is_refused_with_what_would(operation, fields, remedy):
    with pytest.raises(TooMuchMemoryError, match=remedy):
        stated_and_used(operation, (BYTES, None), "npy", Limits(job_memory_bytes=10**8), **fields)


def test_an_image_that_cannot_fit_is_refused_from_its_header():
    with pytest.raises(TooMuchMemoryError, match="million pixels would fit"):
        stated_and_used(SCORE, (files.png(BYTES), None), limits=Limits(job_memory_bytes=2 * 10**7))


@pytest.mark.parametrize("frames", [1, 3])
def test_only_valid_pixels_cost_time(frames):
    image = np.full((frames, SIDE, SIDE), np.nan, np.float32)
    image[:, 100:140, 100:140] = NOISE[:40, :40]
    assert stated_and_used(SCORE, (image, None), measures=["fuzzy_entropy"])


@pytest.mark.parametrize("regions", [["whole"], ["grid:rows=2:columns=2"]])
def test_the_same_pixels_cost_the_same_under_a_grid(regions):
    mask = np.zeros((SIDE, SIDE), np.bool_)
    mask[:420, :420] = True
    with pytest.raises(TooCostlyError):
        stated_and_used(
            SCORE,
            (BYTES, mask),
            limits=Limits(deadline_seconds=5),
            measures=["fuzzy_entropy"],
            regions=regions,
        )


@pytest.mark.parametrize(("kind", "mask"), [("landscape", None), ("contour", disc(SIDE, SIDE))])
def test_profiles_stay_within_their_estimate(kind, mask):
    assert_bounded(PROFILES, (files.tiff(np.dstack([NOISE] * 3), photometric="rgb"), mask), kind=kind)
