"""A request's regions on a slide, numbered, so that any run of them can be made without the rest."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import InvalidOptionsError, TooManyRegionsError
from rugosity.core.model import Box
from rugosity.io.image import Window
from rugosity.io.labels import Extents, Slices, label_name
from rugosity.io.masks.marking import Drawing, Raster
from rugosity.io.masks.runs import LabelRuns
from rugosity.io.polygons import Outline
from rugosity.io.pyramid import Resolution, coarsest
from rugosity.io.stains import is_tissue
from rugosity.operations.arrangement import Group
from rugosity.operations.slides.slide import Slide, area
from rugosity.regions.canvas import Cut
from rugosity.regions.grid import GridRegion
from rugosity.regions.shapes import LabelRegions, PolygonRegion, Region, cut_regions, region_sizes

_MOST_CELLS = 2**24
# A tile's share of tissue is judged on the coarsest level that gives it this many pixels each way.
_JUDGED_SIDE = 8
_JUDGED_AT_ONCE = 2**20


class Tile(NamedTuple):
    """Any region of a slide."""

    id: str
    group: Group
    box: Slices
    """In level 0."""
    window: Window
    """At the slide's resolution."""
    own: Callable[[Window], Mask] | None = None
    """Its shape, if it has one."""
    segment: str | None = None

    @property
    def is_label(self) -> bool:
        return isinstance(self.own, _Labelled)

    def cut(self, slide: Slide) -> Cut:
        frame, inside = self.group.frames[0][0], None
        if slide.marking and not self.is_label:
            drawn = isinstance(slide.marking, Drawing)
            inside = (
                slide.segments(frame).union(self.window)
                if drawn
                else slide.mask_values(frame, self.window) != 0
            )
        if self.own:
            inside = self.own(self.window) if inside is None else inside & self.own(self.window)
        return Cut(self.id, self.window, inside, self.own is not None, self.segment)


class _Labelled(partial[Mask]):
    """A shape that comes from the mask, and so lies within it."""


class Run(NamedTuple):
    """What one region of a request may give in one frame."""

    name: str
    sides: Array
    """The height and width of each, in level 0."""
    tiles: Callable[[int, int], Iterator[Tile]]
    """Those that are kept, from one number up to another."""


def run_of(slide: Slide, group: Group, name: str, region: Region) -> Run:
    shape, resolution = slide.planes.shape, slide.resolution
    if isinstance(region, GridRegion):
        return _grid(slide, group, name, region)
    if isinstance(region, LabelRegions):
        return _labels(slide, group, name, f"{region.id}_" if region.id else "")
    if isinstance(region, PolygonRegion):
        region_sizes([region.model_copy(update={"id": name})], shape, None, None)
        outline = Outline.of([region.points])
        top, left, bottom, right = outline.bounds
        box: Slices = slice(top, bottom), slice(left, right)
        own = Outline(outline.edges / np.tile(resolution.factors[::-1], 2)).inside
        tile = Tile(name, group, box, resolution.window(box), own)
    else:
        box = next(cut_regions([region.model_copy(update={"id": name})], shape, None, None)).slices
        tile = Tile(name, group, box, resolution.window(box))
    return Run(name, np.array([[side.stop - side.start for side in box]]), lambda *_: iter([tile]))


def _labels(slide: Slide, group: Group, name: str, prefix: str) -> Run:
    frame, resolution = group.frames[0][0], slide.resolution
    if isinstance(slide.marking, Raster | LabelRuns):
        found = slide.marking.extents_of(frame)

        def name_of(row: int) -> str:
            return label_name(found.label.item(row))

        start, stop = (
            np.minimum(np.ceil(edge * np.array(slide.mask_factors) - 0.5), slide.planes.shape).astype(
                np.int64
            )
            for edge in (found.start, found.stop)
        )
        stop = np.where(found.stop == slide.marking.size, slide.planes.shape, stop)
        found = found._replace(start=start, stop=stop)
    else:
        segments = slide.segments(frame, full=True)
        found, name_of = segments.extents, segments.name

    def inside(label: int, window: Window) -> Mask:
        if isinstance(slide.marking, Raster | LabelRuns):
            return np.asarray(slide.mask_values(frame, window) == label)
        reduced = slide.segments(frame)
        row = int(reduced.extents.label.searchsorted(label))
        if label in reduced.extents.label[row : row + 1]:
            return reduced.inside(row, window)
        return np.zeros(Box.of(window).shape, np.bool_)

    def tiles(start: int, stop: int) -> Iterator[Tile]:
        for row, box in enumerate(Extents(*(each[start:stop] for each in found)).boxes(), start):
            # An outline's own edge may reach half a pixel of level 0 past its box.
            window = resolution.window(box)
            if resolution.factors != (1, 1) and isinstance(slide.marking, Drawing):
                reduced = slide.segments(frame).extents
                at = int(reduced.label.searchsorted(found.label[row]))
                if found.label[row] in reduced.label[at : at + 1]:
                    rows, columns = reduced.box(at)
                    window = rows, columns
            yield Tile(prefix + name_of(row), group, box, window, _Labelled(inside, found.label[row]))

    return Run(name, found.stop - found.start, tiles)


def _grid(slide: Slide, group: Group, name: str, grid: GridRegion) -> Run:
    frame, resolution = group.frames[0][0], slide.resolution
    rows, columns = grid.sides(name, slide.planes.shape)
    if len(rows) * len(columns) > _MOST_CELLS:
        raise TooManyRegionsError(
            f"That grid has {len(rows) * len(columns):,} cells, and a slide may have {_MOST_CELLS:,}. "
            "Use larger cells."
        )
    if grid.tissue and not slide.image.color:
        raise InvalidOptionsError(
            "`tissue` tells stained tissue from glass by its color, and this image has none. "
            "Leave it out, and send a mask of the tissue, which may have a lower resolution."
        )
    cell = rows[0].stop, columns[0].stop
    overview = coarsest(slide.image, *(side / _JUDGED_SIDE for side in cell))

    def tiles(start: int, stop: int) -> Iterator[Tile]:
        for row in range(start // len(columns), -(-stop // len(columns))):
            first = row * len(columns)
            kept: dict[int, str | None] = dict.fromkeys(
                range(max(start - first, 0), min(stop - first, len(columns)))
            )
            if isinstance(slide.marking, Drawing):
                holder = slide.segments(frame).holder
                kept = {
                    at: held for at in kept if (held := holder(resolution.window((rows[row], columns[at]))))
                }
            if grid.tissue:
                shares = _tissue(slide, frame, overview, rows[row], [columns[at] for at in kept])
                kept = {at: kept[at] for at, share in zip(kept, shares, strict=True) if share >= grid.tissue}
            for at, segment in kept.items():
                box = rows[row], columns[at]
                yield Tile(f"{name}_r{row}_c{at}", group, box, resolution.window(box), None, segment)

    largest = [max(side.stop - side.start for side in sides) for sides in (rows, columns)]
    return Run(name, np.broadcast_to(largest, (len(rows) * len(columns), 2)), tiles)


def _tissue(
    slide: Slide, frame: int, overview: Resolution, row: slice, columns: list[slice]
) -> Iterator[float]:
    """The share of tissue in these cells of one row."""
    rows = overview.span(0, row.start, row.stop)
    spans = [overview.span(1, side.start, side.stop) for side in columns]
    reach, strip, totals = math.ceil(_JUDGED_AT_ONCE / (rows.stop - rows.start)), slice(0, 0), [0]
    for span in spans:
        if span.stop > strip.stop:
            strip = slice(span.start, max(span.stop, min(span.start + reach, spans[-1].stop)))
            seen = next(slide.read([frame], (rows, strip), overview.level))
            tissue = is_tissue(seen.pixels) if seen.valid is None else is_tissue(seen.pixels) & seen.valid
            totals = [0, *tissue.sum(axis=0).cumsum().tolist()]
        yield (totals[span.stop - strip.start] - totals[span.start - strip.start]) / area((rows, span))
