"""What a scoring request will cost in time and memory, and its refusal when that is too much."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rugosity.core.arrays import Mask
from rugosity.core.errors import TooManyPixelsError, TooManyRegionsError
from rugosity.core.limits import Limits
from rugosity.io.masks.segments import Parts
from rugosity.numerics.threads import usable_cores
from rugosity.operations.arrangement import Makeup
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes
from rugosity.operations.score.calls import SECONDS_WORTH_THREADS
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.plan import Plan
from rugosity.operations.score.region_patches import is_tightened
from rugosity.operations.stacking import bounding_box
from rugosity.regions.canvas import RegionSize
from rugosity.regions.chain import preprocess_footprint
from rugosity.regions.shapes import region_sizes

_SECONDS_PER_REGION = 30e-6
_SECONDS_PER_BOX_PIXEL = 2e-10
# A reply is held as objects and, twice over while it grows, as text. A null adds its reason.
_BYTES_PER_REGION, _BYTES_PER_FEATURE, _BYTES_PER_NULL = 2500, 130, 280


class Cost(NamedTuple):
    """Of one plane or volume."""

    regions: int
    seconds: float
    bytes: int
    """What its costliest region holds."""
    largest: int
    """The most pixels that preprocessing makes."""


class Estimate:
    """A running total over planes."""

    def __init__(self, planes: Planes, options: ScoreOptions, plan: Plan, limits: Limits) -> None:
        self._planes, self._options, self._plan, self._limits = planes, options, plan, limits
        self._shape, self._pixel_bytes, self._held = (
            planes.shape,
            planes.pixel_bytes,
            planes.held_bytes,
        )
        self._axes = len(self._shape)
        self._regions, self._seconds, self._working, self._nulls = 0, 0.0, 0, 0
        self.threads = 1
        """The calls on one region that may run at once. Each is allowed the memory of the costliest."""
        if options.defects:
            from rugosity.operations.defects.run import defects_cost, defects_memory

            self._seconds = defects_cost(math.prod(self._shape), options.defects)
            self._working = defects_memory(math.prod(self._shape), options.defects)

    def admitted_planes(self) -> Iterator[Plane]:
        """What is too much is refused before any of it is measured, labels aside."""
        planes, options, limits = self._planes, self._options, self._limits
        planes.check_size()
        count, known, most = len(planes), False, None
        if not options.has_labels:
            most = _unmasked_cost(options, planes.makeup, self._shape, self._pixel_bytes, planes.spacing)
            # Steps run only around a volume's mask, so its size decides.
            self._require_counts(
                count * most.regions, 0 if planes.masked and planes.makeup.depth else most.largest
            )
            # Decoding could find nothing to lessen the work, so a refusal need not wait for memory.
            if planes.image.all_valid and not planes.masked and not limits.allows(count * most.seconds, 0):
                limits.admit(self._seconds + count * most.seconds, self._faster)
        planes.require_memory()
        if most:
            if limits.allows(count * most.seconds, self._held + most.bytes):
                if known := not planes.masked:
                    self._add(most, count)
            elif known := count > 1:  # A mask, or the file's own invalid pixels, may leave little to do.
                for plane in planes.read():
                    self._add_plane(plane)
        union = options.needs_entire_plane or any(region.kind != "labels" for region in options.regions)
        for plane in [planes.only_plane(each=True)] if options.defects else planes.read(union=union):
            if not known:
                self._add_plane(plane)
            yield plane

    def add_nulls(self, count: int) -> None:
        if count:
            self._nulls += count
            self._require_memory()

    def _add_plane(self, plane: Plane) -> None:
        makeup, itemsize = self._planes.makeup, plane.pixels.itemsize
        self._add(
            _cost(self._options, makeup, self._shape, itemsize, plane.spacing, plane.mask, plane.labels)
        )

    def _add(self, cost: Cost, frames: int = 1) -> None:
        self._regions += frames * cost.regions
        self._seconds += frames * cost.seconds
        self._working = max(self._working, cost.bytes)
        if cost.seconds >= SECONDS_WORTH_THREADS * cost.regions:
            self.threads = min(usable_cores(), len(self._plan.calls))
        self._require_counts(self._regions, cost.largest)
        self._limits.admit(self._seconds, self._faster)
        self._require_memory()

    def _require_counts(self, regions: int, largest: int) -> None:
        if regions > self._limits.max_regions:
            raise TooManyRegionsError(
                f"That is {regions:,} regions over all frames, and the limit is {self._limits.max_regions:,} "
                "(RUGOSITY_MAX_REGIONS). Use fewer, larger regions, or one frame at a time."
            )
        if largest > self._limits.max_pixels:
            raise TooManyPixelsError(
                f"Preprocessing would make an image of {largest:,} pixels, and the limit is "
                f"{self._limits.max_pixels:,}. Choose a smaller size."
            )

    def _require_memory(self) -> None:
        plan = self._plan
        reply = reply_bytes(plan.columns, self._regions) + self._nulls * (
            _BYTES_PER_NULL + 2 * plan.key_bytes // len(plan.columns)
        )
        if self.threads > 1:
            spare = self._limits.job_memory_bytes - self._held - reply
            self.threads = max(1, min(self.threads, spare // max(1, self._working)))
        needed = self._held + self.threads * self._working + reply
        self._limits.require_memory(needed, lambda: self._leaner(reply))

    def _leaner(self, reply: int) -> str:
        spare = self._limits.job_memory_bytes - self._held
        if reply > self._working:
            fitting = max(0, self._regions * (spare - self._working) // reply)
            return (
                f"A reply of up to {fitting:,} regions would fit: ask for fewer regions, frames or features."
            )
        if self._options.preprocess:
            share = max(0, spare - reply) / self._working
            return f"A region or a resize with {share:.0%} of the pixels would fit."

        def needed(side: int) -> int:
            plan, pixels = self._plan, side**self._axes
            return plan.memory(plan.calls, pixels, pixels, self._depth(side), self._pixel_bytes)

        side = self._longest_side(spare - reply, needed)
        return f"These measures fit a region of up to {self._spelled(side)} pixels: use a box or a grid."

    def _faster(self) -> str:
        plan, deadline = self._plan, self._limits.deadline_seconds
        pixels = math.prod(self._shape) * len(self._planes)

        def seconds(side: int) -> float:
            return plan.cost(plan.calls, side**self._axes, self._depth(side))

        alone = self._longest_side(deadline, seconds)
        remedy = f"These measures fit one region of up to {self._spelled(alone)} pixels: "
        remedy += "use a box, a mask or a resize"
        for tile in (1024, 512, 256, 128, 64):
            if tile < alone and pixels / tile**self._axes * seconds(tile) <= deadline:
                return f"{remedy}, or a grid of {self._spelled(tile)} tiles."
        return f"{remedy}."

    def _longest_side(self, allowed: float, needed: Callable[[int], float]) -> int:
        """Of a square or a cube."""
        return bisect_right(
            range(1, int(self._limits.max_pixels ** (1 / self._axes)) + 1), allowed, key=needed
        )

    def _depth(self, side: int) -> int | None:
        return side if self._axes == 3 else None

    def _spelled(self, side: int) -> str:
        return "×".join([str(side)] * self._axes)


def reply_bytes(keys: Collection[str], regions: int) -> int:
    return regions * (_BYTES_PER_REGION + len(keys) * _BYTES_PER_FEATURE + 2 * sum(map(len, keys)))


def _cost(
    options: ScoreOptions,
    makeup: Makeup,
    shape: tuple[int, ...],
    itemsize: int,
    spacing: tuple[float, ...] | None,
    mask: Mask | None = None,
    labels: Parts | None = None,
) -> Cost:
    sizes = region_sizes(options.regions, shape, mask, labels)
    return cost_of(sizes, options, makeup, shape, itemsize, spacing, mask)


def cost_of(
    sizes: Iterable[RegionSize],
    options: ScoreOptions,
    makeup: Makeup,
    shape: tuple[int, ...],
    itemsize: int,
    spacing: tuple[float, ...] | None,
    mask: Mask | None = None,
) -> Cost:
    plan, regions, seconds, most, largest = options.plan_for(makeup), 0, 0.0, 0, 0
    for count, *box, inside in sizes:
        regions += count
        # A scattered label costs its entire box.
        seconds += count * (_SECONDS_PER_REGION + math.prod(box) * _SECONDS_PER_BOX_PIXEL)
        tight = tuple(box)
        if makeup.depth and mask is not None and tight == shape and inside:
            tight = tuple(side.stop - side.start for side in bounding_box(mask))
        for version, calls in plan.versions.items():
            steps, sides, kept = options.preprocess + version.steps, tight, inside
            if steps:
                start = tight if is_tightened(shape, steps) else tuple(box)
                made = preprocess_footprint(steps, start, spacing, shape, plan.reach)
                layers, sides = 4 if plan.uses_color else 1, made.shape
                kept = inside * math.prod(sides) // max(1, math.prod(start))
                seconds += count * layers * made.seconds
                most, largest = max(most, layers * made.bytes), max(largest, made.largest)
            area, depth = math.prod(sides), max(1, sides[0]) if makeup.depth else None
            most = max(most, plan.memory(calls, area, kept, depth, 16 if steps else itemsize))
            seconds += count * plan.cost(calls, kept, depth)
    return Cost(regions, seconds, most, largest)


# Images come in runs of one size, and estimating is a sixth of the time that a small one takes.
_unmasked_cost = lru_cache(maxsize=4)(_cost)
