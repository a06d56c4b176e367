"""Judges segments by one measure: the Lempel-Ziv paper's method, open to every measure."""

from collections.abc import Iterator

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.core.model import Box, Notice
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.numerics.patches import coarse_grain
from rugosity.operations.defects.options import DefectOptions
from rugosity.operations.features import measure_values, region_patch
from rugosity.operations.plane import Plane
from rugosity.operations.score.shared_bins import shares_bins, usual_span, with_range
from rugosity.options.selection import MeasureChoice
from rugosity.regions._steps.edges import Dilate, Sobel
from rugosity.regions.chain import Chain
from rugosity.regions.excerpt import Excerpt

# The paper leaves both open. docs/defects.md says how they were chosen.
_DILATION, _EDGE_SHARE = 5, 0.25
_EDGE_SECONDS_PER_PIXEL, _SECONDS_PER_SEGMENT = 1.5e-8, 2e-4
# Segments that happen to agree closely must not make a slight difference an outlier.
_LEAST_SPREAD = 0.05
# The edges hang on a segment's one strongest gradient, so plain noise can take most off a value.
_LEAST_GAP_ON_EDGES = 0.75
# Of two values, neither can be the odd one.
_FEWEST_SEGMENTS = 3


def ranking_cost(pixels: int, segments: int, selection: MeasureChoice, options: DefectOptions) -> float:
    each = selection.params.cost(max(1, pixels // segments // selection.scales[0] ** 2))
    return segments * (each + _SECONDS_PER_SEGMENT) + options.on_edges * pixels * _EDGE_SECONDS_PER_PIXEL


def segment_values(
    plane: Plane, boxes: list[Box], material: Box, selection: MeasureChoice, options: DefectOptions
) -> tuple[Floats, list[Notice]]:
    """The measure of each segment, NaN where it has none, and what the measure had to say."""
    measure, edges = selection.params, options.on_edges
    upright = plane.pixels.shape[0] > plane.pixels.shape[1]

    def cut(layer: Array, box: Box) -> Array:
        """A strip is laid flat, because measures such as Lempel-Ziv read along rows."""
        return layer[box.slices].T if upright else layer[box.slices]

    layers = [plane.pixels, *(plane.colors if measure.uses_color else ())]

    def patches() -> Iterator[tuple[int, Patch]]:
        for index, segment in enumerate(boxes):
            if not (box := _material_in(segment, material)):
                continue
            mask = None if plane.mask is None else cut(plane.mask, box)
            if mask is not None and not mask.any():
                continue
            gray, *colors = (_edges(cut(layer, box), mask) if edges else cut(layer, box) for layer in layers)
            yield index, region_patch(gray, mask, colors)

    if shares_bins(measure):
        measure = with_range(measure, usual_span(patch for _, patch in patches()))
    values = np.full(len(boxes), np.nan)
    notices: dict[str, str] = {}
    for index, fine in patches():
        patch = coarse_grain(fine, selection.scales[0])
        (value,) = measure_values(measure, patch, selection.outputs)
        notices.update(patch.warnings)
        if isinstance(value, Undefined):
            notices[value.code] = value.detail
        else:
            values[index] = value
    return values, [Notice(code=code, detail=f"{measure.name}: {detail}") for code, detail in notices.items()]


def outlier_scores(values: Floats, options: DefectOptions) -> Floats:
    """Robust standard deviations from the median toward the suspect side, scaled so that 1 is an outlier."""
    present = values[~np.isnan(values)]
    if present.size < _FEWEST_SEGMENTS:
        return np.full_like(values, np.nan)
    if present.min() == present.max():
        return values - values
    median = np.median(present)
    spread = max(
        1.48 * np.median(np.abs(present - median)), _LEAST_SPREAD * max(abs(median), np.ptp(present))
    )
    # Few values give an unsure spread. Normal values pass this bound in about one image of fifty.
    bound = 4 + 90 / present.size**2
    gaps = values - median if options.order == "highest" else median - values
    return np.asarray(gaps / max(spread * bound, options.on_edges * _LEAST_GAP_ON_EDGES * abs(median)))


def _material_in(box: Box, material: Box) -> Box | None:
    """None if it is less than half of the box, because most measures depend on the size."""
    x, y = max(box.x, material.x), max(box.y, material.y)
    width = max(0, min(box.x + box.width, material.x + material.width) - x)
    height = max(0, min(box.y + box.height, material.y + material.height) - y)
    return Box(x=x, y=y, width=width, height=height) if 2 * width * height >= box.width * box.height else None


def _edges(pixels: Array, mask: Mask | None) -> Array:
    box = tuple(slice(0, side) for side in pixels.shape)
    excerpt = Excerpt([pixels], mask, box, mask)
    Chain([Dilate(size=_DILATION), Sobel()], box, pixels.shape, None).run(excerpt)
    (gradient,) = excerpt.region
    strongest = gradient.max(where=True if mask is None else mask, initial=0)
    return np.asarray(gradient > _EDGE_SHARE * strongest).view(np.uint8)
