"""An image to its defective segments."""

import math
from typing import Any

import numpy as np

from rugosity.core.arrays import Floats
from rugosity.core.errors import InvalidOptionsError
from rugosity.core.limits import Limits, usual_limits
from rugosity.core.model import Box, Notice
from rugosity.io.source import Source
from rugosity.operations.defects.coverage import coverage_notices, visible_material
from rugosity.operations.defects.downloads import RENDERERS, Workings
from rugosity.operations.defects.drift import drift_from, drift_notice, setup_of
from rugosity.operations.defects.flaws import LARGEST_OUTLINED, MOST_FLAWS, Findings, find_flaws
from rugosity.operations.defects.heat import Heat
from rugosity.operations.defects.layout import Layout, lay_out, margins
from rugosity.operations.defects.local import heat_map, local_cost
from rugosity.operations.defects.norm import departures
from rugosity.operations.defects.options import LEARNED, DefectOptions, DefectRequest
from rugosity.operations.defects.ranking import outlier_scores, ranking_cost, segment_values
from rugosity.operations.defects.results import SHORTFALLS, DefectResult, Segment
from rugosity.operations.defects.saved import DefectModel, defect_model, options_with
from rugosity.operations.defects.traits import colors_of, traits_of
from rugosity.operations.defects.workpiece import SMALLEST_SIDE, workpiece_of
from rugosity.operations.memory import decoded_bytes, smaller_image
from rugosity.operations.operation import REPLY, Job, Operation, Outcome
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes

_SECONDS_PER_SEGMENT = 1e-5
_USUAL_SEGMENTS = 16
# Bytes. A segment is mostly its part of the reply.
_BYTES, _BYTES_PER_SEGMENT = 8_000_000, 3000
_BYTES_PER_PIXEL, _BYTES_PER_DRAWN_PIXEL = 10, 12
_BYTES_PER_MEASURED_PIXEL = 24
_BYTES_PER_LEARNED_PIXEL, _MODEL_COPIES = 12, 4
_BYTES_PER_OUTLINED_PIXEL = 72
# Shares of the threshold down to which a flaw extends. Only by `local` does a plain surface score 0.
_RIMS = {"local": 0.25, LEARNED: 0.8}
_NEAR_CHANCE = Notice(
    code="near_chance",
    detail="A verdict by `lempel_ziv` is near chance: on public sets of rails, fabric and commutators it "
    "tells defective images from good ones with an AUC of about 0.5. To inspect, use method=local.",
)


def find_defects(job: Job[DefectRequest]) -> Outcome[DefectResult]:
    model = defect_model(job.parts["model"]) if "model" in job.parts else None
    planes, layout = open_for(job, job.options)
    plane = planes.only_plane()
    result, workings = _inspect(plane, layout, job.options, model)
    if model and result.inspected_share:
        result.drift = drift_from(
            model.arrays["setups"], setup_of(plane.pixels, colors_of(plane), plane.mask)
        )
        result.warnings += [drift_notice(result.drift)] if result.drift else []
    result.image = planes.info()
    result.warnings += planes.warnings
    return Outcome(result, workings)


DEFECTS = Operation(
    "/v1/defects",
    DefectRequest,
    DefectResult,
    find_defects,
    parts=("image", "mask", "model"),
    formats=("json", *RENDERERS),
    renderers=RENDERERS,
    with_model=options_with,
)


def defects_in_plane(plane: Plane, options: DefectOptions, limits: Limits) -> DefectResult:
    height, width = plane.pixels.shape
    return _inspect(plane, _admitted_layout(height, width, options, limits), options)[0]


def defects_memory(
    pixels: int, options: DefectOptions, annotated: bool = False, segments: int = _USUAL_SEGMENTS
) -> int:
    """The most bytes that are held beyond the decoded image and its mask."""
    held = pixels * (_BYTES_PER_DRAWN_PIXEL if annotated else _BYTES_PER_PIXEL)
    if options.method == LEARNED:
        held = pixels * _BYTES_PER_LEARNED_PIXEL
    if options.selection:  # A segment may be half as long again as the others.
        area = min(pixels, 3 * pixels // (2 * segments))
        held += _BYTES_PER_MEASURED_PIXEL * area + options.selection.params.memory(area, area)
    else:
        held += _BYTES_PER_OUTLINED_PIXEL * min(pixels, LARGEST_OUTLINED)
    return _BYTES + _BYTES_PER_SEGMENT * segments + held


def defects_cost(pixels: int, options: DefectOptions, segments: int = _USUAL_SEGMENTS) -> float:
    """Seconds on one core."""
    selection = options.selection
    judging = ranking_cost(pixels, segments, selection, options) if selection else local_cost(pixels)
    return judging + _SECONDS_PER_SEGMENT * segments


def warm_up() -> None:
    """Compile the detector's kernels, which have one form whatever the pixels."""
    pixels = np.random.default_rng(0).integers(0, 256, (32, 512), np.uint8)
    find_defects(Job({"image": Source(pixels)}, DefectRequest(), usual_limits()))


def open_for(job: Job[Any], options: DefectRequest) -> tuple[Planes, Layout]:
    """Refuses a hopeless job from the header, before any pixel is decoded."""
    mask, limits, annotated = job.mask, job.limits, not {REPLY, "json", "csv"}.issuperset(job.formats)
    planes = Planes(job.image, mask, options, limits)
    height, width = planes.image.height, planes.image.width
    layout = _admitted_layout(height, width, options, limits)
    # Work goes by entire rows, which in the thinnest images are most of the memory.
    needed = defects_memory(max(height, 4) * width, options, annotated, layout.count)
    needed += decoded_bytes(planes.image, mask is not None)
    needed += _MODEL_COPIES * job.parts["model"].size if "model" in job.parts else 0
    limits.require_memory(needed, lambda: smaller_image(planes.image, needed, limits.job_memory_bytes))
    return planes, layout


def _admitted_layout(height: int, width: int, options: DefectOptions, limits: Limits) -> Layout:
    layout = lay_out(height, width, options, limits)
    limits.admit(
        defects_cost(height * width, options, layout.count),
        lambda: "Send a smaller image, or use `method=local`, or change the segments' size.",
    )
    return layout


def _inspect(
    plane: Plane, layout: Layout, options: DefectOptions, model: DefectModel | None = None
) -> tuple[DefectResult, Workings]:
    boxes, selection = layout.boxes(), options.selection
    height, width = plane.pixels.shape
    material, heat = _survey(plane, options, model)
    findings = find_flaws(plane, heat, options, _RIMS[options.method]) if heat else None
    heat = findings.heat if findings else None
    scores = values = np.full(len(boxes), np.nan)
    warnings: list[Notice] = []
    if selection:
        values, warnings = segment_values(plane, boxes, material, selection, options)
        scores = outlier_scores(values, options)
        if selection.name == "lempel_ziv":
            warnings.append(_NEAR_CHANCE)
    elif heat:
        scores = heat.scores(layout)
    inspected = visible_material(
        plane, material, heat, blank_is_material=bool(model and model.blank_is_material)
    )
    for index, box in enumerate(boxes):
        # A blank segment among good ones may well be flagged. It is never passed.
        if not scores[index] > options.threshold and (
            np.isnan(scores[index]) or not inspected[box.slices].any()
        ):
            scores[index], inspected[box.slices] = np.nan, False
    count = int(np.count_nonzero(inspected))
    warnings += coverage_notices(count, plane)
    warnings += _unlisted(findings)
    ranks = np.argsort(np.argsort(-scores, kind="stable")) + 1
    segments = []
    for index, (box, score, value) in enumerate(zip(boxes, _or_null(scores), _or_null(values), strict=True)):
        flagged = score is not None and score > options.threshold
        segments.append(
            Segment(
                index=index,
                box=box,
                score=score,
                rank=None if score is None else int(ranks[index]),
                is_defect=flagged,
                value=value,
                flaw=heat.flaw(box) if heat and flagged else None,
            )
        )
    indices = [segment.index for segment in segments if segment.is_defect]
    too_little = any(warning.code in SHORTFALLS for warning in warnings)
    result = DefectResult(
        method=options.method,
        threshold=options.threshold,
        defect_found=True if indices else None if too_little else False,
        inspected_share=count / inspected.size,
        indices=indices,
        segments=segments,
        flaws=[outline.flaw for outline in findings.outlines] if findings else [],
        excluded=margins(material, height, width),
        warnings=warnings,
    )
    return result, Workings(plane, findings, inspected)


def _survey(plane: Plane, options: DefectOptions, model: DefectModel | None) -> tuple[Box, Heat | None]:
    """Where the material lies, and its map of scores unless a measure is the method."""
    height, width = shape = plane.pixels.shape
    everything = Box(x=0, y=0, width=width, height=height)
    if options.method == LEARNED:
        if not model:
            raise InvalidOptionsError("`method=learned` needs a `model`. Make one with `learn`.")
        if min(shape) < SMALLEST_SIDE:
            return everything, None
        traits = traits_of(plane.pixels, colors_of(plane), plane.mask)
        return everything, Heat.over(departures(traits, model.norms), shape)
    workpiece = workpiece_of(plane.pixels, plane.mask) if not options.selection or options.on_edges else None
    if not workpiece:
        return everything, None
    return workpiece.box, None if options.selection else heat_map(workpiece, plane)


def _unlisted(findings: Findings | None) -> list[Notice]:
    if not (findings and findings.unlisted):
        return []
    detail = (
        f"Only the {MOST_FLAWS:,} strongest flaws were measured. The other {findings.unlisted:,} count as "
        "defects whatever their size, and show in the score map. Check the threshold."
    )
    return [Notice(code="flaws_left_out", detail=detail)]


def _or_null(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number + 0.0 for number in numbers.tolist()]
