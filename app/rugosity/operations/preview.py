"""Any readable image as a picture that a browser can show, with its mask as the engine reads it."""

import math
from base64 import b64encode
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import InvalidOptionsError, RugosityError
from rugosity.core.limits import Limits
from rugosity.core.model import Box, Coordinate, Notice, Options, Reply
from rugosity.drawing.pictures import display, encode_png, scaled
from rugosity.io.image import Window
from rugosity.io.labels import Labels
from rugosity.io.masks.marking import Drawing
from rugosity.io.masks.marks import label_list
from rugosity.io.masks.segments import Parts
from rugosity.io.pyramid import reduced_by
from rugosity.operations.image_info import ImageInfo
from rugosity.operations.operation import File, Job, Operation, Outcome
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes
from rugosity.operations.slides.slide import Slide, area
from rugosity.options.inputs import Axes, Decode, InputOptions, NameOrIndex
from rugosity.options.parsing import split_list

_OUTSIDE = (20, 45, 90, 150)
_OUTLINES = ((255, 210, 63, 255), (80, 227, 194, 255), (255, 122, 182, 255), (140, 190, 255, 255))
_MOST_NAMED = 2000
_SECONDS_PER_SEGMENT, _SECONDS_PER_SLIDE_PIXEL = 1e-4, 3e-8
# The two layers, each as an array, a PNG and text.
_BYTES_PER_SHOWN_PIXEL = 24
_DARKEST_KEPT = 16


def _as_sides(sides: Any) -> Any:
    sides = [sides] if isinstance(sides, str) else sides
    return [part for side in sides for part in split_list(str(side))] if isinstance(sides, list) else sides


class PreviewOptions(Options):
    """Which frame to show, and how large."""

    frame: int | None = Field(
        None, ge=0, description="Counted from 0. By default, the first that fits the rest."
    )
    max_side: int = Field(2048, ge=1, le=8192, description="A larger image is reduced to this longer side.")
    box: Annotated[tuple[Coordinate, ...] | None, BeforeValidator(_as_sides)] = Field(
        None, min_length=4, max_length=4, description="Show only this part: x,y,width,height."
    )
    axes: Axes = None
    channel: NameOrIndex = Field(
        "luma", description="A name or an index. By default a picture has its colors."
    )
    series: NameOrIndex | None = Field(None, description="Which of the file's images. By default, the first.")
    z: int | None = Field(None, ge=0, description="The slice, counted from 0.")
    t: int | None = Field(None, ge=0, description="The time point, counted from 0.")
    labels: bool = Field(False, description="Read the mask as a `labels` region does, and outline each.")
    mask_labels: Annotated[tuple[int | float | str, ...] | None, BeforeValidator(label_list)] = Field(
        None, min_length=1, max_length=100_000, description="The parts of the mask that are inside."
    )


class ShownSegment(Reply):
    name: str
    box: Box


class Preview(Reply):
    image: ImageInfo
    dimensions: int = Field(description="The default of the option `dimensions` for this file.")
    frame: int
    channel: str | None
    z: int | None
    t: int | None
    box: Box = Field(description="The part of the image that is shown.")
    picture: str = Field(description="A PNG, in Base64.")
    stretched: bool = Field(description="The picture's brightness is not the stored value.")
    mask: str | None = Field(
        description="A PNG to lay over it, which dims the outside and outlines segments."
    )
    inside_pixels: int | None = Field(description="Of the mask, in the entire plane. Null for a slide.")
    fullest_slice: int | None = Field(
        description="Where a volume's mask is largest, if no slice was chosen and the first has none of it."
    )
    segments: list[ShownSegment] = Field(description=f"The first {_MOST_NAMED:,} in this plane.")
    warnings: list[Notice]


class _Part(NamedTuple):
    """The box as it was read."""

    plane: Plane
    window: Window
    """Where it lies in the plane and its mask."""
    labels: Parts | None
    label_window: Window
    named: Parts | None
    """The same parts, in the image's coordinates."""


def _preview(job: Job[PreviewOptions]) -> Outcome[Preview]:
    options, limits = job.options, job.limits
    planes, inputs = _open(job, options.series)
    box = _box(planes, options)
    reduction = max(1, max(box.shape) / options.max_side)
    shown = math.ceil(box.width * box.height / reduction**2)
    held = planes.window_bytes(shown) if planes.is_slide else planes.held_bytes
    limits.require_memory(
        held + _BYTES_PER_SHOWN_PIXEL * shown, lambda: "Use a smaller max_side, or send a smaller image."
    )
    part = _of_slide(planes, box, reduction, limits) if planes.is_slide else _of_plane(planes, box)
    plane, named = part.plane, part.named
    picture, stretched = _picture(plane, part.window)
    picture = scaled(picture, min(1, options.max_side / max(picture.shape[:2])))
    shade = _shade(part, picture.shape[:2], limits) if plane.outlined else None
    counted = plane.outlined and not planes.is_slide
    inside = np.count_nonzero(plane.mask) if counted and plane.mask is not None else None
    lost = inside == 0 and (options.frame, options.z) == (None, None) and planes.image.dimensions == 3
    png = encode_png(picture)
    reply = Preview(
        image=planes.info(in_part=planes.is_slide),
        dimensions=planes.image.dimensions,
        frame=plane.index,
        **plane.place._asdict(),
        box=box,
        picture=b64encode(png).decode(),
        stretched=stretched,
        mask=None if shade is None else b64encode(encode_png(shade)).decode(),
        inside_pixels=inside,
        fullest_slice=_fullest_slice(job, inputs) if lost else None,
        segments=_segments(named) if named else [],
        warnings=planes.warnings,
    )
    return Outcome(reply, (png, picture, shade))


def _open(job: Job[PreviewOptions], series: int | str | None) -> tuple[Planes, InputOptions]:
    """At the first plane that fits the options. Scoring would refuse to choose, and a preview need not."""
    options = job.options
    chosen = options.model_dump(include=set(Decode.model_fields)) | {"series": series}
    if all(chosen[name] is None for name in ("frame", "z", "t")) and chosen["channel"] == "luma":
        chosen["frame"] = 0
    inputs = InputOptions(decode=Decode(**chosen), mask_labels=options.mask_labels)
    try:
        planes = Planes(job.image, job.mask, inputs, job.limits, labels=options.labels, slides=True)
    except RugosityError as refusal:
        if series is not None or "decode.series" not in refusal.detail:
            raise
        return _open(job, 0)
    planes.keep_first()
    return planes, inputs


def _of_plane(planes: Planes, box: Box) -> _Part:
    plane, (rows, columns) = planes.only_plane(each=True), box.slices
    return _Part(plane, (rows, columns), plane.labels, (rows, columns), plane.labels)


def _of_slide(planes: Planes, box: Box, reduction: float, limits: Limits) -> _Part:
    """From the pyramid's level that is just fine enough."""
    resolution = reduced_by(planes.image, reduction, reduction)
    read = area((resolution.stored or resolution).window(box.slices))
    limits.admit(read * _SECONDS_PER_SLIDE_PIXEL, lambda: "Show a smaller box, or save it as a pyramid.")
    marking = planes.open_marking(reduced=True)
    slide, window = Slide(planes, resolution, marking), resolution.window(box.slices)
    plane = slide.plane(planes.groups[0], window)
    entire = slice(0, plane.pixels.shape[0]), slice(0, plane.pixels.shape[1])
    if isinstance(marking, Drawing):
        segments = slide.segments(plane.index)
        plane.mask = segments.union(window)
        return _Part(plane, entire, segments, window, slide.segments(plane.index, full=True))
    if marking is None:
        return _Part(plane, entire, None, entire, None)
    values = slide.mask_values(plane.index, window)
    plane.mask = values != 0
    return _Part(plane, entire, Labels(values) if marking.labelled else None, entire, None)


def _segments(parts: Parts) -> list[ShownSegment]:
    rows = range(min(len(parts.extents.label), _MOST_NAMED))
    return [ShownSegment(name=parts.name(row), box=Box.of(parts.extents.box(row))) for row in rows]


def _fullest_slice(job: Job[PreviewOptions], inputs: InputOptions) -> int | None:
    with suppress(RugosityError):  # The slice can be shown even where its volume cannot be read.
        planes = Planes(job.image, job.mask, inputs, job.limits, dimensions=3, labels=job.options.labels)
        planes.keep_first()
        job.limits.require_memory(2 * planes.held_bytes, str)
        if (mask := next(planes.read()).mask) is not None and mask.any():
            return planes.image.indices.get("Z", [0])[0] + int(mask.sum(axis=(1, 2)).argmax())
    return None


def _box(planes: Planes, options: PreviewOptions) -> Box:
    height, width = planes.shape
    x, y, across, down = options.box or (0, 0, width, height)
    if not (0 < across <= width - x and 0 < down <= height - y):
        raise InvalidOptionsError(f"The box must hold a pixel, and lie within the {width}×{height} image.")
    return Box(x=x, y=y, width=across, height=down)


def _picture(plane: Plane, window: Window) -> tuple[Array, bool]:
    """Upright and in color, with invalid pixels transparent. The entire plane sets the brightness."""
    pixels = np.dstack(plane.colors) if plane.is_luma else plane.pixels
    stretched = pixels.dtype != np.uint8 or bool(0 < pixels.max() < _DARKEST_KEPT)
    if stretched and pixels.dtype == np.uint8:  # Samples of one to four bits would all look black.
        pixels = pixels * np.uint8(255 // (2 ** int(pixels.max()).bit_length() - 1))
    picture = display(pixels, plane.valid)[window]
    if plane.valid is not None:
        picture = np.dstack([picture, plane.valid[window] * np.uint8(255)])
    return picture, stretched


def _shade(part: _Part, shape: tuple[int, ...], limits: Limits) -> Array:
    """RGBA. Each of its pixels stands for the image's pixel at its center."""
    assert part.plane.mask is not None
    shade = np.zeros((*shape, 4), np.uint8)
    shade[~part.plane.mask[np.ix_(*_centers(part.window, shape))]] = _OUTSIDE
    if part.labels is None:
        return shade
    lines, extents = _centers(part.label_window, shape), part.labels.extents
    limits.admit(len(extents.label) * _SECONDS_PER_SEGMENT, lambda: "Leave out `labels`.")
    for row in range(len(extents.label)):
        sides = zip(lines, extents.box(row), strict=True)
        place = tuple(slice(*np.searchsorted(line, (side.start, side.stop))) for line, side in sides)
        rows, columns = (line[span] for line, span in zip(lines, place, strict=True))
        if rows.size and columns.size:
            inside = part.labels.inside(row, np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
            sampled = inside[np.ix_(rows - rows[0], columns - columns[0])]
            shade[place][_outline(sampled)] = _OUTLINES[row % len(_OUTLINES)]
    return shade


def _centers(window: Window, shape: tuple[int, ...]) -> list[Array]:
    return [
        side.start + (2 * np.arange(count) + 1) * (side.stop - side.start) // (2 * count)
        for side, count in zip(window, shape, strict=True)
    ]


def _outline(inside: Mask) -> Mask:
    edge = inside.copy()
    edge[1:-1, 1:-1] &= ~(inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:])
    return edge


def _png(_: Job[PreviewOptions], outcome: Outcome[Preview]) -> File:
    import PIL.Image

    png, *layers = outcome.workings
    if layers[1] is None:
        return File(png)
    picture, shade = (PIL.Image.fromarray(layer).convert("RGBA") for layer in layers)
    return File(encode_png(np.asarray(PIL.Image.alpha_composite(picture, shade))))


PREVIEW = Operation(
    "/v1/preview", PreviewOptions, Preview, _preview, formats=("png", "json"), renderers={"png": _png}
)
