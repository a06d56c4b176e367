"""Where each label of a label image lies, in time that follows the pixels and not the labels' values.

`scipy.ndimage.find_objects` gives no pixel counts, needs small positive labels, and is slower on a volume.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.numerics.bands import bands

# Of (y, x) or (z, y, x), each with a start and a stop.
Slices: TypeAlias = tuple[slice, ...]
_BAND_PIXELS, _LISTED_AT_ONCE = 1 << 20, 4096
# In a label image 0 is the outside, so this stands for a label that the caller knows as 0.
ZERO_LABEL = -(2**63)


class Extents(NamedTuple):
    """A row for each label. `start` and `stop` have a column for each axis."""

    label: Array
    start: Array
    stop: Array
    pixels: Array

    def box(self, row: int) -> Slices:
        return tuple(map(slice, self.start[row].tolist(), self.stop[row].tolist()))

    def boxes(self) -> Iterator[Slices]:
        for first in range(0, len(self.label), _LISTED_AT_ONCE):
            starts, stops = (
                edge[first : first + _LISTED_AT_ONCE].T.tolist() for edge in (self.start, self.stop)
            )
            yield from zip(*(map(slice, *edges) for edges in zip(starts, stops, strict=True)), strict=True)

    @classmethod
    def joined(cls, pieces: Sequence["Extents"]) -> "Extents":
        """Of bands that are merged already."""
        return (
            pieces[0] if len(pieces) == 1 else cls(*map(np.concatenate, zip(*pieces, strict=True))).merged()
        )

    def merged(self) -> "Extents":
        """One row for each label, in rising order."""
        order = np.argsort(self.label)
        label, firsts = np.unique(self.label[order], return_index=True)
        joins = zip((np.minimum, np.maximum, np.add), self[1:], strict=True)
        return Extents(label, *(join.reduceat(part.take(order, 0), firsts) for join, part in joins))


@dataclass
class Labels:
    """A label image or volume, surveyed once for both the estimate and the cutting."""

    image: Array
    valid: Mask | None = None
    """False where the measured image has no pixel."""

    @cached_property
    def extents(self) -> Extents:
        return label_extents(self.image)

    def within(self, valid: Mask | None) -> "Labels":
        """The same, less the pixels that the measured image lacks."""
        return self if valid is None else Labels(self.image, valid)

    def name(self, row: int) -> str:
        return label_name(self.extents.label.item(row))

    def inside(self, row: int, box: Slices) -> Mask:
        inside: Mask = self.image[box] == self.extents.label[row]
        return inside if self.valid is None else inside & self.valid[box]


def label_name(label: float) -> str:
    return str(0 if label == ZERO_LABEL else int(label))


def label_extents(labels: Array) -> Extents:
    """Every non-zero label, in rising order."""
    lines = labels.reshape(-1, labels.shape[-1])
    return Extents.joined(
        [runs_in(lines[rows], rows.start, labels.shape).merged() for rows in bands(lines, _BAND_PIXELS)]
    )


def marked_box(values: Array) -> Slices | None:
    """The least box that holds all that is not zero."""
    box, values = [], values if values.dtype.kind in "bu" else values != 0
    for _ in range(values.ndim):
        marked = np.flatnonzero(values.max(axis=tuple(range(1, values.ndim))))
        if not marked.size:
            return None
        box.append(slice(int(marked[0]), int(marked[-1]) + 1))
        values = values[box[-1]].max(axis=0)
    return tuple(box)


def runs_in(band: Array, top: int, shape: tuple[int, ...]) -> Extents:
    """The stretches of one label along a row. There are far fewer of them to sort than pixels."""
    flat, changes = band.reshape(-1), np.empty(band.size, np.bool_)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    changes[:: shape[-1]] = True
    firsts = np.flatnonzero(changes)
    values = flat[firsts]
    kept = np.flatnonzero(values)
    lengths = np.diff(firsts, append=band.size)[kept]
    start = np.stack(np.unravel_index(firsts[kept] + top * shape[-1], shape), axis=1)
    stop = start + 1
    stop[:, -1] += lengths - 1
    return Extents(values[kept], start, stop, lengths)
