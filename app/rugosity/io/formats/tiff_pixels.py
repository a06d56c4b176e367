"""A TIFF page's strips or tiles: checked against the header, then decoded by the fastest route."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffPage

from rugosity.core.arrays import Array
from rugosity.io.formats import jpeg, jpeg2000, losses, webp
from rugosity.io.formats.checks import check_length, check_size, damaged, too_few_pixels, unsupported
from rugosity.io.formats.frames import native, samples_at
from rugosity.io.formats.tiff_file import KEPT_TILE_BYTES, OpenTiff
from rugosity.io.image import Window

_JPEG = (6, 7, 33007, 34892)
_JPEG2000 = (33003, 33004, 33005, 34712)
_JPEG2000_YCBCR = 33003
_JPEG_XL = (50002, 52546)
_MAY_LOSE = (*_JPEG, *_JPEG2000, *_JPEG_XL, COMPRESSION.LERC, COMPRESSION.WEBP, COMPRESSION.WEBP_DEPRECATED)
# Tiles may reach past the image's edges, but not by more pixels than this.
_MAX_OVERHANG = 2**26
_SMALL_FILE = 2**26


def check(data: OpenTiff, page: TiffPage, planes: int, max_pixels: int) -> None:
    """Refuse a page whose pixels are not all in the file, or that would decode to more than it declares."""
    if not data.in_part:
        _check_samples(page, page.imagewidth, page.imagelength, planes, max_pixels)
    if page.compression not in TIFF.DECOMPRESSORS or (page.is_subsampled and page.compression not in _JPEG):
        raise unsupported("a TIFF with this compression or chroma subsampling")
    segments = math.prod(page.chunked)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength, page.tiledepth, max(max_pixels, _MAX_OVERHANG))
        if segments * math.prod(page.chunks) > 4 * page.size + _MAX_OVERHANG:
            raise damaged("its tiles are far larger than the image")
    places = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    # A sparse file leaves out its empty strips or tiles, and gives them neither a place nor a length.
    if len(places) < segments or any(count and not offset for offset, count in places):
        raise damaged("some of its strips or tiles are missing")
    if page.is_contiguous and not _is_sparse(page):
        check_length(data, page.dataoffsets[0] + page.nbytes // page.imagedepth * planes)
        if 0 < sum(page.databytecounts) < page.nbytes:
            raise too_few_pixels()
    elif any(offset and not count for offset, count in places) or planes > page.imagedepth:
        raise damaged("some of its strips or tiles are missing")
    else:
        check_length(data, max(map(sum, places)))


def _check_samples(page: TiffPage, width: int, height: int, planes: int, max_pixels: int) -> None:
    check_size(width, height, planes * math.ceil(page.samplesperpixel / 5), max_pixels)


def is_lossy(pages: Iterable[tuple[OpenTiff, TiffPage]]) -> bool:
    for data, page in pages:
        for index, segment in _segments(data, page) if page.compression in _MAY_LOSE else ():
            if page.compression in _JPEG2000:  # Its stream may have to be decoded.
                _check_stream(segment, index, page)
            if _has_lost(segment, page):
                return True
    return False


def _has_lost(segment: bytes, page: TiffPage) -> bool:
    if page.compression in _JPEG:
        return jpeg.read_header(segment).lossy
    if page.compression in _JPEG2000:
        return jpeg2000.is_lossy(segment)
    if page.compression in _JPEG_XL:
        return losses.jpeg_xl_is_lossy(segment)
    if page.compression == COMPRESSION.LERC:
        return losses.lerc_is_lossy(segment)
    return webp.is_lossy(segment)


def _is_sparse(page: TiffPage) -> bool:
    return 0 in page.dataoffsets


def _is_raw(page: TiffPage) -> bool:
    return page.is_final and not _is_sparse(page) and not page.is_tiled


def chunk_of(page: TiffPage) -> tuple[int, int]:
    """The height and width of the least that can be read."""
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return 1 if _is_raw(page) else max(1, min(page.rowsperstrip, page.imagelength)), page.imagewidth


def decodes_to_ycbcr(page: TiffPage) -> bool:
    converted = page.compression in _JPEG and page.planarconfig == 1
    return page.compression == _JPEG2000_YCBCR or (page.photometric == PHOTOMETRIC.YCBCR and not converted)


def decode(data: OpenTiff, page: TiffPage, window: Window | None, max_pixels: int) -> Callable[[int], Array]:
    """A function from a plane's number to its (height, width, samples) within the window."""
    separate, depth, height, width, interleaved = page.shaped
    rows, columns = part = window or (slice(0, height), slice(0, width))
    dtype, size = np.dtype(page.dtype), (rows.stop - rows.start, columns.stop - columns.start)
    raw = _is_raw(page)
    _check_samples(page, size[1], size[0], 1 if raw else depth, max_pixels)
    if raw:
        return lambda plane: _read_raw(data, page, plane, part)
    if not window and _suits_libtiff(data, page):
        samples = imagecodecs.tiff_decode(data.entire, page.index, out=np.empty(page.shape, dtype))
    else:
        samples = _assemble(data, page, part, max_pixels)
    samples = native(samples).reshape(separate, depth, *size, interleaved)
    return lambda plane: np.moveaxis(samples[:, plane, ..., 0], 0, 2) if separate > 1 else samples[0, plane]


def _read_raw(data: OpenTiff, page: TiffPage, plane: int, window: Window) -> Array:
    (rows, columns), (separate, depth, height, width, samples) = window, page.shaped
    dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
    shape, step = (rows.stop - rows.start, columns.stop - columns.start, samples), samples * dtype.itemsize
    start = page.dataoffsets[0] + ((plane * height + rows.start) * width + columns.start) * step
    runs, length = (1, shape[0] * width) if shape[1] == width else shape[:2]
    firsts = (layer * depth * height + run for layer in range(separate) for run in range(runs))
    lines = b"".join([data.at(start + row * width * step, length * step) for row in firsts])
    if separate > 1:
        return np.moveaxis(samples_at(lines, 0, dtype, (separate, *shape[:2])), 0, 2)
    return samples_at(lines, 0, dtype, shape)


def _assemble(data: OpenTiff, page: TiffPage, window: Window, max_pixels: int) -> Array:
    """Decode the strips or tiles that the window touches. Those that the file leaves out hold no data."""
    (rows, columns), (separate, depth, height, width, interleaved) = window, page.shaped
    tall, wide = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    if not page.is_tiled:
        _check_samples(page, wide, tall, 1, max_pixels)
    down, across = -(-height // tall), -(-width // wide)
    touched = product(
        range(math.prod(page.chunked) // (down * across)),
        range(rows.start // tall, -(-rows.stop // tall)),
        range(columns.start // wide, -(-columns.stop // wide)),
    )
    shape = (separate, depth, rows.stop - rows.start, columns.stop - columns.start, interleaved)
    samples = np.zeros(shape, page.dtype) if not page.nodata else np.full(shape, page.nodata, page.dtype)
    indices = ((layer * down + row) * across + column for layer, row, column in touched)
    for index in filter(page.databytecounts.__getitem__, indices):
        block, (sample, z, y, x, _) = tile = data.kept.pop((page.offset, index), None) or _decoded(
            data, page, index
        )
        top, left = max(y, rows.start), max(x, columns.start)
        passed = min(y + tall, height) <= rows.stop and min(x + wide, width) <= columns.stop
        if page.is_tiled and not (passed and (top, left) == (y, x)):
            data.kept[page.offset, index] = tile
            # Windows move right and down, so a tile whose far corner they have reached is the first to go.
            data.kept.move_to_end((page.offset, index), last=not passed)
            while len(data.kept) * block.nbytes > KEPT_TILE_BYTES:
                data.kept.popitem(last=False)
        block = block[: depth - z, top - y : rows.stop - y, left - x : columns.stop - x]
        place = samples[sample, z:, top - rows.start :, left - columns.start :]
        place[: block.shape[0], : block.shape[1], : block.shape[2]] = block
    return samples


def _decoded(data: OpenTiff, page: TiffPage, index: int) -> tuple[Array, tuple[int, ...]]:
    segment = _segment(data, page, index)
    _check_stream(segment, index, page)
    block, place, _ = page.decode(segment, index, jpegtables=page.jpegtables)
    assert block is not None
    return block, place


def _suits_libtiff(data: OpenTiff, page: TiffPage) -> bool:
    """libtiff undoes LZW twice as fast as tifffile, but takes the entire file and misreads rarer layouts."""
    return (
        page.compression == COMPRESSION.LZW
        and page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
        and page.bitspersample in (8, 16, 32)
        and page.imagedepth == 1
        and not _is_sparse(page)
        and not page.parent.is_lsm
        and not page.is_subifd
        and 100 * page.index < page.nbytes  # It walks past all earlier pages on every call.
        and len(data) <= max(2 * sum(page.databytecounts), 0 if data.in_part else _SMALL_FILE)
    )


def _segments(data: OpenTiff, page: TiffPage) -> Iterator[tuple[int, bytes]]:
    for index in range(math.prod(page.chunked)):
        if page.databytecounts[index]:
            yield index, _segment(data, page, index)


def _segment(data: OpenTiff, page: TiffPage, index: int) -> bytes:
    """A tile of an NDPI is the part of one large JPEG up to a restart marker."""
    stored = data.at(page.dataoffsets[index], page.databytecounts[index])
    return page.jpegheader + stored[:-2] + jpeg.END if page.jpegheader else stored


def _check_stream(segment: bytes, index: int, page: TiffPage) -> None:
    """Image codecs take their size from their own stream, where byte codecs are told it."""
    if page.compression not in TIFF.IMAGE_COMPRESSIONS and page.compression != COMPRESSION.LERC:
        return
    shape = page.decode(None, index)[2]
    if page.compression in _JPEG:
        header = jpeg.read_header(segment)
        _check_fit(header.width, header.height, page, shape)
        jpeg.check_scans(segment, header)
    elif page.compression in _JPEG2000:
        stream = jpeg2000.read_header(segment)
        _check_fit(stream.width, stream.height, page, shape)
        jpeg2000.check_tiles(segment, stream)
    elif page.compression == COMPRESSION.WEBP:
        if set(webp.declared_sizes(segment)) != {(shape[2], shape[1])}:
            raise damaged("a strip or tile is not of the size that its header declares")
    else:
        # The rare codecs are tried on an array of the declared size, which they refuse if it is wrong.
        TIFF.DECOMPRESSORS[page.compression](segment, out=np.empty(shape, page.dtype).squeeze())


def _check_fit(width: int, height: int, page: TiffPage, shape: tuple[int, ...]) -> None:
    # Writers may round a strip up to whole blocks.
    if width > shape[2] + 16 or height > max(shape[1], page.rowsperstrip) + 16:
        raise damaged("a strip or tile is larger than its header declares")
