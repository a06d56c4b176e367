"""The parts of an image that are scored apart, and how they are cut out."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from rugosity.core.arrays import Mask
from rugosity.core.errors import InvalidOptionsError, quoted
from rugosity.core.model import MAX_COORDINATE, Box, Coordinate, Length, Options
from rugosity.io.labels import Slices
from rugosity.io.masks.segments import Parts, Segments
from rugosity.io.polygons import Outline

# How many regions, then the sides of each as (y, x) or (z, y, x), then its inside pixels.
RegionSize: TypeAlias = tuple[int, ...]
_MOST_COUNTED_CELLS, _MOST_SURVEYED_CELLS = 100_000, 2_000_000
_CELL_PIXELS = 1 << 14
_Position = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class Cut(NamedTuple):
    id: str
    slices: Slices
    mask: Mask | None
    """Of the box's size. None when neither the frame nor the region has a mask."""
    outlined: bool = False
    """The region has a shape of its own."""
    segment: str | None = None
    """For a grid's cell, the segment that it lies in."""

    @property
    def box(self) -> Box:
        return Box.of(self.slices)

    @property
    def size(self) -> int:
        """The pixels in its box."""
        return math.prod(_sides(self.slices)) if self.mask is None else self.mask.size


class _Canvas(NamedTuple):
    """The frame or volume that regions are cut from."""

    shape: tuple[int, ...]
    mask: Mask | None
    labels: Parts | None

    @property
    def entire(self) -> Slices:
        return tuple(slice(0, side) for side in self.shape)

    def cut(self, name: str, box: Slices, own: Mask | None = None) -> Cut:
        inside = self.inside(box)
        if own is not None:
            inside = own if inside is None else inside & own
        return Cut(name, box, inside, own is not None)

    def inside(self, box: Slices) -> Mask | None:
        if self.mask is not None:
            return self.mask[box]
        return self.labels.union(box) if isinstance(self.labels, Segments) else None

    def count_inside(self, box: Slices) -> int:
        return math.prod(_sides(box)) if self.mask is None else int(np.count_nonzero(self.mask[box]))

    def holding(self, name: str, rows: slice, columns: slice) -> Slices:
        """The rectangle, through all slices."""
        *_, height, width = self.shape
        if min(rows.start, columns.start) < 0 or columns.stop > width or rows.stop > height:
            box = Box.of((rows, columns))
            raise InvalidOptionsError(
                f"Region {quoted(name)}, {box.width}×{box.height} pixels at x={box.x}, y={box.y}, reaches "
                f"outside the {width}×{height} image. Move or shrink it; x counts columns from the "
                "left and y rows from the top."
            )
        return *self.entire[:-2], rows, columns

    def slices_for(self, name: str) -> int:
        if len(self.shape) < 3:
            raise InvalidOptionsError(
                f"Region {quoted(name)} has a depth, and planes are being scored. Set dimensions to 3."
            )
        return self.shape[0]


def _for_volumes(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class _Region(Options):
    id: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="Its name in the reply. For a grid or labels, the start of each name.",
    )

    @abstractmethod
    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]: ...

    @abstractmethod
    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]: ...


class Whole(_Region):
    """The entire image."""

    kind: Literal["whole"] = "whole"

    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]:
        return [(1, *canvas.shape, canvas.count_inside(canvas.entire))]

    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]:
        yield canvas.cut(name, canvas.entire)


class BoxRegion(_Region):
    """A rectangle that lies within the image, or a block of a volume."""

    kind: Literal["box"] = "box"
    x: Coordinate = Field(description="The first column, from the left.")
    y: Coordinate = Field(description="The first row, from the top.")
    width: Length = Field(description="Columns.")
    height: Length = Field(description="Rows.")
    z: Coordinate | None = _for_volumes("In a volume, the first slice. The default is 0.")
    depth: Length | None = _for_volumes("In a volume, the slices. The default is all from `z` on.")

    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]:
        box = self._box(name, canvas)
        return [(1, *_sides(box), canvas.count_inside(box))]

    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]:
        yield canvas.cut(name, self._box(name, canvas))

    def _box(self, name: str, canvas: _Canvas) -> Slices:
        box = canvas.holding(name, slice(self.y, self.y + self.height), slice(self.x, self.x + self.width))
        if self.z is None and self.depth is None:
            return box
        first, count = self.z or 0, canvas.slices_for(name)
        if first + (self.depth or 1) > count:
            raise InvalidOptionsError(
                f"Region {quoted(name)} reaches past the volume's {count} slices. Lower its z or its depth."
            )
        return slice(first, first + self.depth if self.depth else count), *box[1:]


class PolygonRegion(_Region):
    """The pixels whose centers lie inside an outline, by the even-odd rule. In a volume, in every slice."""

    kind: Literal["polygon"] = "polygon"
    points: tuple[tuple[_Position, _Position], ...] = Field(
        min_length=3,
        max_length=100_000,
        fail_fast=True,
        description="Corners as [x, y], the last joined to the first. [0, 0] is the image's top left corner.",
    )

    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]:
        outline, box = self._placed(name, canvas)
        inside = outline.pixels * math.prod(canvas.shape[:-2])
        return [(1, *_sides(box), min(inside, canvas.count_inside(box)))]

    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]:
        outline, box = self._placed(name, canvas)
        yield canvas.cut(name, box, np.tile(outline.inside(box[-2:]), (*canvas.shape[:-2], 1, 1)))

    def _placed(self, name: str, canvas: _Canvas) -> tuple[Outline, Slices]:
        outline = Outline.of([self.points])
        top, left, bottom, right = outline.bounds
        if top == bottom or left == right:
            raise InvalidOptionsError(
                f"Polygon {quoted(name)} is too thin to hold the center of any pixel. "
                "Give its points as [x, y] in pixels."
            )
        return outline, canvas.holding(name, slice(top, bottom), slice(left, right))


class _Axis(NamedTuple):
    """One side of a grid: `cells` cells, the nth of which starts at ⌊n · span / parts⌋."""

    length: int
    cells: int
    span: int
    parts: int

    def cuts(self) -> list[slice]:
        edges = [index * self.span // self.parts for index in range(self.cells)] + [self.length]
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def sizes(self) -> list[tuple[int, int]]:
        """How many cells there are of each length, without listing them."""
        if self.parts == 1:
            groups = [(self.length // self.span, self.span), (1, self.length % self.span)]
        else:
            short, longer = divmod(self.length, self.parts)
            groups = [(self.parts - longer, short), (longer, short + 1)]
        return [group for group in groups if all(group)]


class GridRegion(_Region):
    """Cells that cover the image, row by row. Give each axis a number of cells or a cell size.

    Under a mask of named segments, only the cells that hold a part of one.
    """

    kind: Literal["grid"] = "grid"
    rows: Length | None = Field(None, description="Rows of cells, whose heights differ by at most a pixel.")
    columns: Length | None = Field(None, description="Columns of cells, likewise.")
    width: Length | None = Field(None, description="A cell's width. The last column takes what is left.")
    height: Length | None = Field(None, description="A cell's height. The last row takes what is left.")
    layers: Length | None = _for_volumes("In a volume, layers of cells. The default is 1.")
    depth: Length | None = _for_volumes("In a volume, a cell's slices. The last layer takes what is left.")
    tissue: float | None = Field(
        None,
        ge=0,
        le=1,
        exclude_if=lambda value: value is None,
        description="On a stained slide, keep only the cells of which at least this share is tissue.",
    )

    @model_validator(mode="after")
    def _one_rule_per_axis(self) -> Self:
        if any(cells and size for cells, size in self._rules()):
            raise ValueError(
                "Give a grid `rows` or `height`, `columns` or `width`, and `layers` or `depth`, "
                "but not both of a pair."
            )
        if not any(map(any, self._rules())):
            raise ValueError("Give a grid `rows` and `columns`, or the `width` and `height` of a cell.")
        return self

    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]:
        axes = self._axes(name, canvas)
        tally: Counter[RegionSize] = Counter()
        cells = math.prod(axis.cells for axis in axes)
        if isinstance(canvas.labels, Segments) and cells <= _MOST_SURVEYED_CELLS:
            for _, box in self._cells(axes, canvas):
                tally[(*_sides(box), canvas.count_inside(box))] += 1
        elif canvas.mask is not None and cells <= _MOST_COUNTED_CELLS:
            # An average would hide one full cell among empty ones, which matters to a quadratic measure.
            *outer, across = (axis.cuts() for axis in axes)
            lefts, widths = [side.start for side in across], _sides(across)
            for band in product(*outer):
                counts = np.add.reduceat(canvas.mask[band].sum(axis=tuple(range(len(band)))), lefts).tolist()
                tally.update((*_sides(band), *cell) for cell in zip(widths, counts, strict=True))
        else:
            inside, total = canvas.count_inside(canvas.entire), math.prod(canvas.shape)
            for groups in product(*(axis.sizes() for axis in axes)):
                numbers, sides = zip(*groups, strict=True)
                tally[(*sides, math.prod(sides) * inside // total)] += math.prod(numbers)
        return [(count, *size) for size, count in tally.items()]

    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]:
        pattern = "_l{}_r{}_c{}" if self.layers or self.depth else "_r{}_c{}"
        for cell, box in self._cells(self._axes(name, canvas), canvas):
            own = name + pattern.format(*cell[-pattern.count("_") :])
            if not isinstance(canvas.labels, Segments):
                yield canvas.cut(own, box)
            elif segment := canvas.labels.holder(box):
                yield canvas.cut(own, box)._replace(segment=segment)

    def sides(self, name: str, shape: tuple[int, ...]) -> list[list[slice]]:
        """The cells' ranges along each axis."""
        return [axis.cuts() for axis in self._axes(name, _Canvas(shape, None, None))]

    @staticmethod
    def _cells(axes: list[_Axis], canvas: _Canvas) -> Iterator[tuple[tuple[int, ...], Slices]]:
        """Each cell's place in the grid, and its box. Under segments, those that meet a piece's box."""
        sides = [axis.cuts() for axis in axes]
        if not isinstance(canvas.labels, Segments):
            return zip(product(*(range(axis.cells) for axis in axes)), product(*sides), strict=True)
        found, met = canvas.labels.piece_extents, np.zeros([axis.cells for axis in axes], np.bool_)
        starts = [[side.start for side in each] for each in sides]
        firsts = [np.searchsorted(edges, found.start[:, at], "right") - 1 for at, edges in enumerate(starts)]
        stops = [np.searchsorted(edges, found.stop[:, at]) for at, edges in enumerate(starts)]
        for first, stop in zip(np.transpose(firsts).tolist(), np.transpose(stops).tolist(), strict=True):
            met[tuple(map(slice, first, stop))] = True
        places = map(tuple, np.argwhere(met).tolist())
        return ((cell, tuple(each[at] for each, at in zip(sides, cell, strict=True))) for cell in places)

    def _rules(self) -> list[tuple[int | None, int | None]]:
        return [(self.layers, self.depth), (self.rows, self.height), (self.columns, self.width)]

    def _axes(self, name: str, canvas: _Canvas) -> list[_Axis]:
        *_, height, width = canvas.shape
        rows, columns = self.rows or 1, self.columns or 1
        if rows > height or columns > width:
            raise InvalidOptionsError(
                f"Grid {quoted(name)} has {columns} columns and {rows} rows, but the image has only "
                f"{width}×{height} pixels. Ask for fewer cells."
            )
        if (self.layers or self.depth) and (self.layers or 1) > canvas.slices_for(name):
            raise InvalidOptionsError(
                f"Grid {quoted(name)} has more layers than the {canvas.shape[0]} slices. Ask for fewer."
            )
        return [
            _Axis(length, -(-length // size), size, 1)
            if size
            else _Axis(length, cells or 1, length, cells or 1)
            for length, (cells, size) in zip(canvas.shape, self._rules()[-len(canvas.shape) :], strict=True)
        ]


class LabelRegions(_Region):
    """One region for each non-zero value of the mask, in rising order, or for each of its named segments."""

    kind: Literal["labels"] = "labels"

    def sizes(self, name: str, canvas: _Canvas) -> list[RegionSize]:
        found = self._labels(canvas).extents
        sizes = np.column_stack([found.stop - found.start, found.pixels])
        small = sizes[:, :-1].prod(axis=1) <= _CELL_PIXELS
        rows = [(1, *size) for size in sizes[~small].tolist()]
        if len(cells := sizes[small]):
            # Costing one takes longer than measuring it, so those of like sides stand as their mean.
            kinds = np.log2(cells[:, :-1]).astype(np.int64) @ (1 << 4 * np.arange(len(canvas.shape)))
            for kind in np.unique(kinds).tolist():
                alike = cells[kinds == kind]
                rows.append((len(alike), *np.ceil(alike.mean(axis=0)).astype(np.int64).tolist()))
        return rows

    def cuts(self, name: str, canvas: _Canvas) -> Iterator[Cut]:
        labels = self._labels(canvas)
        prefix = f"{self.id}_" if self.id else ""
        for row, box in enumerate(labels.extents.boxes()):
            yield Cut(prefix + labels.name(row), box, labels.inside(row, box), True)

    def _labels(self, canvas: _Canvas) -> Parts:
        if canvas.labels is None:
            raise InvalidOptionsError("A `labels` region needs a label image. Send one as the mask.")
        return canvas.labels


Region: TypeAlias = Annotated[
    Whole | BoxRegion | PolygonRegion | GridRegion | LabelRegions, Field(discriminator="kind")
]


def region_sizes(
    regions: Sequence[Region], shape: tuple[int, ...], mask: Mask | None, labels: Parts | None
) -> list[RegionSize]:
    """Check the regions and size them up without cutting. Inside counts are estimates, fit for a cost."""
    canvas = _Canvas(shape, mask, labels)
    return [size for name, region in named(regions) for size in region.sizes(name, canvas)]


def cut_regions(
    regions: Sequence[Region], shape: tuple[int, ...], mask: Mask | None, labels: Parts | None
) -> Iterator[Cut]:
    """Each region in the order asked. `mask` is the frame's inside; under segments it may be left out."""
    canvas = _Canvas(shape, mask, labels)
    taken: set[str] = set()
    for name, region in named(regions):
        for cut in region.cuts(name, canvas):
            _claim(cut.id, taken)
            yield cut


def _sides(box: Sequence[slice]) -> list[int]:
    return [side.stop - side.start for side in box]


def named(regions: Sequence[Region]) -> list[tuple[str, Region]]:
    """A region without an id is named for its kind, and numbered where there are several of that kind."""
    if len(regions) == 1:  # The usual case, and counting would be a tenth of a small image's time.
        return [(regions[0].id or regions[0].kind, regions[0])]
    totals = Counter(region.kind for region in regions)
    seen: Counter[str] = Counter()
    taken: set[str] = set()
    pairs = []
    for region in regions:
        seen[region.kind] += 1
        name = region.id or (f"{region.kind}_{seen[region.kind]}" if totals[region.kind] > 1 else region.kind)
        _claim(name, taken)
        pairs.append((name, region))
    return pairs


def _claim(name: str, taken: set[str]) -> None:
    if name in taken:
        raise InvalidOptionsError(f"Two regions are named {quoted(name)}. Give each its own `id`.")
    taken.add(name)
