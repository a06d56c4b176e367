"""Parts of a TIFF: windows, pyramid levels, series, and the files of an OME set."""

import csv
import io
from itertools import product

import imagecodecs
import numpy as np
import pytest
import tifffile

import rugosity
from rugosity.core.errors import (
    DamagedImageError,
    InvalidOptionsError,
    TooManyPixelsError,
    UnsupportedImageError,
)
from rugosity.io.formats import tiff_pixels
from rugosity.io.formats.ome_planes import files_read_with
from rugosity.io.formats.tiff_file import OpenTiff
from rugosity.io.reading import open_image
from rugosity.io.source import Source
from tests.data import SHARED
from tests.image_files import LIMIT, read, texture, tiff

MEAN = "first_order:outputs=mean"
STACK, RGB = texture((2, 70, 90), np.uint16, 4000), texture((70, 90, 3))
PLANES = texture((2, 3, 18, 22))
LAB = SHARED / "data" / "lab"


def means(image, **options):
    rows = rugosity.score(image, MEAN, **options).regions
    return {(row.channel, row.z): row.features["first_order__mean"] for row in rows}


@pytest.mark.parametrize(
    "file",
    [
        tiff(STACK, byteorder=">"),
        tiff(STACK, compression="lzw", rowsperstrip=9),
        tiff(STACK, compression="zlib", tile=(16, 32), predictor=True),
        tiff(STACK, planarconfig="separate", photometric="minisblack"),
        tiff(STACK, planarconfig="separate", photometric="minisblack", tile=(32, 16)),
        tiff(STACK, volumetric=True, tile=(2, 16, 16), photometric="minisblack"),
        tiff(RGB),
        tiff(RGB, compression="jpeg", tile=(32, 32)),
    ],
    ids=["raw", "strips", "tiles", "planar", "planar tiles", "volume", "color", "jpeg"],
)
def test_a_window_equals_that_part_of_the_frame(file):
    image, frames = read(file)
    assert image.reads_windows
    for rows, columns in product([(0, 70), (15, 17), (33, 70)], [(0, 90), (31, 65), (89, 90)]):
        window = slice(*rows), slice(*columns)
        for part, frame in zip(image.read(range(len(frames)), window), frames, strict=True):
            assert np.array_equal(part.pixels, frame.pixels[window])


@pytest.mark.parametrize("options", [{}, {"tile": (64, 64), "compression": "lzw"}])
def test_a_box_of_a_file_over_the_limit_reads_only_its_own_bytes(options, monkeypatch):
    stack, counts, at = texture((5, 512, 512)), [], OpenTiff.at
    monkeypatch.setattr(
        OpenTiff, "at", lambda file, offset, count: counts.append(count) or at(file, offset, count)
    )
    file, engine = tiff(stack, **options), rugosity.Engine(rugosity.Limits(max_pixels=10_000))
    (row,) = engine.score(file, MEAN, frame=3, regions="box:x=100:y=300:width=50:height=40").regions
    assert row.features["first_order__mean"] == pytest.approx(stack[3, 300:340, 100:150].mean())
    assert sum(counts) < len(file) / 40
    with pytest.raises(TooManyPixelsError):
        engine.score(file, MEAN, frame=3)


@pytest.mark.parametrize("nested", [True, False])
def test_pyramid_levels_are_read_and_a_label_is_not_one(nested):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(RGB, tile=(16, 16), metadata=None, subifds=2 if nested else None)
        for step in (2, 4):
            writer.write(RGB[::step, ::step], tile=(16, 16), metadata=None, subfiletype=nested)
        writer.write(RGB[:20, :20], metadata=None, subfiletype=1)
    image = open_image(Source(file.getvalue()), LIMIT)
    assert (image.levels, image.warnings) == (((35, 45), (18, 23)), {})
    assert np.array_equal(next(image.read([0], level=2)).pixels, RGB[::4, ::4])
    assert np.array_equal(next(image.read([0], np.s_[3:30, 17:40], 1)).pixels, RGB[::2, ::2][3:30, 17:40])


def test_a_series_is_chosen_by_name_or_index():
    file = io.BytesIO()
    with tifffile.TiffWriter(file, ome=True) as writer:
        for name, planes in (("well A", STACK), ("well B", PLANES[:, 0])):
            writer.write(planes, metadata={"axes": "CYX", "Name": name, "Channel": {"Name": ["a", "b"]}})
    for series in ("well B", 1):
        assert means(file.getvalue(), series=series, channel="b") == {
            ("b", None): pytest.approx(PLANES[1, 0].mean())
        }
    with pytest.raises(UnsupportedImageError, match="well A"):
        means(file.getvalue())
    with pytest.raises(InvalidOptionsError, match="well B"):
        means(file.getvalue(), series=2)


def described(uuid, data):
    channels = '<Channel Name="a"/><Channel Name="b"/>'
    pixels = f'<Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="3" SizeT="1">{channels}{data}</Pixels>'
    return f'<?xml version="1.0"?><OME UUID="{uuid}"><Image>{pixels}</Image></OME>'


EXPECTED = {(name, z): pytest.approx(PLANES[c, z].mean()) for c, name in enumerate("ab") for z in range(3)}


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [4, 0, 5, 1, 3, 2]])
def test_first_c_and_z_place_the_planes(order):
    data = "".join(
        f'<TiffData FirstC="{at // 3}" FirstZ="{at % 3}" IFD="{page}"/>' for page, at in enumerate(order)
    )
    file = tiff(PLANES.reshape(6, 18, 22)[order], description=described("u", data), metadata=None)
    assert means(file) == EXPECTED
    if order == sorted(order):
        assert list(means(file)) == list(EXPECTED)


def write_set(folder, name="z{}.ome.tif"):
    data = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="2"><UUID FileName="{name.format(z)}">u{z}</UUID></TiffData>'
        for z in range(3)
    )
    paths = [folder / f"z{z}.ome.tif" for z in range(3)]
    for z, path in enumerate(paths):
        path.write_bytes(tiff(PLANES[:, z], description=described(f"u{z}", data), metadata=None))
    return paths


def test_a_path_gives_the_entire_set_and_bytes_only_their_own_planes(tmp_path):
    paths = write_set(tmp_path)
    assert means(paths[1]) == EXPECTED
    assert files_read_with(paths[1]) == {paths[0], paths[2]}
    assert means(paths[1].read_bytes()) == {place: mean for place, mean in EXPECTED.items() if place[1] == 1}
    assert rugosity.score(paths[1].read_bytes(), MEAN).regions[0].warnings == ["planes_missing"]


def test_a_set_with_a_gap_is_no_volume_and_a_foreign_file_is_refused(tmp_path):
    paths = write_set(tmp_path)
    paths[1].unlink()
    assert means(paths[0]) == {place: mean for place, mean in EXPECTED.items() if place[1] != 1}
    with pytest.raises(UnsupportedImageError, match="missing"):
        rugosity.score(paths[0], MEAN, dimensions=3)
    paths[1].write_bytes(paths[2].read_bytes())
    with pytest.raises(DamagedImageError, match="another acquisition"):
        means(paths[0])


def test_a_header_names_only_files_in_its_own_folder(tmp_path):
    write_set(tmp_path)
    (tmp_path / "inner").mkdir()
    for name in ("../z{}.ome.tif", f"{tmp_path}/z{{}}.ome.tif"):
        assert {z for _, z in means(write_set(tmp_path / "inner", name)[0])} == {0}


@pytest.mark.compiled
@pytest.mark.skipif(not LAB.exists(), reason="The lab's files are absent.")
def test_microscope_files_give_their_facts():
    with (LAB / "facts.csv").open(encoding="utf-8") as file:
        facts = [
            row
            for row in csv.DictReader(file)
            if row["mean"] and row["file"].endswith((".tif", ".tiff", ".svs"))
        ]
    assert len(facts) >= 6
    for fact in facts:
        image, frames = read(LAB / fact["file"])
        sizes = dict(zip(fact["axes"].upper(), map(int, fact["shape"].split("x")), strict=True))
        samples = [
            frame.pixels if frame.alpha is None else np.dstack([frame.pixels, frame.alpha])
            for frame in frames
        ]
        assert image.axes == {axis: min(size, 3) if axis == "S" else size for axis, size in sizes.items()}, (
            fact
        )
        assert np.mean(samples) == pytest.approx(float(fact["mean"])), fact
        if fact["spacing_mm"]:
            assert image.spacing == tuple(map(float, fact["spacing_mm"].split())), fact


def test_a_grid_that_straddles_the_tiles_decodes_each_once(monkeypatch):
    pixels, decoded, real = texture((160, 320)), [], tiff_pixels._decoded
    monkeypatch.setattr(tiff_pixels, "KEPT_TILE_BYTES", 13 * 32 * 32)  # Little more than a row.
    monkeypatch.setattr(tiff_pixels, "_decoded", lambda *args: decoded.append(args[2]) or real(*args))
    image = open_image(Source(tiff(pixels, tile=(32, 32))), LIMIT, in_part=True)
    for y, x in product(range(0, 160, 20), range(0, 320, 20)):
        window = np.s_[y : y + 20, x : x + 20]
        assert np.array_equal(next(image.read([0], window)).pixels, pixels[window])
    assert sorted(decoded) == list(range(50))


def test_a_webp_tile_of_another_size_is_refused():
    tiles = iter([imagecodecs.webp_encode(RGB[:64, :64].copy())])
    file = tiff(tiles, shape=(32, 32, 3), dtype=np.uint8, tile=(32, 32), compression="webp")
    with pytest.raises(DamagedImageError, match="size"):
        read(file)
