"""PNG, by libdeflate and one kernel: twice libpng's speed, and with depths and palette indices as stored."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

from rugosity.core.arrays import Array
from rugosity.io.formats import pillow
from rugosity.io.formats.checks import (
    check_length,
    check_size,
    damaged,
    invalid_header,
    too_few_pixels,
    unsupported,
)
from rugosity.io.formats.frames import (
    from_palette,
    from_samples,
    in_all_channels,
    keep_only,
    one_by_one,
    turned,
    unpack_bits,
    upright,
)
from rugosity.io.formats.metadata import aspect_of, exif_orientation, number, scale_of, upright_scale
from rugosity.io.formats.png_filters import unfilter
from rugosity.io.formats.values import is_gray
from rugosity.io.image import Frame, Image

_PALETTE, _METERS = 3, 1
# For each color type, its channels and the depths that it may have.
_TYPES = {0: (1, (1, 2, 4, 8, 16)), 2: (3, (8, 16)), 3: (1, (1, 2, 4, 8)), 4: (2, (8, 16)), 6: (4, (8, 16))}
# Editors add these without removing the last one. As in libpng, the first counts.
_REPEATABLE = (b"eXIf", b"pHYs", b"sCAL")
_DESCRIPTIVE = (b"IHDR", b"PLTE", b"tRNS", b"acTL", *_REPEATABLE)
# The top, left, row step and column step of each pass.
_ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


def open_file(data: bytes, max_pixels: int) -> Image:
    width, height, depth, kind, _, _, interlaced = struct.unpack_from(">IIBBBBB", data, 16)
    check_size(width, height, 1, max_pixels)
    channels, depths = _TYPES[kind]
    if depth not in depths or data[12:16] != b"IHDR":
        raise invalid_header()
    chunks, stream = _split(data)
    palette = _palette(chunks) if kind == _PALETTE else None
    orientation = exif_orientation(chunks.get(b"eXIf", b""))

    def still(index: int) -> Frame:
        samples = _decode(stream, height, width, channels, depth, bool(interlaced))
        if palette is not None:
            return upright(image, from_palette(image, index, samples, palette), orientation)
        frame = from_samples(image, index, samples)
        if len(key := chunks.get(b"tRNS", b"")) == 2 * channels:
            clear = in_all_channels(frame.pixels == np.frombuffer(key, ">u2")[:3])
            keep_only(image, frame, ~clear, "transparent pixels")
        return upright(image, frame, orientation)

    color = channels > 2 if palette is None else not is_gray(palette)
    dtype = "uint16" if depth == 16 else "uint8"
    image = Image("png", *turned((width, height), orientation), 1, dtype, color, False, one_by_one(still))
    image.has_alpha = channels == 4
    image.all_valid = channels % 2 == 1 and b"tRNS" not in chunks and b"acTL" not in chunks
    if len(density := chunks.get(b"pHYs", b"")) == 9:
        across, down = struct.unpack_from(">II", density)
        image.aspect = aspect_of(down, across, orientation)
    if len(sides := chunks.get(b"sCAL", b"")[1:].split(b"\0")) == 2 and chunks[b"sCAL"][0] == _METERS:
        wide, high = (1e3 * number(side.decode("latin-1")) for side in sides)
        image.scales = [upright_scale(scale_of(high, wide, "PNG sCAL"), orientation)]
    if (frames := int.from_bytes(chunks.get(b"acTL", b"")[:4])) > 1:
        check_size(width, height, frames, max_pixels)
        image.frame_count = frames
        if depth == 16 and channels > 1:
            raise unsupported("an animated PNG with 16-bit color or alpha")
        image.decode = lambda indices: pillow.read(image, data, indices, orientation)
    return image


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and end of each chunk's content."""
    position, name = 8, b""
    while name != b"IEND":
        check_length(data, position + 12)
        length, name = struct.unpack_from(">I4s", data, position)
        check_length(data, position + 12 + length)
        yield name, position + 8, position + 8 + length
        position += 12 + length


def _split(data: bytes) -> tuple[dict[bytes, bytes], list[memoryview]]:
    """The chunks that describe the pixels, and the pieces of their stream, which has its own checksum."""
    chunks: dict[bytes, bytes] = {}
    stream, view = [], memoryview(data)
    for name, start, end in _chunks(data):
        if name == b"IDAT":
            stream.append(view[start:end])
        elif name in _DESCRIPTIVE:
            differs = chunks.setdefault(name, data[start:end]) != data[start:end] and name not in _REPEATABLE
            if differs or zlib.crc32(view[start - 4 : end]) != int.from_bytes(view[end : end + 4]):
                raise damaged("a header chunk is repeated or fails its checksum")
    return chunks, stream


def _palette(chunks: dict[bytes, bytes]) -> Array:
    colors = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    alpha = chunks.get(b"tRNS", b"").ljust(len(colors), b"\xff")
    return np.column_stack([colors, np.frombuffer(alpha, np.uint8, len(colors))])


def _decode(
    stream: list[memoryview], height: int, width: int, channels: int, depth: int, interlaced: bool
) -> Array:
    passes = []
    for top, left, down, across in _ADAM7 if interlaced else ((0, 0, 1, 1),):
        rows, columns = len(range(top, height, down)), len(range(left, width, across))
        if rows and columns:
            size = rows * (1 + (columns * channels * depth + 7) // 8)
            passes.append((np.s_[top::down, left::across], rows, columns, size))
    # The buffer's size also stops a stream that holds more than the header declares.
    filtered = np.empty(sum(size for *_, size in passes), np.uint8)
    if len(imagecodecs.deflate_decode(b"".join(stream), out=filtered.data)) < filtered.size:
        raise too_few_pixels()
    if not interlaced:
        return _samples(filtered.reshape(height, -1), width, channels, depth)
    shape = (height, width, channels) if channels > 1 else (height, width)
    samples = np.empty(shape, np.uint16 if depth == 16 else np.uint8)
    for place, rows, columns, size in passes:
        samples[place] = _samples(filtered[:size].reshape(rows, -1), columns, channels, depth)
        filtered = filtered[size:]
    return samples


def _samples(filtered: Array, width: int, channels: int, depth: int) -> Array:
    rows = unfilter(filtered, max(1, channels * depth // 8))
    if depth < 8:
        return unpack_bits(rows, depth, width)
    if depth == 16:
        flat = rows.reshape(-1)
        flat.view(np.uint16)[:] = flat.view(">u2")  # In one dimension NumPy swaps in place, and fast.
        rows = rows.view(np.uint16)
    return rows.reshape(-1, width, channels) if channels > 1 else rows
