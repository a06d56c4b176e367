"""The features of each region of one plane or volume."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

from rugosity.core.model import Notice
from rugosity.core.undefined import Undefined
from rugosity.operations.arrangement import Group, Place
from rugosity.operations.features import EMPTY_REGION
from rugosity.operations.plane import Plane
from rugosity.operations.score.calls import Found, run_calls
from rugosity.operations.score.region_patches import Cutter, in_groups
from rugosity.operations.score.results import RegionResult
from rugosity.regions.canvas import Cut

# An ordered set of (code, detail).
Warnings: TypeAlias = dict[tuple[str, str], None]


def score_regions(plane: Plane, cutter: Cutter, warnings: Warnings, threads: int = 1) -> list[RegionResult]:
    """Small regions go through each step together, which shares that step's fixed cost among them."""
    results: list[RegionResult] = []
    versions, blank = cutter.plan.versions, dict.fromkeys(cutter.plan.columns)
    # Preprocessing may enlarge a region, so then only one is held at a time.
    stepped = cutter.steps or any(version.steps for version in versions)
    for group in ([cut] for cut in cutter.cuts(plane)) if stepped else in_groups(cutter.cuts(plane)):
        regions: list[RegionResult] = []
        for version, calls in versions.items():
            prepared = cutter.prepare_all(plane, group, version)
            regions = regions or [
                blank_row(plane.index, plane.place, cut, count, blank)
                for cut, count in zip(
                    group, cutter.pixel_counts(plane, group, version, prepared), strict=True
                )
            ]
            for found in run_calls(prepared, calls, threads):
                _record(regions, found, warnings)
            del prepared
        results += regions
    return results


def empty_row(group: Group, cut: Cut, keys: Iterable[str]) -> RegionResult:
    """For a region outside the mask, whose pixels need not be read."""
    row = blank_row(group.frames[0][0], group.place, cut, 0, dict.fromkeys(keys))
    row.undefined = dict.fromkeys(keys, _notice(EMPTY_REGION.code, EMPTY_REGION.detail))
    return row


def blank_row(frame: int, place: Place, cut: Cut, count: int, nulls: Mapping[str, None]) -> RegionResult:
    """`nulls` has every key, which fixes their order. It is copied in afterwards, and so unchecked."""
    row = RegionResult(
        id=cut.id,
        frame=frame,
        channel=place.channel,
        z=place.z,
        t=place.t,
        segment=cut.segment,
        box=cut.box,
        pixel_count=count,
        features={},
        undefined={},
        warnings=[],
    )
    row.features.update(nulls)
    return row


def _record(regions: list[RegionResult], found: Found, warnings: Warnings) -> None:
    keys, rows = found.call.keys, found.rows
    for index, code, detail in found.warnings:
        warnings[code, f"{found.call.measure.name}: {detail}"] = None
        if code not in regions[index].warnings:
            regions[index].warnings.append(code)
    for region, row in zip(regions, rows, strict=True):
        region.features.update(zip(keys, row))  # type: ignore[arg-type]  # noqa: B905 - a third faster
        if Undefined in map(type, row):
            for key, value in zip(keys, row, strict=True):
                if isinstance(value, Undefined):
                    region.features[key], region.undefined[key] = None, _notice(value.code, value.detail)


@lru_cache(maxsize=256)
def _notice(code: str, detail: str) -> Notice:
    """Shared, because a grid under a small mask has millions of nulls with one reason."""
    return Notice(code=code, detail=detail)
