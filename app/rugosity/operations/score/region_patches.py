"""A region of a plane or a volume, through its steps, to the patches that the measures see."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.patch import Patch, Patches, Surroundings
from rugosity.io.channels import luma_within
from rugosity.io.image import Window
from rugosity.numerics.color_patches import ColorPatches
from rugosity.numerics.small_patches import make_patches
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.plan import Plan, Version
from rugosity.operations.stacking import bounding_box
from rugosity.regions.canvas import Cut
from rugosity.regions.chain import Chain
from rugosity.regions.excerpt import Excerpt
from rugosity.regions.shapes import Region, cut_regions
from rugosity.regions.steps import Step

# What these make of a region depends on its box.
_BOX_STEPS = ("resize", "rotate")
_GROUP_PIXELS, _GROUP_REGIONS = 1 << 17, 256


@dataclass(slots=True)
class Prepared:
    """A region after its steps."""

    pixels: Array
    inside: Mask | None
    outlined: bool
    spacing: tuple[float, ...] | None
    colors: Sequence[Array] = ()
    outline: Mask | None = None
    surroundings: Surroundings | None = None
    kept_share: float = 1.0

    def patch(self) -> Patch:
        return patches_of([self])[0]

    def slices(self) -> Patches:
        """Those that the region reaches, or an empty one."""
        reached = (
            range(len(self.pixels)) if self.inside is None else np.flatnonzero(self.inside.any(axis=(1, 2)))
        )
        return patches_of([self._slice(int(z)) for z in (reached if len(reached) else [0])])

    def _slice(self, z: int) -> "Prepared":
        inside, outline = (None if mask is None else mask[z] for mask in (self.inside, self.outline))
        colors, spacing = [color[z] for color in self.colors], self.spacing and self.spacing[1:]
        return Prepared(self.pixels[z], inside, self.outlined, spacing, colors, outline)


def patches_of(regions: Sequence[Prepared]) -> Patches:
    def finish(index: int, patch: Patch) -> Patch:
        region = regions[index]
        patch.spacing, patch.outline, patch.surroundings = region.spacing, region.outline, region.surroundings
        patch.masked &= region.outlined
        if region.colors:
            patch.channels = ColorPatches(region.colors, region.inside)
        return patch

    patches = make_patches([each.pixels for each in regions], [each.inside for each in regions], finish)
    # A measure looks for outlines among the patches that are built.
    return Patches(patches) if any(each.outline is not None for each in regions) else patches


@dataclass(slots=True)
class Cutter:
    """Takes a request's regions out of planes of one shape."""

    regions: Sequence[Region]
    steps: tuple[Step, ...]
    plan: Plan
    shape: tuple[int, ...]

    def all_cuts(self, plane: Plane) -> Iterable[Cut]:
        return cut_regions(self.regions, self.shape, plane.mask, plane.labels)

    def cuts(self, plane: Plane) -> Iterator[Cut]:
        for cut in self.all_cuts(plane):
            if plane.window and plane.valid is not None:
                valid = plane.valid[plane.held(cut.slices)]
                yield cut._replace(mask=valid if cut.mask is None else cut.mask & valid)
            else:
                yield cut

    def prepare_all(self, plane: Plane, cuts: Sequence[Cut], version: Version) -> list[Prepared]:
        own = plane.channels.get(version.channel or "")
        rounded_apart = own is None and plane.is_luma and plane.pixels.dtype.kind == "f"
        if self.steps or version.steps or self.plan.reach or rounded_apart:
            return [self._through_steps(plane, cut, version) for cut in cuts]
        pixels = plane.pixels if own is None else own
        colors = plane.colors if self.plan.uses_color and not version.channel else ()
        boxes = [cut.slices for cut in cuts]
        return [
            Prepared(
                pixels[box],
                cut.mask,
                plane.outlined or cut.outlined,
                plane.spacing,
                colors and [color[box] for color in colors],
            )
            for cut, box in zip(cuts, map(plane.held, boxes) if plane.window else boxes, strict=True)
        ]

    def prepare(self, plane: Plane, cut: Cut, version: Version) -> Prepared:
        return self.prepare_all(plane, [cut], version)[0]

    def _through_steps(self, plane: Plane, cut: Cut, version: Version) -> Prepared:
        steps, box, inside = self.steps + version.steps, cut.slices, cut.mask
        outlined, own = plane.outlined or cut.outlined, plane.channels.get(version.channel or "")
        if steps and inside is not None and is_tightened(self.shape, steps) and inside.any():
            tight = bounding_box(inside)
            box = tuple(slice(s.start + t.start, s.start + t.stop) for s, t in zip(box, tight, strict=True))
            inside = inside[tight]
        chain = Chain(steps, box, self.shape, plane.spacing, self.plan.reach)
        layers = [plane.pixels, *plane.colors, *([] if own is None else [own])]
        excerpt = Excerpt.around(layers, plane.valid, plane.held(box), inside, chain.margin)
        gray, *colors = excerpt.layers[: 1 + len(plane.colors)]
        if plane.is_luma:
            gray = luma_within(gray, colors, excerpt.readable)
        # The first layer decides what `keep` leaves out, so the channels of one row share their pixels.
        judged = own is not None and any(step.kind == "keep" for step in steps)
        if own is None:
            excerpt.layers = [gray, *colors] if self.plan.uses_color and not version.channel else [gray]
        else:
            excerpt.layers = [gray, excerpt.layers[-1]] if judged else excerpt.layers[-1:]
        chain.run(excerpt)
        pixels, *colors = excerpt.region[judged:]
        outlined = outlined or excerpt.outline is not None
        around = Surroundings(excerpt.layers[judged], excerpt.readable, tuple(s.start for s in excerpt.box))
        return Prepared(
            pixels,
            excerpt.inside,
            outlined,
            chain.spacing,
            colors,
            excerpt.outline,
            around if self.plan.reach else None,
            excerpt.kept_share,
        )

    def pixel_counts(
        self, plane: Plane, cuts: Sequence[Cut], version: Version, prepared: Sequence[Prepared]
    ) -> list[int]:
        """The image's pixels that each row stands for, which a measure's own steps do not change."""
        if any(step.kind == "keep" for step in version.steps):
            prepared = self.prepare_all(plane, cuts, Version())
        return [
            round(each.kept_share * (cut.size if cut.mask is None else int(np.count_nonzero(cut.mask))))
            for cut, each in zip(cuts, prepared, strict=True)
        ]


def in_groups(cuts: Iterable[Cut]) -> Iterator[list[Cut]]:
    """Runs of small regions, and each large one alone."""
    group: list[Cut] = []
    pixels = 0
    for cut in cuts:
        area = cut.size
        if group and pixels + area > _GROUP_PIXELS:
            yield group
            group, pixels = [], 0
        group.append(cut)
        pixels += area
        if pixels >= _GROUP_PIXELS or len(group) == _GROUP_REGIONS:
            yield group
            group, pixels = [], 0
    if group:
        yield group


def is_tightened(shape: tuple[int, ...], steps: Sequence[Step]) -> bool:
    """Whether steps run only around the mask. A lesion is a thousandth of its scan."""
    return len(shape) == 3 and shape[0] > 1 and not any(step.kind in _BOX_STEPS for step in steps)


def window_for(planes: Planes, options: ScoreOptions, plan: Plan) -> Window | None:
    """The rows and columns that a request of boxes reads."""
    spacings = [planes.spacing] if planes.makeup.depth else {scale.spacing for scale in planes.image.scales}
    cuts = cut_regions(options.regions, planes.shape, None, None)
    window = window_around(cuts, planes.shape, spacings, options, plan)
    return None if window == tuple(slice(0, side) for side in planes.shape[-2:]) else window


def window_around(
    cuts: Iterable[Cut],
    shape: tuple[int, ...],
    spacings: Collection[tuple[float, ...] | None],
    options: ScoreOptions,
    plan: Plan,
) -> Window:
    """The cuts, with the margins that their steps read."""
    height, width = shape[-2:]
    top, left, bottom, right = height, width, 0, 0
    chains = {options.preprocess + version.steps for version in plan.versions}
    ways = list(product(chains, spacings)) if plan.reach or any(chains) else []
    for cut in cuts:
        (rows, columns), down, across = cut.slices[-2:], 0, 0
        for steps, spacing in ways:
            margin = Chain(steps, cut.slices, shape, spacing, plan.reach).margin
            down, across = max(down, margin[-2]), max(across, margin[-1])
        top, bottom = min(top, rows.start - down), max(bottom, rows.stop + down)
        left, right = min(left, columns.start - across), max(right, columns.stop + across)
    return slice(max(top, 0), min(bottom, height)), slice(max(left, 0), min(right, width))
