"""A table of many labels is streamed in pieces, and equals the one that is scored at once."""

import csv
import io
import json

import httpx
import numpy as np
import pytest
import tifffile
from scipy import ndimage

import rugosity
from rugosity.core.errors import InvalidMaskError, TooManyPixelsError
from rugosity.core.limits import Limits
from rugosity.io.labels import label_extents
from rugosity.io.masks import runs
from rugosity.io.masks.opening import open_label_runs
from rugosity.io.reading import open_image
from rugosity.io.source import Source
from rugosity.library.inputs import parsed_for
from rugosity.operations.operation import PIECES, REPLY, Job, perform
from rugosity.operations.score.run import SCORE
from rugosity.operations.slides import layout, opening
from tests.servers import Server

LAYOUTS = {"raw": {}, "strips": {"compression": "zlib", "rowsperstrip": 7}, "tiles": {"tile": (32, 48)}}
FAMILIES = ["glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"]


def scattered_cells(shape=(150, 130)):
    """Numbered in no order, with gaps, and with one label in two far corners."""
    rng = np.random.default_rng(0)
    labels, count = ndimage.label(ndimage.gaussian_filter(rng.normal(size=shape), 3) > 0.12)
    labels = np.append(0, 1000 * rng.permutation(count) + 5)[labels]
    labels[:2, :2] = labels[-2:, -2:] = 2**31 + 7
    return labels.astype(np.uint32)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(opening, "LARGE_PIXELS", 1)
    monkeypatch.setattr(layout, "_PIECE_ROWS", 9)
    monkeypatch.setattr(runs, "_FEWEST_PIXELS", 1)
    monkeypatch.setattr(runs, "_BAND_PIXELS", 4000)


def saved(folder, labels, channels=2, **how):
    pixels = np.random.default_rng(1).integers(0, 4000, (channels, *labels.shape), np.uint16)
    pixels[0, 70:72] = 60000 * (np.arange(labels.shape[1]) % 50 == 0)
    tifffile.imwrite(folder / "image.ome.tif", pixels, metadata={"axes": "CYX"}, **how)
    tifffile.imwrite(folder / "mask.tif", labels, **how)
    return folder / "image.ome.tif", folder / "mask.tif"


def table(image, mask, *, streamed, limits=None, **fields):
    """The CSV, and the number of its pieces."""
    options = parsed_for(SCORE, None, {"regions": ["labels"], "decode": {"channel": "each"}, **fields})
    parts = {"image": Source(image), "mask": Source(mask)}

    def piece(number):
        return perform(
            SCORE, Job(parts, options, limits or Limits(), ("csv",), piece=number, streamed=streamed)
        )

    count = first[PIECES].pieces if PIECES in (first := piece(0)) else 1
    return b"".join(piece(number)["csv"].body for number in range(count)), count


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("how", LAYOUTS)
@pytest.mark.parametrize(
    "fields",
    [
        {"measures": ["first_order", "ngtdm:bin_range=image"]},
        {"measures": ["first_order"], "preprocess": ["gradient"], "regions": ["labels", "whole"]},
        {"measures": ["first_order"], "decode": {}},
    ],
)
def test_pieces_give_the_same_table(tmp_path, how, fields):
    files = saved(tmp_path, scattered_cells(), **LAYOUTS[how])
    (entire, one), (streamed, count) = (table(*files, streamed=each, **fields) for each in (False, True))
    assert (one, count > 2) == (1, True)
    assert streamed == entire


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("how", LAYOUTS)
def test_runs_hold_what_the_mask_does(tmp_path, how):
    labels = scattered_cells()
    image, mask = saved(tmp_path, labels, **LAYOUTS[how])
    found = open_label_runs(Source(mask), open_image(Source(image), 10**6), 10**6)
    assert found.nbytes < labels.nbytes / 4
    for expected, column in zip(label_extents(labels), found.extents, strict=True):
        np.testing.assert_array_equal(column, expected)
    for top, left, height, width in np.random.default_rng(2).integers(1, 65, (20, 4)).tolist():
        window = slice(top, top + height), slice(left, left + width)
        np.testing.assert_array_equal(found.values(0, window), labels[window])


@pytest.mark.usefixtures("small_limits")
def test_a_mask_that_needs_interpreting_is_still_interpreted(tmp_path):
    labels = scattered_cells() % 2**20
    expected = table(*saved(tmp_path, labels), streamed=False)[0]
    negative = np.where(labels, labels.astype(np.int32), -1)
    assert table(*saved(tmp_path, negative), streamed=True)[0] == expected
    disc = np.hypot(*np.ogrid[-75:75, -400:400]) < 40
    with pytest.raises(InvalidMaskError, match="soft edges"):
        table(*saved(tmp_path, ndimage.gaussian_filter(disc * np.uint8(255), 2)), streamed=True)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("shift", range(0, 128, 32))
def test_soft_cells_among_sharp_ones_are_noticed_wherever_they_lie(tmp_path, streamed, shift):
    y, x = np.ogrid[:1024, :1024]
    sharp, blurred = (255.0 * (np.hypot(y % 128 - row, x % 128 - 64) < 14) for row in (76, 26))
    mask = np.maximum(sharp, ndimage.gaussian_filter(blurred, 2).round()).astype(np.uint8)
    mask[:2] = 255 * (x % 16 < 8)  # The rows with the most runs are sharp.
    with pytest.raises(InvalidMaskError, match="soft edges"):
        table(*saved(tmp_path, np.roll(mask, shift, 0), channels=1), streamed=streamed)


def test_channels_over_the_pixel_limit_are_read_by_window(tmp_path):
    files = saved(tmp_path, scattered_cells() % (2**31 + 7), channels=5)
    small = Limits(max_pixels=60_000)
    assert table(*files, streamed=False, limits=small) == table(*files, streamed=False)
    with pytest.raises(TooManyPixelsError):
        table(*files, streamed=True, limits=small, measures=["glcm:bin_range=image"])


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("still_divided", [True, False])
def test_a_mask_that_is_replaced_between_pieces_is_an_error(tmp_path, monkeypatch, still_divided):
    labels = scattered_cells()
    image, mask = saved(tmp_path, labels)
    options = parsed_for(SCORE, None, {"regions": ["labels"]})
    job = Job({"image": Source(image), "mask": Source(mask)}, options, Limits(), piece=0, streamed=True)
    second = job.at_piece(1, perform(SCORE, job)[PIECES])
    assert perform(SCORE, second)[REPLY].regions
    tifffile.imwrite(mask, labels[::-1], compression="zlib")
    if not still_divided:
        monkeypatch.setattr(opening, "LARGE_PIXELS", 2**26)
    with pytest.raises(rugosity.InputError, match="changed while it was scored"):
        perform(SCORE, second)


@pytest.mark.compiled
@pytest.mark.usefixtures("small_limits")
def test_cells_that_go_to_a_server_one_by_one_give_the_local_rows(tmp_path):
    image, mask = tmp_path / "a.tif", tmp_path / "a_mask.tif"
    tifffile.imwrite(image, np.random.default_rng(3).integers(0, 4000, (150, 130), np.uint16))
    tifffile.imwrite(mask, scattered_cells())

    def items(calls, measure, **fields):
        return list(calls.score_pieces([image], measure, [mask], regions="labels", **fields))

    with Server(tmp_path, max_regions=3) as server, rugosity.Client(server.url) as client:
        for channel in ("luma", "each"):
            remote, local = (items(calls, "glcm", channel=channel) for calls in (client, rugosity))
            assert len(remote) > 1
            assert [item.result.regions for item in remote] == [item.result.regions for item in local]
        (refused,) = items(client, "glcm:bin_range=image")
        assert "Give `bin_range` as low,high" in refused.error.detail


@pytest.mark.compiled
def test_a_long_table_is_streamed_and_its_json_stays_one_line(tmp_path, server):
    labels = np.arange(1, 4901, dtype=np.uint16).reshape(70, 70).repeat(5, 0).repeat(5, 1)
    labels[::5], labels[:, ::5] = 0, 0
    image, mask = saved(tmp_path, labels, channels=5)
    text, count = table(image, mask, streamed=True, measures=FAMILIES)
    assert count > 2
    rows = list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"))))
    result = rugosity.score(image, FAMILIES, mask, regions="labels", channel="each")
    assert [row["region"] for row in rows] == [region.id for region in result.regions]
    for row, region in list(zip(rows, result.regions, strict=True))[::49]:
        assert {key: float(row[key]) if row[key] else None for key in result.columns} == region.features
    pieces = list(
        rugosity.score_pieces([image], FAMILIES, [mask.read_bytes()], regions="labels", channel="each")
    )
    assert len(pieces) == count
    assert [region for item in pieces for region in item.result.regions] == result.regions

    def posted(route, format):
        files = {"image": (image.name, image.read_bytes()), "mask": (image.name, mask.read_bytes())}
        query = {"measure": FAMILIES, "region": "labels", "channel": "each", "format": format}
        return (
            httpx.post(server.url + route, params=query, files=files, timeout=60).raise_for_status().content
        )

    for route in ("/v1/score", "/v1/score/batch"):
        assert [line.split(b",", 1)[1] for line in posted(route, "csv").splitlines()] == [
            line.split(b",", 1)[1] for line in text.splitlines()
        ]
    line, _ = posted("/v1/score/batch", "jsonl").splitlines()
    assert len(json.loads(line)["result"]["regions"]) == len(rows)
