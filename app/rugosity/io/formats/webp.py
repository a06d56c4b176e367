"""WebP, still or animated."""

import struct
from collections.abc import Iterator, Sequence

import imagecodecs

from rugosity.io.formats import pillow
from rugosity.io.formats.checks import check_length, check_size
from rugosity.io.formats.frames import from_samples, turned, upright
from rugosity.io.formats.metadata import exif_orientation
from rugosity.io.image import Frame, Image

_LOSSY, _LOSSLESS, _CANVAS, _FRAME = b"VP8 ", b"VP8L", b"VP8X", b"ANMF"


def open_file(data: bytes, max_pixels: int) -> Image:
    check_length(data, max(21, 8 + int.from_bytes(data[4:8], "little")))
    chunks = list(_chunks(data))
    names = [name for name, _ in chunks]
    sizes = declared_sizes(data)
    frames = max(1, names.count(_FRAME))
    for size in sizes:
        check_size(*size, frames, max_pixels)
    orientation = exif_orientation(bytes(dict(chunks).get(b"EXIF", b"")))

    def read(indices: Sequence[int]) -> Iterator[Frame]:
        if _FRAME in names:
            return pillow.read(image, data, indices, orientation)
        stills = (from_samples(image, index, imagecodecs.webp_decode(data)) for index in indices)
        return (upright(image, frame, orientation) for frame in stills)

    image = Image("webp", *turned(sizes[0], orientation), frames, "uint8", True, _LOSSY in names, read)
    return image


def declared_sizes(data: bytes) -> list[tuple[int, int]]:
    """The width and height of the canvas, if there is one, and of each picture."""
    return [_size(name, content) for name, content in _chunks(data) if name in (_LOSSY, _LOSSLESS, _CANVAS)]


def is_lossy(data: bytes) -> bool:
    return any(name == _LOSSY for name, _ in _chunks(data))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Every chunk, with those inside animation frames."""
    position, end, view = 12, 8 + int.from_bytes(data[4:8], "little"), memoryview(data)
    while position + 8 <= end:
        name, length = struct.unpack_from("<4sI", data, position)
        check_length(data, position + 8 + length)
        yield name, view[position + 8 : position + 8 + length]
        position += 8 + (16 if name == _FRAME else length + length % 2)


def _size(name: bytes, content: memoryview) -> tuple[int, int]:
    if name == _LOSSY:
        width, height = struct.unpack_from("<HH", content, 6)
        return width & 0x3FFF, height & 0x3FFF
    bits, start = (14, 1) if name == _LOSSLESS else (24, 4)
    packed = int.from_bytes(content[start : start + 6], "little")
    return packed % 2**bits + 1, (packed >> bits) % 2**bits + 1
