"""A large label image, held as the runs along its rows. They take a thirtieth of its pixels' memory."""

from dataclasses import dataclass

import numpy as np

from rugosity.core.arrays import Array
from rugosity.io.image import Image, Window
from rugosity.io.labels import Extents, runs_in
from rugosity.io.masks.softness import Steps, has_soft_edges, steps_in
from rugosity.numerics.jit import kernel

_FEWEST_PIXELS, _BAND_PIXELS = 2**23, 2**21
# Runs that are shorter than this on average would save nothing.
_SHORTEST_RUN = 8


@dataclass
class LabelRuns:
    size: tuple[int, int]
    extents: Extents
    firsts: Array
    """Each row's first run."""
    columns: Array
    """Where each run starts and stops."""
    labels: Array

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.firsts, self.columns, self.labels, *self.extents))

    def values(self, frame: int, window: Window) -> Array:
        rows, columns = window
        values = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.int64)
        _paint(self.firsts, self.columns, self.labels, rows.start, columns.start, values)
        return values

    def extents_of(self, frame: int) -> Extents:
        return self.extents


def read_runs(mask: Image) -> LabelRuns | None:
    """Band by band. None unless the mask is large, and plainly labels that need no interpreting."""
    height, width = size = mask.height, mask.width
    plain = mask.frame_count == 1 and not mask.color and np.dtype(mask.dtype).kind in "iu"
    if not (plain and height * width >= _FEWEST_PIXELS and mask.reads_small_windows) or mask.lossy:
        return None
    read, step = mask.take_reader(), -(-_BAND_PIXELS // (width * mask.chunk[0])) * mask.chunk[0]
    found, steps, ends = [], [], set[int]()
    for top in range(0, height, step):
        frame = next(read([0], (slice(top, min(top + step, height)), slice(0, width))))
        band = frame.pixels
        if frame.stored is not None or frame.valid is not None or band.dtype != mask.dtype:
            return None
        runs = runs_in(band, top, size)
        if (
            len(runs.label) * _SHORTEST_RUN > band.size
            or not 0 <= runs.label.min(initial=0) <= runs.label.max(initial=0) < 2**63
        ):
            return None
        steps.append(steps_in(band))
        ends |= {int(band.min()), int(band.max())}
        columns = np.column_stack([runs.start[:, 1], runs.stop[:, 1]]).astype(np.int32)
        counts = np.bincount(runs.start[:, 0] - top, minlength=len(band))
        found.append((runs.merged(), counts, columns, runs.label.astype(np.int64)))
    parts, *others = zip(*found, strict=True)
    extents = Extents.joined(parts)
    if has_soft_edges(max(ends) - min(ends), Steps.joined(steps), lambda: extents):
        return None
    counts, columns, labels = map(np.concatenate, others)
    return LabelRuns(size, extents, np.append(0, counts.cumsum()), columns, labels)


def warm_up() -> None:
    none = np.zeros(0, np.int64)
    _paint(none, np.zeros((0, 2), np.int32), none, 0, 0, none.reshape(0, 2))


@kernel
def _paint(firsts: Array, columns: Array, labels: Array, top: int, left: int, values: Array) -> None:
    height, width = values.shape
    for y in range(height):
        run, end = firsts[top + y], firsts[top + y + 1]
        beyond = end
        while run < beyond:  # The first run that reaches the window.
            middle = (run + beyond) // 2
            run, beyond = (middle + 1, beyond) if columns[middle, 1] <= left else (run, middle)
        while run < end and columns[run, 0] < left + width:
            for x in range(max(columns[run, 0] - left, 0), min(columns[run, 1] - left, width)):
                values[y, x] = labels[run]
            run += 1
