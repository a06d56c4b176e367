"""The parts of an image that are scored apart, and how they are cut out."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Mask
from rugosity.core.errors import InvalidOptionsError, quoted
from rugosity.core.model import MAX_COORDINATE, Coordinate, Length
from rugosity.io.labels import Slices
from rugosity.io.masks.segments import Parts
from rugosity.io.polygons import Outline
from rugosity.regions.canvas import Canvas, Cut, RegionBase, RegionSize, for_volumes, sides_of
from rugosity.regions.grid import GridRegion

_CELL_PIXELS = 1 << 14
_Position = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class Whole(RegionBase):
    """The entire image."""

    kind: Literal["whole"] = "whole"

    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]:
        return [(1, *canvas.shape, canvas.count_inside(canvas.entire))]

    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]:
        yield canvas.cut(name, canvas.entire)


class BoxRegion(RegionBase):
    """A rectangle that lies within the image, or a block of a volume."""

    kind: Literal["box"] = "box"
    x: Coordinate = Field(description="The first column, from the left.")
    y: Coordinate = Field(description="The first row, from the top.")
    width: Length = Field(description="Columns.")
    height: Length = Field(description="Rows.")
    z: Coordinate | None = for_volumes("In a volume, the first slice. The default is 0.")
    depth: Length | None = for_volumes("In a volume, the slices. The default is all from `z` on.")

    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]:
        box = self._box(name, canvas)
        return [(1, *sides_of(box), canvas.count_inside(box))]

    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]:
        yield canvas.cut(name, self._box(name, canvas))

    def _box(self, name: str, canvas: Canvas) -> Slices:
        box = canvas.holding(name, slice(self.y, self.y + self.height), slice(self.x, self.x + self.width))
        if self.z is None and self.depth is None:
            return box
        first, count = self.z or 0, canvas.slices_for(name)
        if first + (self.depth or 1) > count:
            raise InvalidOptionsError(
                f"Region {quoted(name)} reaches past the volume's {count} slices. Lower its z or its depth."
            )
        return slice(first, first + self.depth if self.depth else count), *box[1:]


class PolygonRegion(RegionBase):
    """The pixels whose centers lie inside an outline, by the even-odd rule. In a volume, in every slice."""

    kind: Literal["polygon"] = "polygon"
    points: tuple[tuple[_Position, _Position], ...] = Field(
        min_length=3,
        max_length=100_000,
        fail_fast=True,
        description="Corners as [x, y], the last joined to the first. [0, 0] is the image's top left corner.",
    )

    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]:
        outline, box = self._placed(name, canvas)
        inside = outline.pixels * math.prod(canvas.shape[:-2])
        return [(1, *sides_of(box), min(inside, canvas.count_inside(box)))]

    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]:
        outline, box = self._placed(name, canvas)
        yield canvas.cut(name, box, np.tile(outline.inside(box[-2:]), (*canvas.shape[:-2], 1, 1)))

    def _placed(self, name: str, canvas: Canvas) -> tuple[Outline, Slices]:
        outline = Outline.of([self.points])
        top, left, bottom, right = outline.bounds
        if top == bottom or left == right:
            raise InvalidOptionsError(
                f"Polygon {quoted(name)} is too thin to hold the center of any pixel. "
                "Give its points as [x, y] in pixels."
            )
        return outline, canvas.holding(name, slice(top, bottom), slice(left, right))


class LabelRegions(RegionBase):
    """One region for each non-zero value of the mask, in rising order, or for each of its named segments."""

    kind: Literal["labels"] = "labels"

    def sizes(self, name: str, canvas: Canvas) -> list[RegionSize]:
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

    def cuts(self, name: str, canvas: Canvas) -> Iterator[Cut]:
        labels = self._labels(canvas)
        prefix = f"{self.id}_" if self.id else ""
        for row, box in enumerate(labels.extents.boxes()):
            yield Cut(prefix + labels.name(row), box, labels.inside(row, box), True)

    def _labels(self, canvas: Canvas) -> Parts:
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
    canvas = Canvas(shape, mask, labels)
    return [size for name, region in named(regions) for size in region.sizes(name, canvas)]


def cut_regions(
    regions: Sequence[Region], shape: tuple[int, ...], mask: Mask | None, labels: Parts | None
) -> Iterator[Cut]:
    """Each region in the order asked. `mask` is the frame's inside; under segments it may be left out."""
    canvas = Canvas(shape, mask, labels)
    taken: set[str] = set()
    for name, region in named(regions):
        for cut in region.cuts(name, canvas):
            _claim(cut.id, taken)
            yield cut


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
