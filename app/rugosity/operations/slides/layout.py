"""A request's work on a slide: what it costs, whether each region fits, and its division into pieces."""

import math
import weakref
from collections.abc import Iterator
from itertools import product

import numpy as np

from rugosity.core.errors import TooManyPixelsError
from rugosity.core.limits import Limits
from rugosity.io.formats.tiff_file import KEPT_TILE_BYTES
from rugosity.io.pyramid import Resolution, levels_of
from rugosity.operations.score.estimate import Cost, cost_of
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.slides.slide import Slide
from rugosity.operations.slides.tiles import Tile, run_of
from rugosity.operations.slides.windows import window_pixels
from rugosity.regions.shapes import named

# These decide a piece's number, by which an interrupted run resumes, so they follow from no setting.
_PIECE_SECONDS, _PIECE_TILES = 1.0, 1024
_PIECE_ROWS, _PIECE_VALUES = 4096, 2**19
_DECODE_SECONDS_PER_PIXEL = 1e-8


class Layout:
    def __init__(self, slide: Slide, options: ScoreOptions, limits: Limits) -> None:
        # The slide holds this, and a cycle would keep its file open.
        self._slide: Slide = weakref.proxy(slide)
        self._options, self._limits = options, limits
        self._costs: dict[tuple[int, int], Cost] = {}
        pairs = product(slide.planes.groups, named(options.regions))
        self._runs = [run_of(self._slide, group, *region) for group, region in pairs]
        self.window_pixels = min(window_pixels(slide, labels=options.has_labels), limits.max_pixels)
        self.plan = options.plan_for(slide.planes.makeup)
        self.bytes = 0
        """The most that any region takes, with what reading holds."""
        rows = (
            max(1, min(_PIECE_ROWS, _PIECE_VALUES // len(self.plan.columns)))
            if options.has_labels
            else _PIECE_TILES
        )
        self._starts, count, spent = [0], 0, 0.0
        for run in self._runs:
            if not len(run.sides):
                continue
            sides = run.sides if run.sides.strides[0] else run.sides[:1]
            self._admit(run.name, *sides[sides.prod(axis=1).argmax()].tolist())
            # A cost needs no precision, and a hundred thousand outlines have few sizes when rounded.
            roots = np.sqrt(sides.prod(axis=1) / math.prod(slide.resolution.factors))
            sizes, which = np.unique(np.ceil(2 ** (np.ceil(4 * np.log2(roots + 1)) / 4)), return_inverse=True)
            seconds = np.array([self.cost(int(side), int(side)).seconds for side in sizes])[which]
            shares = np.broadcast_to(np.clip(seconds / _PIECE_SECONDS, 1 / rows, 1), len(run.sides))
            totals = spent + np.cumsum(shares)
            self._starts += (count + 1 + np.flatnonzero(np.diff(totals // 1, prepend=spent // 1))).tolist()
            count, spent = count + len(shares), totals[-1]
        self._starts = [0, *(start for start in self._starts[1:] if start < count), count]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def tiles(self, piece: int | None) -> Iterator[Tile]:
        """Those of one piece, or all."""
        start, stop = (0, self._starts[-1]) if piece is None else self._starts[piece : piece + 2]
        for run in self._runs:
            if max(start, 0) < min(stop, len(run.sides)):
                yield from run.tiles(max(start, 0), min(stop, len(run.sides)))
            start, stop = start - len(run.sides), stop - len(run.sides)

    def cost(self, height: int, width: int) -> Cost:
        """Of reading and measuring a region of this size at the slide's resolution."""
        if (height, width) not in self._costs:
            slide, pixels = self._slide, height * width
            planes, stored = slide.planes, slide.resolution.stored or slide.resolution
            spacing, sizes = slide.scaled(planes.spacing), [(1, height, width, pixels)]
            cost = cost_of(
                sizes, self._options, planes.makeup, slide.resolution.size, planes.pixel_bytes, spacing
            )
            layers, held = len(planes.groups[0].frames), max(pixels, cost.largest)
            decoded = layers * pixels * math.prod(slide.resolution.factors) / math.prod(stored.factors)
            read = held if slide.image.reads_windows else math.prod(planes.shape)
            self._costs[height, width] = Cost(
                1,
                cost.seconds + decoded * _DECODE_SECONDS_PER_PIXEL,
                cost.bytes
                + planes.window_bytes(max(read, self.window_pixels))
                + slide.mask_bytes
                + KEPT_TILE_BYTES * slide.image.reads_windows,
                max(layers * pixels, cost.largest),
            )
        return self._costs[height, width]

    def _admit(self, name: str, height: int, width: int) -> None:
        limits = self._limits

        def cost_at(resolution: Resolution) -> Cost:
            rows, columns = resolution.window((slice(0, height), slice(0, width)))
            return self.cost(rows.stop, columns.stop)

        def remedy() -> str:
            for level in levels_of(self._slide.image):
                cost = cost_at(level)
                if cost.largest <= limits.max_pixels and limits.allows(cost.seconds, cost.bytes):
                    return f"It fits at level {level.level}: set decode.level to that, or use a grid."
            return "It fits at no level: use a box or a grid, or a larger decode.microns."

        cost = cost_at(self._slide.resolution)
        if cost.largest > limits.max_pixels:
            raise TooManyPixelsError(
                f"Region {name!r} would hold {cost.largest:,} pixels at once ({width}×{height} of level 0), "
                f"and the limit is {limits.max_pixels:,} (RUGOSITY_MAX_PIXELS). {remedy()}"
            )
        limits.require_memory(cost.bytes, remedy)
        limits.admit(cost.seconds, remedy)
        self.bytes = max(self.bytes, cost.bytes)
