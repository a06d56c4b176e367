"""A grid of cells over a plane or a volume."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from rugosity.core.errors import InvalidOptionsError, quoted
from rugosity.core.model import Length
from rugosity.io.labels import Slices
from rugosity.io.masks.segments import Segments
from rugosity.regions.canvas import Canvas, Cut, RegionBase, RegionSize, for_volumes, sides_of

_MOST_COUNTED_CELLS, _MOST_SURVEYED_CELLS = 100_000, 2_000_000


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


class GridRegion(RegionBase):
    """Cells that cover the image, row by row. Give each axis a number of cells or a cell size.

    Under a mask of named segments, only the cells that hold a part of one.
    """

    kind: Literal["grid"] = "grid"
    rows: Length | None = Field(None, description="Rows of cells, whose heights differ by at most a pixel.")
    columns: Length | None = Field(None, description="Columns of cells, likewise.")
    width: Length | None = Field(None, description="A cell's width. The last column takes what is left.")
    height: Length | None = Field(None, description="A cell's height. The last row takes what is left.")
    layers: Length | None = for_volumes("In a volume, layers of cells. The default is 1.")
    depth: Length | None = for_volumes("In a volume, a cell's slices. The last layer takes what is left.")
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

    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]:
        axes = self._axes(name, canvas)
        tally: Counter[RegionSize] = Counter()
        cells = math.prod(axis.cells for axis in axes)
        if isinstance(canvas.labels, Segments) and cells <= _MOST_SURVEYED_CELLS:
            for _, box in self._cells(axes, canvas):
                tally[(*sides_of(box), canvas.count_inside(box))] += 1
        elif canvas.mask is not None and cells <= _MOST_COUNTED_CELLS:
            # An average would hide one full cell among empty ones, which matters to a quadratic measure.
            *outer, across = (axis.cuts() for axis in axes)
            lefts, widths = [side.start for side in across], sides_of(across)
            for band in product(*outer):
                counts = np.add.reduceat(canvas.mask[band].sum(axis=tuple(range(len(band)))), lefts).tolist()
                tally.update((*sides_of(band), *cell) for cell in zip(widths, counts, strict=True))
        else:
            inside, total = canvas.count_inside(canvas.entire), math.prod(canvas.shape)
            for groups in product(*(axis.sizes() for axis in axes)):
                numbers, sides = zip(*groups, strict=True)
                tally[(*sides, math.prod(sides) * inside // total)] += math.prod(numbers)
        return [(count, *size) for size, count in tally.items()]

    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]:
        pattern = "_l{}_r{}_c{}" if self.layers or self.depth else "_r{}_c{}"
        for cell, box in self._cells(self._axes(name, canvas), canvas):
            own = name + pattern.format(*cell[-pattern.count("_") :])
            if not isinstance(canvas.labels, Segments):
                yield canvas.cut(own, box)
            elif segment := canvas.labels.holder(box):
                yield canvas.cut(own, box)._replace(segment=segment)

    def sides(self, name: str, shape: tuple[int, ...]) -> list[list[slice]]:
        """The cells' ranges along each axis."""
        return [axis.cuts() for axis in self._axes(name, Canvas(shape, None, None))]

    @staticmethod
    def _cells(axes: list[_Axis], canvas: Canvas) -> Iterator[tuple[tuple[int, ...], Slices]]:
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

    def _axes(self, name: str, canvas: Canvas) -> list[_Axis]:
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
