"""An open slide at the resolution asked for, with its mask. It stays open between the pieces of a job."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rugosity.core.arrays import Array
from rugosity.io.image import Frame, Window
from rugosity.io.masks.marking import Drawing, Marking, Raster
from rugosity.io.masks.runs import LabelRuns
from rugosity.io.masks.segments import Segments
from rugosity.io.pyramid import Resolution, factors_of
from rugosity.io.source import Source, Span
from rugosity.operations.arrangement import Group
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes

_IDLE_SECONDS = 3
# A file that is written twice within this time may get one timestamp.
_CLOCK_TICK_SECONDS = 0.05


class Slide:
    def __init__(self, planes: Planes, resolution: Resolution, marking: Marking | LabelRuns | None) -> None:
        self.planes, self.image = planes, planes.image
        self.resolution = resolution
        self.marking = marking
        self.key: object = None
        """What it was opened from, and how."""
        self.marks: object = None
        """Its files' sizes and times, on which the machines of a cluster agree."""
        self.layout: tuple[object, Any] = None, None
        """The last request's, with what it follows from."""
        self._entire: dict[int, Frame] = {}
        self._segments: dict[tuple[int, bool], Segments] = {}
        if resolution.factors != (1, 1):
            spacing = self.scaled(planes.spacing)
            self.image.note(
                f"level {resolution.level} {'averaged down' if resolution.stored else 'read'}: reduced "
                f"{resolution.factors[1]:.6g} times"
                + (f", to {1000 * spacing[1]:.6g} microns" if spacing else "")
            )

    def scaled(self, spacing: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return spacing and tuple(side * by for side, by in zip(spacing, self.resolution.factors, strict=True))

    def read(self, indices: Sequence[int], window: Window | None = None, level: int = 0) -> Iterator[Frame]:
        """A format that has no windows is decoded once."""
        if self.image.reads_windows:
            yield from self.planes.reader(indices, window, level)
            return
        if not self._entire.keys() >= set(indices):
            self._entire = {frame.index: frame for frame in self.planes.reader(indices)}
        for index in indices:
            frame = self._entire[index]
            yield Frame(index, frame.pixels, frame.valid).change(lambda layer: layer[window or ...])

    def plane(self, group: Group, window: Window) -> Plane:
        indices = sorted(frames[0] for frames in group.frames)
        plane = self.planes.assemble(group, self.resolution.frames(self.read, indices, window))
        plane.window, plane.mask, plane.spacing = window, None, self.scaled(plane.spacing)
        plane.outlined = self.marking is not None
        return plane

    def segments(self, frame: int, *, full: bool = False) -> Segments:
        """At the slide's resolution, or at that of level 0."""
        assert isinstance(self.marking, Drawing)
        key = frame, full or self.resolution.factors == (1, 1)
        if key not in self._segments:
            self._segments = {other: each for other, each in self._segments.items() if other[0] == frame}
            self._segments[key] = self.marking.segments(frame, *(() if key[1] else self.resolution[:2]))
        return self._segments[key]

    def mask_values(self, frame: int, window: Window) -> Array:
        """A raster mask of any resolution, at the centers of a window's pixels."""
        assert isinstance(self.marking, Raster | LabelRuns)
        if self.marking.size == self.planes.shape == self.resolution.size:
            return self.marking.values(frame, window)
        rows, columns = (
            np.minimum((np.arange(side.start, side.stop) + 0.5) * factor / own, length - 1).astype(np.intp)
            for side, factor, own, length in zip(
                window, self.resolution.factors, self.mask_factors, self.marking.size, strict=True
            )
        )
        part = self.marking.values(frame, (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)))
        return np.asarray(part[rows - rows[0]].take(columns - columns[0], axis=1))

    @property
    def mask_bytes(self) -> int:
        return self.marking.nbytes if isinstance(self.marking, Raster | LabelRuns) else 0

    @cached_property
    def mask_factors(self) -> tuple[float, float]:
        assert isinstance(self.marking, Raster | LabelRuns)
        return factors_of((self.image.height, self.image.width), self.marking.size)


def area(window: Sequence[slice]) -> int:
    return math.prod(side.stop - side.start for side in window)


def identity(source: Source | None) -> object:
    """Equal only for the same content. Where a change could go unseen, as in an array, it equals nothing."""
    content = source.content if source else None
    if content is None or isinstance(content, bytes):
        return content
    if isinstance(content, Path | Span):
        with suppress(OSError):
            status = Path(content.path if isinstance(content, Span) else content).stat()
            if abs(time.time() - status.st_mtime) > _CLOCK_TICK_SECONDS:
                return content, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return object()


class Shelf:
    """Slides that no job is using. Each serves one job at a time, and is closed after a few idle seconds."""

    def __init__(self) -> None:
        self._idle: list[tuple[object, Slide, threading.Timer]] = []
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._idle)

    def take(self, key: object) -> Slide | None:
        """Another slide's turn has come if there is none, so the rest are closed."""
        with self._lock:
            found = [entry for entry in self._idle if entry[0] == key][-1:]
            for entry in found or list(self._idle):
                self._idle.remove(entry)
                entry[2].cancel()
        return found[0][1] if found else None

    def put(self, key: object, slide: Slide) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self._expire)
        timer.daemon = True
        with self._lock:
            self._idle.append((key, slide, timer))
        timer.start()

    def _expire(self) -> None:
        with self._lock:
            self._idle = [entry for entry in self._idle if entry[2] is not threading.current_thread()]
