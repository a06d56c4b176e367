"""An opened mask, on its image's grid: either a raster, or a drawing of named segments.

`frames` is one frame's index, or the indices of a volume's slices. Do not write to what is returned.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import InvalidMaskError
from rugosity.io.image import Image, Window
from rugosity.io.labels import Extents, Labels
from rugosity.io.masks.marks import Label, listed_names
from rugosity.io.masks.segments import Piece, Segment, Segments
from rugosity.io.polygons import Outline

Frames: TypeAlias = int | Sequence[int]
_LONGEST_NAME = 200


@dataclass
class Raster:
    planes: Array
    """Integer labels with 0 outside if `labelled`, and otherwise booleans."""
    plane_of: Array
    """For each frame of the image."""
    labelled: bool
    _surveyed: tuple[object, Labels] | None = None

    @property
    def size(self) -> tuple[int, ...]:
        return self.planes.shape[-2:]

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes

    def values(self, frame: int, window: Window) -> Array:
        return self.planes[self.plane_of.item(frame), window[0], window[1]]

    def extents_of(self, frame: int) -> Extents:
        return self._labels(frame).extents

    def _labels(self, frames: Frames) -> Labels:
        """The last are kept, as one plane of labels often serves every frame."""
        planes = self.plane_of[np.asarray(frames)].tolist()
        if self._surveyed is None or self._surveyed[0] != planes:
            self._surveyed = planes, Labels(self(frames))
        return self._surveyed[1]

    def __call__(self, frames: Frames) -> Array:
        indices = self.plane_of[np.asarray(frames)]
        if not indices.ndim:
            return np.asarray(self.planes[indices.item()])
        if (np.diff(indices) == 1).all():  # The usual volume, which is not copied.
            return self.planes[indices[0] : indices[-1] + 1]
        return np.asarray(self.planes[indices])

    def at(
        self, frames: Frames, valid: Mask | None = None, *, union: bool = True
    ) -> tuple[Mask | None, Labels | None]:
        """The valid pixels that are inside, unless no `union` is wanted; and the labels, if there are any."""
        labels = self._labels(frames).within(valid) if self.labelled else None
        inside = (labels.image if labels else self(frames)).astype(np.bool_, copy=False) if union else None
        return inside if inside is None or valid is None else inside & valid, labels


class Drawing:
    def __init__(
        self, segments: Sequence[Segment], plane_of: Array, image: Image, chosen: Sequence[Label] | None
    ) -> None:
        self._names, self._plane_of = _distinct([segment.name for segment in segments]), plane_of
        self._size = image.height, image.width
        self._pieces: dict[int | None, list[tuple[int, Piece]]] = defaultdict(list)
        self._last: tuple[object, Segments] | None = None
        absent, cut = [], []
        for index in _choose(segments, self._names, chosen, image) if chosen else range(len(segments)):
            reaches, crosses = False, segments[index].beyond
            for plane, piece in segments[index].pieces:
                top, left, bottom, right = piece.bounds
                crosses |= min(top, left) < 0 or bottom > image.height or right > image.width
                if max(top, 0) < min(bottom, image.height) and max(left, 0) < min(right, image.width):
                    self._pieces[plane].append((index, piece))
                    reaches = True
            absent += [] if reaches else [self._names[index]]
            cut += [self._names[index]] if crosses and reaches else []
        if cut:
            image.warnings["mask_beyond_image"] = (
                f"These segments reach beyond the image, and are measured only on it: {listed_names(cut)}."
            )
        if absent:
            image.warnings["empty_segments"] = (
                f"These segments have no area on the image, and so no row: {listed_names(absent)}."
            )

    def at(
        self, frames: Frames, valid: Mask | None = None, *, union: bool = True
    ) -> tuple[Mask | None, Segments]:
        """As `Raster.at`."""
        segments = self.segments(frames)
        segments = segments if valid is None else segments.within(valid)
        return segments.union(tuple(slice(0, side) for side in segments.shape)) if union else None, segments

    def segments(
        self, frames: Frames, size: tuple[int, int] | None = None, factors: tuple[float, float] = (1, 1)
    ) -> Segments:
        """Nothing is rasterized yet. `size` and `factors` are those of a `Resolution`."""
        planes = self._plane_of[np.asarray(frames)]
        own = [plane if plane in self._pieces else -1 for plane in planes.reshape(-1).tolist()]
        shape = (*planes.shape, *(size or self._size))
        if self._last is None or self._last[0] != (own, shape):
            slices = [self._pieces.get(None, []) + self._pieces.get(plane, []) for plane in own]
            if size and size != self._size:
                scale = np.divide(1, factors[::-1])
                slices = [[(index, _scaled(piece, scale)) for index, piece in each] for each in slices]
            self._last = (own, shape), Segments(self._names, slices, shape)
        return self._last[1]


Marking: TypeAlias = Raster | Drawing


def _scaled(piece: Piece, scale: Array) -> Outline:
    assert isinstance(piece, Outline), "Only volumes have bitmaps, and they have no pyramid."
    scaled = Outline(piece.edges * np.tile(scale, 2))
    scaled.pixels = round(piece.pixels * scale.prod())
    return scaled


def _distinct(names: list[str]) -> list[str]:
    """A name that occurs several times is numbered from 1, past the numbers that other names have taken."""
    # Half of a surrogate pair cannot be written, and a name is repeated in each of a grid's rows.
    names = [name[:_LONGEST_NAME].encode(errors="replace").decode() for name in names]
    totals, last, distinct = Counter(names), Counter[str](), []
    for name in names:
        own = name
        while totals[name] > 1 and own in totals:
            last[name] += 1
            own = f"{name}_{last[name]}"
        distinct.append(own)
    return distinct


def _choose(
    segments: Sequence[Segment], names: list[str], chosen: Sequence[Label], image: Image
) -> list[int]:
    named: dict[str, list[int]] = defaultdict(list)
    aliased: dict[str, list[int]] = defaultdict(list)
    for index, segment in enumerate(segments):
        for name in (names[index], segment.name):
            named[name].append(index)
        for alias in segment.aliases:
            aliased[alias].append(index)
    # A number is a segment's own only if no segment has it as a name.
    known = {
        word: named.get(word, []) + ([] if word.isdigit() and word in named else aliased.get(word, []))
        for word in {*named, *aliased}
    }
    texts = [label if isinstance(label, str) else str(label).removesuffix(".0") for label in chosen]
    words = [
        word for text in texts for word in ([text] if text in known else map(str.strip, text.split(",")))
    ]
    found = sorted({index for word in words for index in known.get(word, ())})
    if missing := [word for word in words if word not in known]:
        offered = listed_names(list(dict.fromkeys(segment.name for segment in segments))) or "none"
        cause = f"mask_labels has {listed_names(missing)}, and the mask's segments are {offered}."
        if not found:
            raise InvalidMaskError(f"{cause} Name one of those.")
        image.warnings["unknown_segments"] = cause
    return found
