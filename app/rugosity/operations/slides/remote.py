"""A slide that is read here and measured elsewhere, one window at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rugosity.core.errors import InvalidOptionsError
from rugosity.core.model import Box
from rugosity.io.source import Source
from rugosity.io.stains import STAINS
from rugosity.operations.arrangement import COLORS
from rugosity.operations.operation import Job
from rugosity.operations.plane import Plane
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.region_patches import window_around
from rugosity.operations.score.region_scores import Warnings, blank_row
from rugosity.operations.score.results import RegionResult, ScoreResult
from rugosity.operations.slides.scoring import Given, Measurer
from rugosity.options.parsing import parse_options
from rugosity.regions.canvas import Cut
from rugosity.regions.steps import Resample

_Send = Callable[[Job[ScoreOptions]], ScoreResult]
# The slide's own reply says this once, for all its rows.
_ABOUT_THE_INPUT = "non_square_pixels"


def measured_by(send: _Send, job: Job[ScoreOptions]) -> Measurer:
    options = job.options
    steps = [*options.preprocess, *(step for measure in options.measures for step in measure.preprocess)]
    if any(isinstance(step, Resample) for step in steps):
        raise InvalidOptionsError(
            "This image goes to the server in windows, and `resample` lays its grid on the entire image. "
            "Use decode.microns in its place, or score it without a server."
        )
    if options.shares_bins:
        raise InvalidOptionsError(
            "This image goes to the server in windows, and `bin_range=image` needs all of it. "
            "Give `bin_range` as low,high, or score it without a server."
        )
    return partial(_measure, send, job)


def _measure(
    send: _Send, job: Job[ScoreOptions], plane: Plane, given: Given, warnings: Warnings
) -> list[RegionResult]:
    """A request has one mask, and regions may overlap, so those with a shape go alone."""
    shaped = any(cut.mask is not None for cut in given.made)
    rows = []
    for cuts in [[cut] for cut in given.made] if shaped else [given.made]:
        reply = send(_excerpt(job, plane, given, cuts))
        warnings |= {
            (each.code, each.detail): None for each in reply.warnings if each.code != _ABOUT_THE_INPUT
        }
        # A window's channels have no names, so its keys may differ from the slide's, but not their order.
        keys = dict(zip(reply.columns, given.plan.columns, strict=True))
        for cut, found in zip(cuts, reply.regions, strict=True):
            row = blank_row(plane.index, plane.place, cut, found.pixel_count, {})
            row.features = {keys[key]: value for key, value in found.features.items()}
            row.undefined = {keys[key]: reason for key, reason in found.undefined.items()}
            row.warnings = [code for code in found.warnings if code != _ABOUT_THE_INPUT]
            rows.append(row)
    return rows


def _excerpt(job: Job[ScoreOptions], plane: Plane, given: Given, cuts: Sequence[Cut]) -> Job[ScoreOptions]:
    options = job.options
    window = window_around(cuts, given.shape, [plane.spacing], options, given.plan)
    held = plane.held(window)
    if plane.colors and (not plane.channels or tuple(plane.channels) == COLORS):
        axes, layers = "SYX", plane.colors
        channel = (
            "each"
            if plane.channels
            else plane.place.channel
            if plane.place.channel in (*COLORS, *STAINS)
            else "luma"
        )
    elif plane.channels:
        axes, layers, channel = "CYX", tuple(plane.channels.values()), "each"
    else:  # For `each`, a gray image fills the columns of every color.
        axes, layers, channel = "YX", (), "each" if options.decode.channel == "each" else "luma"
    pixels = np.stack([layer[held] for layer in layers]) if layers else plane.pixels[held]
    if plane.valid is not None and not plane.valid[held].all():
        white = np.iinfo(pixels.dtype).max if channel in STAINS and pixels.dtype.kind == "u" else 1
        pixels = np.where(plane.valid[held], pixels / white, np.nan)
    corner = replace(plane, window=window)
    boxes = [Box.of(corner.held(cut.slices)) for cut in cuts]
    parts = {"image": Source(pixels)}
    if cuts[0].mask is not None:
        mask = np.zeros(pixels.shape[-2:], np.bool_)
        mask[boxes[0].slices] = cuts[0].mask
        parts["mask"] = Source(mask)
    document = options.model_dump(mode="json", include={"measures", "preprocess"}) | {
        "regions": [{"kind": "box", **box.model_dump()} for box in boxes],
        "decode": {"axes": axes, "channel": channel, "spacing": plane.spacing},
    }
    return Job(parts, parse_options(ScoreOptions, document), job.limits)
