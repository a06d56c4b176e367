"""What every kind of region shares: the frame that it is cut from, and the cut that it gives."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Mask
from rugosity.core.errors import InvalidOptionsError, quoted
from rugosity.core.model import Box, Options
from rugosity.io.labels import Slices
from rugosity.io.masks.segments import Parts, Segments

# How many regions, then the sides of each as (y, x) or (z, y, x), then its inside pixels.
RegionSize: TypeAlias = tuple[int, ...]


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
        return math.prod(sides_of(self.slices)) if self.mask is None else self.mask.size


class Canvas(NamedTuple):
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
        return math.prod(sides_of(box)) if self.mask is None else int(np.count_nonzero(self.mask[box]))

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


def for_volumes(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class RegionBase(Options):
    id: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="Its name in the reply. For a grid or labels, the start of each name.",
    )

    @abstractmethod
    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]: ...

    @abstractmethod
    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]: ...


def sides_of(box: Sequence[slice]) -> list[int]:
    return [side.stop - side.start for side in box]
