"""Turns defect-free images into a model, with a threshold set on images that the fit did not see."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from rugosity.core.arrays import Floats
from rugosity.core.errors import InvalidOptionsError, TooFewImagesError
from rugosity.core.limits import usual_limits
from rugosity.core.model import Notice, Reply
from rugosity.io.source import Source
from rugosity.operations.defects.calibration import FalseAlarmRate, images_needed, left_out
from rugosity.operations.defects.coverage import ENOUGH, visible_share
from rugosity.operations.defects.drift import setup_of
from rugosity.operations.defects.layout import is_strip
from rugosity.operations.defects.nan_filters import Field
from rugosity.operations.defects.norm import Norm, departures, learn_norms
from rugosity.operations.defects.options import LEARNED, LOCAL, DefectRequest, Inspecting
from rugosity.operations.defects.run import defects_in_plane, open_for
from rugosity.operations.defects.saved import REVISIONS, DefectModel, Method, Trial
from rugosity.operations.defects.traits import colors_of, traits_of
from rugosity.operations.defects.workpiece import SMALLEST_SIDE
from rugosity.operations.models import Stored
from rugosity.operations.operation import Job, Operation, Outcome
from rugosity.options.inputs import PairedOptions

# References are held out in runs, not singly: images that follow each other often show the same part.
_FOLDS = 4
_BYTES_PER_PIXEL, _BYTES_PER_IMAGE = 10, 20_000
_SECONDS_PER_PIXEL, _SECONDS_PER_IMAGE = 8e-8, 0.015
_LEAST_THRESHOLD: dict[Method, float] = {"learned": 1.0, "local": 0.25}
# References with less than this in view are blank by design, as a bare circuit board is.
_MOSTLY_VISIBLE = 0.9
_LEAST_SPREAD, _WIDEST_TAIL = 0.05, 1.5  # Of the scores' logarithms.
# Gumbel's scale for those logarithms on public sets, and how many references that knowledge is worth.
_USUAL_SPREAD, _WORTH_OF_THE_USUAL = 0.13, 16


class LearningOptions(PairedOptions, Inspecting):
    """The options that the line will use, and how often it may stop for nothing."""

    method: Literal["auto", "learned", "local"] = pydantic.Field(
        "auto",
        description="`auto` keeps the better on the defective images. Without any, it is `local` for strips "
        "and `learned` for other images.",
    )
    false_alarm_rate: FalseAlarmRate = 0.05
    defective_count: int = pydantic.Field(
        0, ge=0, description="How many of the images, at their end, are defective."
    )


class DescribingOptions(PairedOptions):
    """What learning needs to know of each image."""

    methods: tuple[Method, ...] = pydantic.Field(
        (), max_length=2, description="Those to be tried. By default, the one for its shape."
    )
    image_count: int = pydantic.Field(
        1, ge=1, le=10**9, description="Of all the images, which must fit in memory together."
    )


class Description(Reply):
    """One image as learning sees it. Its layout may change with any version."""

    strip: bool = False
    setup: list[float] = pydantic.Field(description="What drift is judged by.")
    visible_share: float = pydantic.Field(0, description="The share that is not blank.")
    local_score: float | None = None
    traits: Stored | None = pydantic.Field(None, description="Null if it is blank or tiny.")
    outside: Stored | None = pydantic.Field(None, description="1 for each cell that is outside the mask.")
    revisions: dict[str, int] = pydantic.Field(REVISIONS, description="Of the methods.")


def describe(job: Job[DescribingOptions]) -> Outcome[Description]:
    options, limits = job.options, job.limits
    request = DefectRequest(method=LEARNED, **options.model_dump(include=set(PairedOptions.model_fields)))
    planes, _ = open_for(job, request)
    pixels, count = planes.image.height * planes.image.width, options.image_count
    strip = is_strip(planes.image.height, planes.image.width)
    methods = options.methods or _by_shape(strip)
    if LEARNED in methods:
        remedy = "Learn from fewer or smaller images."
        limits.require_memory(count * (_BYTES_PER_IMAGE + _BYTES_PER_PIXEL * pixels), lambda: remedy)
        limits.admit(count * (_SECONDS_PER_IMAGE + _SECONDS_PER_PIXEL * pixels), lambda: remedy)
    plane = planes.only_plane()
    colors = colors_of(plane)
    if plane.mask is not None and not plane.mask.any():
        return Outcome(Description(strip=strip, setup=[]))
    reply = Description(strip=strip, setup=setup_of(plane.pixels, colors, plane.mask).tolist())
    if LOCAL in methods:
        result = defects_in_plane(plane, DefectRequest(threshold=1e9), limits)
        reply.local_score = None if result.shortfall else result.highest_score
    reply.visible_share = visible_share(plane)
    if LEARNED in methods and reply.visible_share and min(plane.pixels.shape) >= SMALLEST_SIDE:
        traits = traits_of(plane.pixels, colors, plane.mask)
        reply.outside = np.isnan(traits[0]).view(np.uint8)
        reply.traits = np.nan_to_num(traits, copy=False)
    return Outcome(reply)


def _methods(options: LearningOptions) -> tuple[Method, ...]:
    if options.method != "auto":
        return (options.method,)
    return ("learned", "local") if options.defective_count else ()


def _by_shape(strip: bool) -> tuple[Method, ...]:
    """A strip has no fixed places to learn, and is long enough to be its own reference."""
    return ("local",) if strip else ("learned",)


def _prepare(options: LearningOptions, names: Sequence[str]) -> DescribingOptions:
    _require_enough(max(0, len(names) - options.defective_count))
    shared = options.model_dump(include=set(PairedOptions.model_fields))
    return DescribingOptions(**shared, methods=_methods(options), image_count=len(names))


def _require_enough(count: int) -> None:
    if count < _FOLDS:
        raise TooFewImagesError(
            f"Learning needs at least {_FOLDS} defect-free images that can be inspected, and there are "
            f"{count}. Send more: 16 do well. If the product fills little of the frame, send masks."
        )


def learn(options: LearningOptions, _names: Sequence[str], images: Sequence[Description]) -> DefectModel:
    if any(image.revisions != REVISIONS for image in images):
        raise InvalidOptionsError("The server's version scores defects in another way. Use the same version.")
    good = len(images) - options.defective_count
    scores: dict[Method, list[float | None]] = {"local": [image.local_score for image in images]}
    norms: list[Norm] = []
    shares = [image.visible_share for image in images[:good] if image.visible_share]
    blank_is_material = bool(np.median(shares or 1) < _MOSTLY_VISIBLE)
    methods = _methods(options) or _by_shape(2 * sum(image.strip for image in images) > len(images))
    if LEARNED in methods:
        norms, scores["learned"] = _learned(images, good, 0 if blank_is_material else ENOUGH)
    counts = {method: good - scores[method][:good].count(None) for method in methods}
    _require_enough(max(counts.values()))
    trials = {
        method: _trial(method, scores[method], good, options.false_alarm_rate)
        for method, count in counts.items()
        if count >= _FOLDS
    }
    method = max(trials, key=lambda each: (trials[each].auroc or 0, -(trials[each].misses or 0)))
    setups = [
        image.setup for image, score in zip(images[:good], scores[method], strict=False) if score is not None
    ]
    arrays = {"setups": np.array([np.min(setups, 0), np.max(setups, 0)])}
    for scale, norm in enumerate(norms if method == LEARNED else ()):
        arrays |= {f"{name}_{scale}": array for name, array in norm._asdict().items()}
    kept = options.model_dump(
        mode="json", include=set(DefectRequest.model_fields) - {"method", "mask_suffix"}
    )
    return DefectModel(
        options=kept,
        revisions={method: REVISIONS[method]},
        arrays=arrays,
        method=method,
        threshold=trials[method].threshold,
        false_alarm_rate=options.false_alarm_rate,
        reference_count=counts[method],
        defective_count=options.defective_count,
        blank_is_material=blank_is_material and method == LEARNED,
        comparison=trials,
        warnings=[*_extrapolated(counts[method], options.false_alarm_rate), *left_out(good - counts[method])],
    )


def _learned(
    images: Sequence[Description], good: int, least_share: float
) -> tuple[list[Norm], list[float | None]]:
    """The norms of all references, and each image's score by norms that were learned without it."""
    traits: dict[int, Field] = {
        index: np.where(image.outside, np.float32(np.nan), image.traits)
        if image.outside.any()
        else image.traits
        for index, image in enumerate(images)
        if image.traits is not None and image.outside is not None and image.visible_share >= least_share
    }
    references = [index for index in traits if index < good]
    _require_enough(len(references))
    runs = [run.tolist() for run in np.array_split(references, _FOLDS)]
    scores: list[float | None] = [None] * len(images)
    for unseen in [*runs, [index for index in traits if index >= good]]:
        norms = learn_norms([traits[index] for index in references if index not in unseen])
        for index in unseen:
            scores[index] = float(np.nanmax(departures(traits[index], norms)))
    return norms, scores


def _trial(method: Method, scores: list[float | None], good: int, rate: float) -> Trial:
    references = np.array([score for score in scores[:good] if score is not None])
    defective = np.array([-1 if score is None else score for score in scores[good:]])
    threshold = _threshold(references, rate)
    if method == LEARNED:
        threshold = _steadied(threshold, references, rate)
    threshold = min(max(threshold, _LEAST_THRESHOLD[method]), 1e9)
    wins = (np.sign(np.subtract.outer(defective, references)) + 1) / 2
    return Trial(
        threshold=threshold,
        auroc=float(wins.mean()) if defective.size else None,
        misses=int((defective <= threshold).sum()) if defective.size else None,
        false_alarms=int((references > threshold).sum()),
        scores=scores,
    )


def _threshold(scores: Floats, rate: float) -> float:
    """Harrell and Davis's quantile of the logarithms, which no single odd reference decides.

    Beyond what so few scores can show, their tail is taken for a power law.
    """
    from scipy.special import betainc

    count = len(scores)
    logs = np.log(np.maximum(np.sort(scores)[::-1], scores.max() / 100 + 1e-9))
    rank = (count + 1) * rate
    weights = np.diff(betainc(rank, count + 1 - rank, np.linspace(0, 1, count + 1)))
    tail = np.maximum(logs[: count // 2 + 1], logs[0] - _WIDEST_TAIL)
    spread = max(float(np.mean(tail[:-1] - tail[-1])), _LEAST_SPREAD)
    return math.exp(weights @ logs - spread * min(0, math.log(rank)))


def _steadied(threshold: float, scores: Floats, rate: float) -> float:
    """Few references may be too alike, or hold an odd one, so it leans toward what other materials need."""
    usual = float(np.median(scores)) * math.pow(math.log(0.5) / math.log1p(-rate), _USUAL_SPREAD)
    trust = len(scores) / (len(scores) + _WORTH_OF_THE_USUAL)
    return math.pow(threshold, trust) * math.pow(usual, 1 - trust)


def _extrapolated(count: int, rate: float) -> list[Notice]:
    notice = Notice(
        code="threshold_extrapolated",
        detail=f"It takes {images_needed(rate):,} defect-free images to show a false-alarm rate of {rate:g}, "
        f"and there are {count:,}. The threshold is an estimate from the spread of their scores.",
    )
    return [notice] if count < images_needed(rate) else []


def warm_up() -> None:
    images = np.random.default_rng(0).integers(0, 256, (_FOLDS, 24, 24), np.uint8)
    jobs = (Job({"image": Source(pixels)}, DescribingOptions(), usual_limits()) for pixels in images)
    learn(LearningOptions(), (), [describe(job).reply for job in jobs])


DESCRIBE = Operation("/v1/defects/describe", DescribingOptions, Description, describe)
LEARN = Operation(
    "/v1/defects/learn",
    LearningOptions,
    DefectModel,
    parts=("image", "mask", "defective"),
    repeats=DESCRIBE,
    prepare=_prepare,
    combine=learn,
)
