"""`bin_range=image`: one scale for all the regions, or all the windows, of an image."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rugosity.core.measure import Measure
from rugosity.core.patch import Patch, Patches
from rugosity.measures._intensity.binning import BinnedMeasure
from rugosity.measures._intensity.hot_pixels import usual_range, with_far_pixels
from rugosity.numerics.small_patches import JoinedPatches
from rugosity.numerics.statistics import statistics
from rugosity.operations.plane import Plane
from rugosity.operations.score.plan import Plan, Version
from rugosity.operations.score.region_patches import Cutter, in_groups, patches_of
from rugosity.regions.shapes import Whole


def shares_bins(measure: Measure) -> bool:
    return isinstance(measure, BinnedMeasure) and measure.bin_range == "image"


def with_range(measure: Measure, values: Sequence[float]) -> Measure:
    return measure.model_copy(update={"bin_range": (min(values, default=0.0), max(values, default=0.0))})


def with_image_ranges(planes: Iterable[Plane], cutter: Cutter) -> Plan:
    """The cutter's plan, with numbers in place of `image`."""
    plan = cutter.plan
    spans: dict[Version, list[float]] = {call.version: [] for call in plan.calls if shares_bins(call.measure)}
    for plane in planes:
        for version, values in spans.items():
            values += _span(plane, version, cutter)
    versions = {
        version: [
            call._replace(measure=with_range(call.measure, spans[version]))
            if shares_bins(call.measure)
            else call
            for call in calls
        ]
        for version, calls in plan.versions.items()
    }
    return replace(plan, versions=versions)


def usual_span(patches: Iterable[Patch]) -> list[float]:
    """The extremes of all the patches without their hot pixels, unless nothing else varies."""
    usual: list[float] = []
    full: list[float] = []
    for patch in patches:
        if patch.count:
            usual += map(patch.value, usual_range(patch))
            full += _extremes(patch)
    values = usual if len(set(usual)) > 1 else full
    return [min(values), max(values)] if values else []


def _deciding(patches: Patches) -> Iterable[Patch]:
    """Those that may have hot pixels, and the darkest and the brightest of the others."""
    if not isinstance(patches, JoinedPatches):
        return patches
    far = with_far_pixels(patches.spreads, patches.counts)
    lows, highs = patches.spreads[:2].copy()
    lows[far], highs[far] = np.inf, -np.inf
    return [patches[index] for index in {*far, int(lows.argmin()), int(highs.argmax())}]


def _extremes(patch: Patch) -> list[float]:
    return [patch.value(stored) for stored in statistics(patch)[:2]] if patch.count else []


def _span(plane: Plane, version: Version, cutter: Cutter) -> list[float]:
    """Each region has its own say, so that a small bright one is not taken for hot pixels."""
    plain, stepped = replace(cutter, steps=()), cutter.steps or version.steps
    entire = replace(plain, regions=[Whole()]).cuts(
        replace(plane, mask=plane.valid, labels=None) if stepped else plane
    )
    groups = in_groups(chain(cutter.cuts(plane), entire))
    joined = (patches_of(plain.prepare_all(plane, group, Version(version.channel))) for group in groups)
    span = usual_span(chain.from_iterable(map(_deciding, joined)))
    if not (span and stepped):
        return span
    # A step would smear a hot pixel until it could not be told from the rest, so it is left out first.
    pixels = plane.channels.get(version.channel or "", plane.pixels)
    # Integer extremes may be those of a luma that was rounded for its region.
    slack = 0.5 if plane.colors and all(value.is_integer() for value in span) else 0
    usual = (pixels >= np.float64(span[0] - slack)) & (pixels <= np.float64(span[1] + slack))
    if plane.valid is not None:
        usual &= plane.valid
    values, cleaned = [], replace(plane, valid=usual)
    for cut in cutter.cuts(plane):
        inside = usual[cut.slices] if cut.mask is None else usual[cut.slices] & cut.mask
        values += _extremes(cutter.prepare(cleaned, cut._replace(mask=inside), version).patch())
    return [min(values), max(values)] if values else []
