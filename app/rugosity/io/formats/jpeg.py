"""JPEG of 8 or 12 bits, lossless JPEG and JPEG-LS: as files, and as streams inside TIFF and DICOM."""

import re
import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np

from rugosity.core.arrays import Array
from rugosity.io.formats.checks import (
    check_length,
    check_size,
    cut_short,
    damaged,
    too_few_pixels,
    unsupported,
)
from rugosity.io.formats.frames import from_samples, one_by_one, turned, upright
from rugosity.io.formats.metadata import aspect_of, exif_orientation
from rugosity.io.formats.values import cmyk_to_rgb
from rugosity.io.image import Frame, Image

START, END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_JFIF, _EXIF, _SCAN, _LS = 0xE0, 0xE1, 0xDA, 0xF7
_SEQUENTIAL, _PROGRESSIVE, _LOSSLESS = (0xC0, 0xC1), (0xC2, 0xCA), (0xC3, 0xCB)
_FRAME_MARKERS = (*_SEQUENTIAL, *_PROGRESSIVE, *_LOSSLESS, 0xC9, _LS)
# Each scan costs a pass over the image, however few its bytes. Encoders write about ten.
_MAX_SCANS = 200


@dataclass(slots=True)
class Header:
    width: int = 0
    height: int = 0
    channels: int = 0
    bits: int = 0
    lossy: bool = True
    process: int = 0
    """The marker that starts the frame, which names the coding process."""
    jfif: bool = False
    density: tuple[int, ...] = (1, 1)
    """Pixels per some unit, down and across."""
    orientation: int = 1
    scan: int = 0
    """Where the first scan's data starts."""


def open_file(data: bytes, max_pixels: int) -> Image:
    header = read_header(data)
    check_size(header.width, header.height, 1, max_pixels)

    def frame(index: int) -> Frame:
        samples = decode(data, header)
        if header.channels == 4 and converts_color(header):
            # Every writer follows Adobe, who stores the inks inverted.
            samples = cmyk_to_rgb(image, 2**header.bits - 1 - samples, header.bits)
        return upright(image, from_samples(image, index, samples), header.orientation)

    size = turned((header.width, header.height), header.orientation)
    dtype = "uint16" if header.bits > 8 else "uint8"
    image = Image("jpeg", *size, 1, dtype, header.channels > 2, header.lossy, one_by_one(frame))
    image.all_valid = header.channels in (1, 3)
    image.aspect = aspect_of(header.density[0], header.density[1], header.orientation)
    return image


def read_header(data: bytes) -> Header:
    header, position = Header(), 2
    while not header.scan:
        match = _MARKER.search(data, position)
        if not match:
            raise cut_short()
        marker, start = match[1][0], match.end() + 2
        position = match.end() + int.from_bytes(data[start - 2 : start])
        check_length(data, max(start, position))
        if marker in _FRAME_MARKERS:
            if header.process:
                raise damaged("it declares its size twice")
            header.bits, header.height, header.width, header.channels = struct.unpack_from(
                ">BHHB", data, start
            )
            header.process = marker
        elif marker == _JFIF:
            header.jfif = True
            if data.startswith(b"JFIF\0", start) and position >= start + 12:
                header.density = struct.unpack_from(">HH", data, start + 8)[::-1]
        elif marker == _EXIF and data.startswith(b"Exif\0\0", start):
            header.orientation = exif_orientation(data[start:position])
        elif marker == _SCAN:
            header.scan = position
    if not 1 <= header.channels <= 4:
        raise unsupported("a JPEG of this coding process or number of channels")
    # The scan's header ends with the low bits that were dropped. Before them, JPEG-LS has its allowed error.
    near = header.process == _LS and data[position - 3] != 0
    header.lossy = converts_color(header) or near or data[position - 1] % 16 != 0
    return header


def check_scans(data: bytes, header: Header) -> None:
    """libjpeg would fill in a missing end without a word."""
    if data.rfind(END, header.scan) < 0:
        raise cut_short()
    if header.process in _PROGRESSIVE:
        scans = data.count(bytes([0xFF, _SCAN]), header.scan, data.find(END, header.scan))
        if scans > _MAX_SCANS:
            raise damaged(f"it has more than {_MAX_SCANS} scans")


def converts_color(header: Header) -> bool:
    """Whether `decode` turns YCbCr into RGB. The other processes return their channels as stored."""
    return header.process not in (*_LOSSLESS, _LS)


def decode(data: bytes, header: Header, *, rgb: bool = False) -> Array:
    """`rgb` is a container's word that the channels are not YCbCr; a JFIF marker overrules it."""
    check_scans(data, header)
    if header.process == _LS:
        return imagecodecs.jpegls_decode(data)
    as_stored = header.channels == 3 and (not converts_color(header) or (rgb and not header.jfif))
    source = "RGB" if as_stored else None
    target = {3: "RGB", 4: "CMYK"}.get(header.channels) if as_stored or converts_color(header) else None
    samples = imagecodecs.jpeg8_decode(data, colorspace=source, outcolorspace=target)
    # When a scan stops early, libjpeg paints the rest middle gray. If the image really ends in that gray,
    # bytes added to the scan are never read and change nothing.
    if header.process in _SEQUENTIAL and (samples[-1, -1] == 1 << header.bits >> 1).all():
        extended = data[: data.find(END, header.scan)] + bytes(range(1, 255)) + END
        if not np.array_equal(
            samples, imagecodecs.jpeg8_decode(extended, colorspace=source, outcolorspace=target)
        ):
            raise too_few_pixels()
    return samples
