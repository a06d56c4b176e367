"""What holds for every format."""

import csv
import logging
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest

from rugosity.core.errors import (
    DamagedImageError,
    EmptyUploadError,
    InputError,
    TooManyPixelsError,
    UnknownFormatError,
    UnsupportedImageError,
)
from rugosity.io.channels import luma
from rugosity.io.reading import open_image, preload_decoders
from rugosity.io.source import Source
from tests import image_files as files
from tests.data import shared
from tests.image_files import LIMIT, pixels_of, read, texture


@pytest.mark.compiled
def test_public_files_give_their_reference_values():
    folder = shared("formats")
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) > 100
    for row in rows:
        data = (folder / row["file"]).read_bytes()
        if "refuse" in row["note"]:
            with pytest.raises(UnsupportedImageError, match="no pixels"):
                read(data)
            continue
        image, (first, *_) = read(data)
        if row["width"]:
            expected = [int(row[key]) for key in ("width", "height", "frames")]
            assert [image.width, image.height, image.frame_count] == expected, row["file"]
        if row["mean"]:
            gray = luma(first.pixels) if image.color else first.pixels
            mean = gray.mean(dtype=np.float64, where=True if first.valid is None else first.valid)
            assert mean == pytest.approx(float(row["mean"]), rel=float(row["tolerance"])), row["file"]


def test_every_lossless_format_and_depth_gives_the_same_pixels():
    gray = texture()
    for name, data in files.lossless_files(gray).items():
        image, (frame,) = read(data)
        assert np.array_equal(luma(frame.pixels) if image.color else frame.pixels, gray), name
        assert (image.lossy, frame.valid, image.spacing) == (False, None, None), name
        assert frame.pixels.dtype == image.dtype, name
        assert frame.pixels.flags.aligned, name


@pytest.mark.parametrize("name", files.LOSSLESS)
def test_sixteen_bit_values_and_colors_stay_as_stored(name):
    for pixels in (300 + texture(dtype=np.uint16, top=220), texture((18, 22, 3))):
        image, (frame,) = read(files.LOSSLESS[name](pixels))
        assert np.array_equal(frame.pixels, pixels)
        assert (image.width, image.height, image.conversions) == (22, 18, [])


def test_the_format_is_told_by_content():
    found = {open_image(Source(data), LIMIT).format for data in files.sound_files().values()}
    assert found == {"png", "jpeg", "tiff", "dicom", "jpeg2000", "bmp", "gif", "webp", "pnm", "npy"}


def test_an_empty_file_is_refused():
    with pytest.raises(EmptyUploadError):
        open_image(Source(b""), LIMIT)


@pytest.mark.parametrize(
    "data", [b"x", b"%PDF-1.7\n", b"BMW sales\n" * 9, b"P1,P2\n1,2\n", bytes(999), b"<svg/>"]
)
def test_other_files_are_unknown(data):
    with pytest.raises(UnknownFormatError, match="PNG, JPEG, TIFF"):
        open_image(Source(data), LIMIT)


@pytest.mark.parametrize("name", files.oversized_files())
def test_a_huge_header_is_refused_without_allocating(name):
    preload_decoders()
    tracemalloc.start()
    try:
        with pytest.raises(TooManyPixelsError, match="50000×50000"):
            open_image(Source(files.oversized_files()[name]), LIMIT)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["png-animated", "gif", "webp-animated", "tiff-pages", "dicom-frames"])
def test_frames_count_toward_the_limit_and_can_be_picked(name):
    data = files.sound_files()[name]
    with pytest.raises(TooManyPixelsError, match="3 frames"):
        open_image(Source(data), 3 * 18 * 22 - 1)
    image, frames = read(data, 3 * 18 * 22)
    (last,) = image.read([2])
    assert [frame.index for frame in frames] == [0, 1, 2]
    assert last.index == 2
    assert np.array_equal(last.pixels, frames[2].pixels)
    if not image.lossy:
        grays = [luma(frame.pixels) if image.color else frame.pixels for frame in frames]
        assert np.array_equal(grays, texture((3, 18, 22)))


@pytest.mark.parametrize("name", files.sound_files())
def test_a_truncated_file_is_never_read_as_whole(name):
    data = files.sound_files()[name]
    for length in (len(data) // 4, len(data) // 2, len(data) - 30):
        with pytest.raises(DamagedImageError):
            read(data[: max(length, 140)])


@pytest.mark.parametrize("name", files.sound_files())
def test_damage_gives_a_refusal_or_a_result_and_no_output(name, capfd, caplog):
    copies = list(files.damaged_copies(files.sound_files()[name], 24))
    caplog.set_level(logging.INFO)
    refusals = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for data in copies:
            try:
                read(data, 1_000_000)
            except InputError as error:
                refusals.append(error.detail)
    assert refusals
    assert not any("Secret" in text for text in refusals)
    assert (caught, caplog.records, tuple(capfd.readouterr())) == ([], [], ("", ""))


def test_the_decoders_still_log_for_other_callers(caplog):
    pixels_of(files.tiff(texture()))
    logging.getLogger("tifffile").warning("theirs")
    assert caplog.messages == ["theirs"]


def test_an_array_imports_no_decoder():
    program = (
        "import sys, numpy; from rugosity.io.reading import open_image;"
        "from rugosity.io.source import Source;"
        "list(open_image(Source(numpy.eye(9)), 81).read([0]));"
        "sys.exit(bool({'PIL', 'imagecodecs', 'tifffile', 'pydicom'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_header_promises_valid_pixels_only_where_none_can_be_left_out():
    gray = texture()
    opaque = np.where(gray > 99, 255, 0).astype(np.uint8)
    plain = files.png(gray), files.png(np.dstack([gray] * 3)), files.jpeg(gray), files.tiff(gray)
    assert all(open_image(Source(data), LIMIT).all_valid for data in plain)
    for data in (
        files.png(np.dstack([gray, opaque])),
        files.png(gray, transparency=int(gray[0, 0])),
        files.tiff(np.where(opaque, gray, np.nan)),
        files.tiff(np.dstack([gray, gray, gray, opaque]), photometric="rgb", extrasamples=[2]),
        files.tiff(gray, extratags=[(42113, "s", 0, str(gray[0, 0]))]),  # GDAL's no-data value.
    ):
        image = open_image(Source(data), LIMIT)
        assert not next(image.read([0])).valid.all()
        assert not image.all_valid
