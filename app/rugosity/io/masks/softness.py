"""Tells a mask with soft edges from one of classes or labels, by how its values lie beside each other."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array
from rugosity.io.labels import Extents, label_extents
from rugosity.io.masks.marks import Marks, is_integer, strength
from rugosity.numerics.bands import bands

_BAND_PIXELS = 1 << 18
_SAMPLE_PIXELS, _LEAST_FRAMES = 1 << 23, 8
# Nested classes also rise step by step, so a few small numbers are classes however they lie.
_FEW_LEVELS = 7
# Of the steps between neighbors, the share that the next step continues. It is near 0 for labels, about a
# half at a smoothed edge, and in between in the ringing of a JPEG that was saved again without loss.
_VOLUME_RAMPS, _RAMPS, _RINGING = 0.35, 0.25, 0.05
_SCATTERED, _NESTED = 4, 2  # A box's area over its value's pixels.
_MOST_LAYERS, _LINGERING = 32, 2.2
_THIN = 0.8  # Steps for each pixel.


class Steps(NamedTuple):
    """The changes of value between neighbors."""

    total: int
    continued: int
    """Those that the next one continues."""
    steepest: float

    @classmethod
    def joined(cls, parts: Iterable["Steps"]) -> "Steps":
        totals, continued, steepest = zip(*parts, strict=True)
        return cls(sum(totals), sum(continued), max(steepest))


def is_soft(marks: Marks) -> bool:
    values = strength(marks.shown)
    if not is_integer(values):
        return bool(((values > values.min()) & (values < values.max())).any())
    low, high = int(values.min()), int(values.max())
    if high - low <= _FEW_LEVELS:
        return False
    frames = _sample(values.reshape(marks.frames, -1, values.shape[1]))
    # Anatomy has thin, winding layers, which pass for ringing. That comes only from pictures drawn bright.
    anatomy = marks.volume or (marks.frames > 1 and not (128 <= high <= 0xFF or high == 0xFFFF))

    def by_frame() -> Extents:
        return Extents(*map(np.concatenate, zip(*map(label_extents, frames), strict=True)))

    steps = steps_in(frames.reshape(-1, values.shape[1]))
    return has_soft_edges(
        high - low,
        steps,
        lambda: label_extents(frames),
        by_frame if len(frames) > 1 else None,
        anatomy=anatomy,
    )


def has_soft_edges(
    span: int,
    steps: Steps,
    extents: Callable[[], Extents],
    by_frame: Callable[[], Extents] | None = None,
    *,
    anatomy: bool = False,
) -> bool:
    """Whether a mask of integers is soft, from facts that can be gathered band by band."""
    total, continued, steepest = steps
    ramps, gentle = (_VOLUME_RAMPS, span / 8) if anatomy else (_RINGING, span / 2)
    if span <= _FEW_LEVELS or (continued <= ramps * total and steepest > gentle):
        return False
    found = extents()
    levels = len(found.label)
    if levels <= 2 or (found.pixels.max() == 1 and levels > span / 2):  # A number for each pixel.
        return False
    if continued > _RAMPS * total:
        return bool(found.label[-2] > _FEW_LEVELS or levels > _FEW_LEVELS)
    # A label fills much of its box, while a gray of a ramp lies all along an edge.
    if by_frame:  # A slanted or branching label leaves most of its box in a volume empty.
        found = by_frame()
    boxes = (found.stop - found.start).prod(axis=1)
    specks = found.pixels <= 2
    scattered = specks | (boxes > (_NESTED if steepest <= 2 else _SCATTERED) * found.pixels)
    return bool((scattered if levels > _FEW_LEVELS else specks).mean() > 0.5)


def are_thin_layers(marks: Marks) -> bool:
    """Whether what passes for soft may be classes 1, 2, 3…: an edge would linger at its foot or its top."""
    values = marks.numbers
    if values.ndim == 3 or values.min() < 0 or values.max() > _MOST_LAYERS or not is_integer(values):
        return False
    values = _sample(values.reshape(marks.frames, -1, values.shape[1])).reshape(-1, values.shape[1])
    pixels = label_extents(values).pixels
    even = len(pixels) == values.max() and pixels[[0, -1]].max() <= _LINGERING * np.median(pixels)
    return bool(even and steps_in(values).total >= _THIN * pixels.sum())


def _sample(frames: Array) -> Array:
    """Of a large stack, evenly spaced frames among those that are not flat, and the one with its peak."""
    most = max(_LEAST_FRAMES, _SAMPLE_PIXELS // frames[0].size)
    if len(frames) <= most:
        return frames
    peaks = frames.max(axis=(1, 2))
    busy = np.flatnonzero(peaks > frames.min(axis=(1, 2)))
    return np.asarray(frames[np.union1d(busy[:: len(busy) // most + 1], peaks.argmax())])


def steps_in(values: Array) -> Steps:
    steps, continued, steepest = 0, 0, 0.0
    for rows in bands(values, _BAND_PIXELS):
        for lines in (values[rows.start : rows.stop + 2], values[rows].T):
            before, after = lines[:-1], lines[1:]
            for moves in (after > before, after < before):
                steps += int(np.count_nonzero(moves))
                continued += int(np.count_nonzero(moves[1:] & moves[:-1]))
            rises = np.maximum(before, after) - np.minimum(before, after)
            steepest = max(steepest, float(rises.max(initial=0)))
    return Steps(steps, continued, steepest)
