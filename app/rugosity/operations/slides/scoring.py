"""A slide's rows: those of one piece, or all. Only the window around a few regions is held at a time."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from rugosity.core.errors import TooManyRegionsError
from rugosity.core.limits import Limits
from rugosity.core.model import Box
from rugosity.operations.operation import Job
from rugosity.operations.plane import Plane
from rugosity.operations.score.estimate import reply_bytes
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.plan import Plan
from rugosity.operations.score.region_patches import Cutter, window_around
from rugosity.operations.score.region_scores import Warnings, empty_row, score_regions
from rugosity.operations.score.results import Piece, RegionResult
from rugosity.operations.score.shared_bins import with_image_ranges
from rugosity.operations.slides.layout import Layout
from rugosity.operations.slides.opening import changed_while_scored, stays_open
from rugosity.operations.slides.slide import Slide
from rugosity.operations.slides.windows import neighbors
from rugosity.regions.canvas import Cut

STREAM_THEM = "`rugosity score`, `score_pieces` and CSV over HTTP stream any number of rows."
# The rows of some cuts of a plane, whose window holds them.
Measurer: TypeAlias = Callable[[Plane, "Given", Warnings], list[RegionResult]]


@dataclass(slots=True)
class Given(Cutter):
    """Its cuts are made already."""

    made: Sequence[Cut] = field(default_factory=list)

    def all_cuts(self, plane: Plane) -> Iterable[Cut]:
        return self.made


def slide_rows(
    slide: Slide, job: Job[ScoreOptions], warnings: Warnings, measure: Measurer = score_regions
) -> tuple[list[RegionResult], Piece | None, bool]:
    """The rows; which piece they are, if there are several; and whether the slide has none at all."""
    options, limits = job.options, job.limits
    if slide.layout[0] != options.as_json:
        layout = Layout(slide, options, limits)
        layout.plan = _with_ranges(job, layout.plan) if options.shares_bins else layout.plan
        slide.layout = options.as_json, layout
    layout, plan = slide.layout[1], slide.layout[1].plan
    split = len(layout) > 1 and stays_open(job, slide)
    piece = Piece(index=job.piece, count=len(layout)) if split and job.piece is not None else None
    if (job.piece or 0) >= len(layout):
        raise changed_while_scored()
    limits.require_memory(layout.bytes, str)
    tiles = list(islice(layout.tiles(piece.index if piece else None), limits.max_regions + 1))
    require_rows(len(tiles), plan.columns, limits, layout.bytes)
    seconds = sum(
        layout.cost(rows.stop - rows.start, columns.stop - columns.start).seconds
        for rows, columns in (tile.window for tile in tiles)
    )
    limits.admit(seconds, lambda: STREAM_THEM)
    found: dict[int, RegionResult] = {}
    cutter = partial(Given, options.regions, options.preprocess, plan, slide.resolution.size)
    for near in neighbors(slide, tiles, layout.window_pixels):
        cuts, group = {at: tiles[at].cut(slide) for at in near}, tiles[near[0]].group
        filled = {at: cut for at, cut in cuts.items() if cut.mask is None or np.count_nonzero(cut.mask)}
        found |= {at: empty_row(group, cuts[at], plan.columns) for at in cuts.keys() - filled.keys()}
        if filled:
            given, spacings = cutter(list(filled.values())), [slide.scaled(slide.planes.spacing_of(group))]
            window = window_around(given.made, slide.resolution.size, spacings, options, plan)
            found |= zip(filled, measure(slide.plane(group, window), given, warnings), strict=True)
    for at, tile in enumerate(tiles):
        if tile.box != tile.window:
            found[at].box = Box.of(tile.box)
    rows = [found[at] for at in range(len(tiles))]
    last = not piece or piece.is_last
    return rows, piece, last and not rows and not (piece and any(layout.tiles(None)))


def _with_ranges(job: Job[ScoreOptions], plan: Plan) -> Plan:
    """A scale that all regions share needs the entire image, which is let go again."""
    options = job.options
    planes = options.open(job.image, job.mask, job.limits)
    planes.require_memory()
    return with_image_ranges(planes.read(), Cutter(options.regions, options.preprocess, plan, planes.shape))


def require_rows(count: int, keys: Collection[str], limits: Limits, held: int = 0) -> None:
    """For a reply that is held entire."""
    if count > limits.max_regions:
        raise TooManyRegionsError(
            f"That is over {limits.max_regions:,} regions in one reply (RUGOSITY_MAX_REGIONS). {STREAM_THEM}"
        )
    limits.require_memory(held + reply_bytes(keys, count), lambda: STREAM_THEM)
