"""TIFF, BigTIFF, ImageJ and OME: which pages and planes are frames, and what is known of each."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from rugosity.core.arrays import Array
from rugosity.core.errors import UnsupportedImageError
from rugosity.core.geometry import Geometry
from rugosity.io.formats import microscopes, tiff_pixels
from rugosity.io.formats.array import open_block
from rugosity.io.formats.axes import AxesHint, check_picture, frame_axes
from rugosity.io.formats.checks import check_size, unsupported
from rugosity.io.formats.frames import keep_only, upright
from rugosity.io.formats.metadata import aspect_of, upright_scale
from rugosity.io.formats.ome_planes import FileSet, Located, Stack
from rugosity.io.formats.request import Request
from rugosity.io.formats.tiff_axes import Layout, layout_of
from rugosity.io.formats.tiff_file import OpenTiff
from rugosity.io.formats.tiff_page import Page, interpret
from rugosity.io.formats.values import rescale
from rugosity.io.image import Frame, Image, Window
from rugosity.io.source import Source

_STK_PLANES, _MAGNIFICATION = 33629, 65421
_PHOTOGRAPH = re.compile(r"\AAperio[^\n]*\s+(label|macro) |<ImageType>(Label|Overview)<")
_DISPLAYED = (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE)
_WARNINGS = {
    "pages_skipped": "The file has pages of another size than its largest. They were not scored.",
    "calibration_ignored": "The file has an ImageJ calibration that is not a straight line, and its stored "
    "numbers were scored. To score the calibrated ones, convert the image to 32 bits in ImageJ.",
    "planes_missing": "This OME-TIFF describes planes that were not found, and the rest were scored. "
    "One of several files is read entire only by its path, with the others beside it.",
}


def open_source(source: Source, request: Request) -> Image:
    data = OpenTiff(source, in_part=request.in_part)
    file, files, max_pixels = data.file, FileSet(source, data), request.max_pixels
    if not request.in_part:
        check_size(file.pages.first.imagewidth, file.pages.first.imagelength, 1, max_pixels)
    stacks, located = _chosen_pages(data, files, request)
    pages, others = _main_pages(located)
    first = pages[0]
    if len(data.pages) == len(located) == 1 and first.tiff.is_contiguous:
        first.planes = max(first.planes, _planes_without_pages(file))
    for page in pages:
        tiff_pixels.check(page.data, page.tiff, page.planes, max_pixels)
        if page.mask is not None:
            tiff_pixels.check(page.data, page.mask, 1, max_pixels)
    owners = {id(page): stack for stack in stacks for _, page in stack.pages}
    kept = {id(page.tiff) for page in pages}
    stacks = [stack for stack in stacks if id(stack.pages[0][1]) in kept]
    instrument = microscopes.instrument_of(file, first.tiff)
    indices = _apply_series(instrument, stacks, first.planes)

    layout = layout_of(file, pages, instrument.axes, AxesHint(request.axes, request.like))
    if layout.follows(first):
        image = _by_page(pages, instrument, layout, max_pixels)
        image.aspect = aspect_of(*microscopes.resolution(first.tiff), first.orientation)
        scales = []
        for page in pages:
            stated = stack.series.scale if (stack := owners.get(id(page.tiff))) else instrument.scale
            scale = upright_scale(stated if stated.spacing else instrument.scale, page.orientation)
            scales += [scale] * page.frames
        image.scales = scales if len(set(scales)) > 1 else scales[:1]
        if first.orientation == 1 and not instrument.bar_rows:
            image.levels = tuple(level.shaped[2:4] for level in _levels(first, alone=len(pages) == 1))
    else:
        image = _rearranged(pages, instrument, layout, max_pixels)
    image.loss = partial(tiff_pixels.is_lossy, [(page.data, page.tiff) for page in pages])
    image.indices = indices if not request.axes and image.frame_axes == frame_axes(instrument.axes) else {}
    if any(instrument.channels) and len(instrument.channels) == image.frame_axes.get("C", 1):
        image.channels = instrument.channels
    if len(image.scales) == 1 and image.spacing and 0 < instrument.slice_spacing < math.inf:
        image.geometry = Geometry((float(f"{instrument.slice_spacing:.12g}"), *image.spacing))
    image.series = tuple(series.name for series in files.series) if len(files.series) > 1 else ()
    if skipped := len(located) - len(pages) - sum(page.mask is not None for page in pages):
        image.note(f"{skipped} of {len(located)} pages skipped: thumbnails, masks or another size")
    missing = sum(page.frames for page in pages) < sum(stack.series.planes for stack in stacks)
    image.scanned = file.is_svs or first.tiff.is_ndpi
    others = 0 if image.scanned else others  # Its thumbnail is not marked as one.
    found = (others, instrument.calibration is None, missing or files.lacks_description)
    image.warnings |= {code: text for (code, text), due in zip(_WARNINGS.items(), found, strict=True) if due}
    image.other_images = bool(others) and file.is_ome and request.series is None
    return image


def _chosen_pages(data: OpenTiff, files: FileSet, request: Request) -> tuple[list[Stack], list[Located]]:
    """The series asked for. Otherwise all that this file has a part of, and the pages that none claims."""
    if request.series is not None and files.series:
        stack = files.stack(files.series[request.series_among([series.name for series in files.series])])
        if not stack.pages:
            raise UnsupportedImageError("That series lies in another file. Send that one.")
        return [stack], stack.pages
    stacks = sorted(
        (stack for stack in map(files.stack, files.own_series()) if stack.pages),
        key=lambda stack: min(page.index for _, page in stack.pages),
    )
    claimed = {id(page): (file, page) for stack in stacks for file, page in stack.pages}
    taken = {*claimed, *(id(page) for series in files.photographs for _, page in files.stack(series).pages)}
    return stacks, [*claimed.values(), *((data, page) for page in data.pages if id(page) not in taken)]


def _apply_series(
    instrument: microscopes.Instrument, stacks: list[Stack], planes_per_page: int
) -> dict[str, list[int]]:
    """Series that are alike follow each other along Q. Gives the indices that their planes have."""
    if not stacks:
        return {}
    series, _, indices = stacks[0]
    if planes_per_page > 1 and len(stacks) == 1:
        indices = {axis: list(range(size)) for axis, size in series.sizes.items()}
        stacks = [stacks[0]._replace(indices=indices)]
    instrument.axes, instrument.channels = {}, ()
    if any((each.indices, each.series.channels) != (indices, series.channels) for each in stacks):
        return {}
    instrument.axes = {"Q": len(stacks), **{axis: len(found) for axis, found in indices.items()}}
    channels = indices.get("C", ())
    instrument.channels = tuple(series.channels[at] for at in channels if at < len(series.channels))
    if len(series.channels) > series.sizes.get("C", 1):  # The samples of a page are its channels.
        instrument.channels = tuple(series.channels)
    if all(each.series.slice_spacing == series.slice_spacing for each in stacks):
        instrument.slice_spacing = series.slice_spacing or instrument.slice_spacing
    return {axis: found for axis, found in indices.items() if series.sizes[axis] > 1}


def _by_page(pages: list[Page], instrument: microscopes.Instrument, layout: Layout, max_pixels: int) -> Image:
    """The usual case, in which each frame lies within one page."""
    first, sizes = pages[0], layout.sizes
    if layout.named and sizes.get("S", 1) == 1:
        for page in pages:
            page.split()
    starts = np.cumsum([0, *(page.frames for page in pages)])

    def decode(indices: Sequence[int], window: Window | None = None, level: int = 0) -> Iterator[Frame]:
        for number, group in groupby(indices, lambda index: int(starts.searchsorted(index, "right")) - 1):
            page = pages[number]
            if level:
                page = replace(page, tiff=_levels(page, alone=len(pages) == 1)[level - 1], mask=None)
                tiff_pixels.check(page.data, page.tiff, 1, max_pixels)
            plane = tiff_pixels.decode(page.data, page.tiff, window, max_pixels)
            covered = None
            if page.mask is not None:
                covered = tiff_pixels.decode(page.data, page.mask, window, max_pixels)(0)[..., 0] != 0
            for index in group:
                depth, channel = divmod(index - int(starts[number]), len(page.channels))
                samples = plane(depth)
                if layout.guessed and page.alpha == 3:
                    check_picture(samples)
                elif layout.guessed and page.no_data is None:
                    check_picture(samples[..., :3])
                frame = page.frame(image, index, samples, channel)
                if covered is not None:
                    keep_only(image, frame, covered, "pixels outside the file's mask page")
                _calibrate(image, frame, instrument, window[0].start if window else 0, page.tiff.imagelength)
                yield upright(image, frame, page.orientation)

    dtype, color = np.dtype(first.tiff.dtype).name, any(page.color for page in pages)
    image = Image("tiff", *first.size, int(starts[-1]), dtype, color, False, decode)
    # A part cannot show whether a fourth plane is an opacity, or whether signed planes make a picture.
    judged = layout.guessed and (first.alpha == 3 or dtype.startswith("int"))
    if not judged and all(page.orientation == 1 for page in pages):
        image.decode_window = lambda index, window, level: next(decode([index], window, level))
        image.chunk = tiff_pixels.chunk_of(first.tiff)
    image.layout = layout.letters
    as_stored = not instrument.bar_rows and instrument.calibration in (None, (1, 0))
    image.all_valid = as_stored and all(page.all_valid for page in pages)
    if math.prod(frame_axes(sizes).values()) == image.frame_count:
        image.frame_axes = frame_axes(sizes)
    if first.tiff.tags.valueof("PhotometricInterpretation") in _DISPLAYED and not (
        first.inverted or first.palette is not None
    ):
        image.note("display table ignored")
    return image


def _rearranged(
    pages: list[Page], instrument: microscopes.Instrument, layout: Layout, max_pixels: int
) -> Image:
    """For axes that run across the pages, as those of a saved (height, width, channels) array do."""
    first = pages[0].tiff
    if any((page.tiff.shaped, page.tiff.dtype) != (first.shaped, first.dtype) for page in pages):
        raise unsupported("other axes into a TIFF whose pages differ in their samples")
    for page in pages:
        page.split()
        page.palette, page.orientation = None, 1
    stored = _by_page(pages, instrument, Layout("", ()), max_pixels)
    read = stored.decode
    del stored.decode, stored.decode_window  # They refer back to it, which would keep the file open.

    @cache
    def load() -> Array:
        block = np.ma.stack(
            [
                np.ma.array(frame.pixels, mask=np.ma.nomask if frame.valid is None else ~frame.valid)
                for frame in read(range(stored.frame_count))
            ]
        )
        if first.shaped[-1] > 1:
            block = block.reshape(-1, first.shaped[-1], stored.height, stored.width).transpose(0, 2, 3, 1)
        return block.reshape(layout.shape)

    image = open_block("tiff", load, layout.shape, np.dtype(first.dtype), max_pixels, layout.letters)
    image.conversions = stored.conversions
    if layout.letters.replace("S", "").endswith("YX") and image.width == stored.width:
        image.scales = [instrument.scale]
    return image


def _main_pages(located: list[Located]) -> tuple[list[Page], int]:
    """The pages of the largest size, and how many others are not marked as thumbnails or pyramid levels."""
    located = [(data, page) for data, page in located if not _is_photograph(page)]
    if not located:
        raise UnsupportedImageError("The file holds only a slide's label or macro picture. Send the slide.")
    masks = [page for _, page in located if page.is_mask and not page.is_reduced]
    pages = [(data, page) for data, page in located if not page.is_reduced and not page.is_mask] or located
    area = max(page.imagewidth * page.imagelength for _, page in pages)
    largest = [interpret(data, page) for data, page in pages if page.imagewidth * page.imagelength == area]
    main = [page for page in largest if page.size == largest[0].size]
    for mask in masks:  # Each belongs to the last image before it.
        place = bisect_left(main, mask.index, key=lambda page: page.tiff.index)
        if place and not main[0].tiff.is_mask and mask.shaped[2:4] == main[place - 1].tiff.shaped[2:4]:
            main[place - 1].mask = mask
    levels = {id(level) for level in _levels(main[0], alone=len(main) == 1)}
    return main, sum(id(page) not in levels for _, page in pages) - len(main)


def _is_photograph(page: TiffPage) -> bool:
    """Of a slide's label, or of all its glass, as Hamamatsu, Aperio and PerkinElmer mark it."""
    if page.is_ndpi:
        return bool(page.tags.valueof(_MAGNIFICATION, 0) < 0)
    return not page.is_tiled and bool(_PHOTOGRAPH.search(page.description[:2000]))


def _levels(page: Page, *, alone: bool) -> list[TiffPage]:
    """Its smaller copies, largest first. Pictures of a slide's label are not tiled or not in proportion."""
    full = page.tiff
    beside = [each for each in page.data.pages if each.is_tiled] if alone and not full.parent.is_ome else []
    found = [
        each
        for each in ([each.aspage() for each in full.pages or ()] or beside)
        if each.imagewidth < full.imagewidth
        and (each.dtype, each.samplesperpixel, each.is_mask) == (full.dtype, full.samplesperpixel, False)
        and abs(each.imagelength * full.imagewidth - each.imagewidth * full.imagelength)
        <= full.imagewidth + full.imagelength
    ]
    return sorted(found, key=lambda each: -each.imagewidth)


def _planes_without_pages(file: TiffFile) -> int:
    """ImageJ's big stacks, MetaMorph's and tifffile's short form put all planes behind one page."""
    page = file.pages.first
    if page.is_imagej:
        return int((file.imagej_metadata or {}).get("images", 1))
    if page.is_stk:
        return int(page.tags[_STK_PLANES].count)
    if page.is_shaped and '"truncated": true' in page.description:
        return int(file.series[0].size // page.size)
    return 1


def _calibrate(image: Image, frame: Frame, instrument: microscopes.Instrument, top: int, height: int) -> None:
    """`top` is the frame's first row in a page of this height."""
    if instrument.calibration:
        rescale(image, frame, *instrument.calibration, "ImageJ calibration")
    if 0 < instrument.bar_rows < height:
        subject = np.ones(frame.pixels.shape[:2], np.bool_)
        subject[max(0, height - instrument.bar_rows - top) :] = False
        keep_only(image, frame, subject, f"data bar of {instrument.bar_rows} rows")
