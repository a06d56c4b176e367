"""An image to its feature vectors."""

from functools import partial

from pydantic_core import from_json

from rugosity.core.model import Notice
from rugosity.core.version import VERSION
from rugosity.operations.classify.applying import add_predictions, options_with
from rugosity.operations.operation import Division, File, Job, Operation, Outcome
from rugosity.operations.planes import Planes
from rugosity.operations.score.batch import record
from rugosity.operations.score.estimate import Estimate
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.region_patches import Cutter, window_for
from rugosity.operations.score.region_scores import Warnings, score_regions
from rugosity.operations.score.results import BatchItem, RegionResult, ScoreResult
from rugosity.operations.score.shared_bins import with_image_ranges
from rugosity.operations.score.table import Table
from rugosity.operations.slides.opening import opened, release
from rugosity.operations.slides.scoring import Measurer, slide_rows
from rugosity.operations.slides.slide import Slide

_NO_LABELS = "The label image has no non-zero value, so there is nothing to score."
_NO_TILES = "No region has enough tissue, or holds a part of the mask, so there is nothing to score."


def score(job: Job[ScoreOptions]) -> Outcome[ScoreResult]:
    options, limits = job.options, job.limits
    # Open the header, which decides the rows and the columns.
    planes = opened(job)
    if isinstance(planes, Slide):
        return score_slide(planes, job)
    plan = options.plan_for(planes.makeup)
    planes.window = window_for(planes, options, plan) if options.by_window else None
    cutter = Cutter(options.regions, options.preprocess, plan, planes.shape)
    if options.shares_bins:  # A scale that all regions share takes a pass of its own.
        cutter.plan = with_image_ranges(Estimate(planes, options, plan, limits).admitted_planes(), cutter)
    # Read one plane or volume at a time, refuse what is too much, and measure its regions.
    estimate = Estimate(planes, options, plan, limits)
    regions: list[RegionResult] = []
    warnings: Warnings = {}
    defects = None
    for plane in estimate.admitted_planes():
        scored = score_regions(plane, cutter, warnings, estimate.threads)
        estimate.add_nulls(sum(len(region.undefined) for region in scored))
        regions += scored
        if options.defects:
            from rugosity.operations.defects.run import defects_in_plane

            defects = defects_in_plane(plane, options.defects, limits)
    result = _result(job, planes, regions, warnings)
    result.defects = defects
    result.warnings += [] if regions else [Notice(code="no_regions", detail=_NO_LABELS)]
    return Outcome(result)


def score_slide(
    slide: Slide, job: Job[ScoreOptions], measure: Measurer = score_regions
) -> Outcome[ScoreResult]:
    warnings: Warnings = {}
    regions, piece, bare = slide_rows(slide, job, warnings, measure)
    result = _result(job, slide.planes, regions, warnings, in_part=True)
    result.piece = piece
    if bare:
        result.warnings.append(
            Notice(code="no_regions", detail=_NO_LABELS if job.options.has_labels else _NO_TILES)
        )
    release(job, slide)
    return Outcome(result, division=Division(piece.count, slide.marks) if piece else None)


def _result(
    job: Job[ScoreOptions],
    planes: Planes,
    regions: list[RegionResult],
    warnings: Warnings,
    *,
    in_part: bool = False,
) -> ScoreResult:
    if "model" in job.parts:
        add_predictions(regions, job)
    general = planes.warnings
    for region in regions if general else ():  # A warning about the input concerns every region.
        region.warnings += [notice.code for notice in general]
    return ScoreResult(
        image=planes.info(in_part=in_part),
        regions=regions,
        columns=job.options.plan_for(planes.makeup).columns,
        options=from_json(job.options.as_json),
        warnings=[*(Notice(code=code, detail=detail) for code, detail in warnings), *general],
        version=VERSION,
    )


def _record(format: str, job: Job[ScoreOptions], outcome: Outcome[ScoreResult]) -> File:
    return File(record(BatchItem.of(job.index, job.name, outcome.reply), job.options, format, job.makeups))


def _table(job: Job[ScoreOptions], outcome: Outcome[ScoreResult]) -> File:
    table = Table.of(outcome.reply.columns, job.options)
    return File(
        (b"" if job.piece else table.header()) + table.rows(BatchItem.of(job.index, job.name, outcome.reply))
    )


_PARTS = ("image", "mask", "model")
SCORE = Operation(
    "/v1/score",
    ScoreOptions,
    ScoreResult,
    score,
    _PARTS,
    formats=("json", "csv"),
    renderers={"csv": _table, "csv rows": partial(_record, "csv"), "jsonl rows": partial(_record, "jsonl")},
    with_model=options_with,
)
BATCH = Operation(
    "/v1/score/batch",
    ScoreOptions,
    BatchItem,
    parts=_PARTS,
    formats=("jsonl", "csv"),
    repeats=SCORE,
    with_model=options_with,
)
