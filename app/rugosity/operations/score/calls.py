"""Runs a request's measures on some regions, scale by scale, on several cores if that is worth it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from rugosity.core.measure import Row
from rugosity.core.patch import Patches
from rugosity.numerics.statistics import statistics
from rugosity.numerics.threads import in_turns
from rugosity.operations.features import at_scale, region_rows
from rugosity.operations.score.plan import PlannedMeasure
from rugosity.operations.score.region_patches import Prepared, patches_of

# Below this, threads would spend their time waiting for each other to run Python.
SECONDS_WORTH_THREADS = 0.004


class Found(NamedTuple):
    call: PlannedMeasure
    rows: list[Row]
    warnings: list[tuple[int, str, str]]
    """Each with the index of its region, its code and its detail."""


def run_calls(regions: Sequence[Prepared], calls: Sequence[PlannedMeasure], threads: int) -> Iterator[Found]:
    """In the order of the calls. Up to `threads` of them are under way at once."""
    for by_slice, alike in groupby(calls, attrgetter("by_slice")):
        # The patches of all the regions, or for each region those of its slices.
        bases = [each.slices() for each in regions] if by_slice else [patches_of(regions)]
        scales = [list(together) for _, together in groupby(alike, attrgetter("scale"))]
        if threads > 1 and len(regions) == 1:
            yield from _side_by_side(bases[0], scales, threads)
        else:
            for together in scales:
                yield from _at_one_scale(bases, together)
        del bases


def _side_by_side(base: Patches, scales: list[list[PlannedMeasure]], threads: int) -> Iterator[Found]:
    """Scale 1 outweighs the rest and needs no patch of its own, so each of its calls is a task."""
    shares = [[call] for call in scales[0]] + scales[1:] if scales[0][0].scale == 1 else scales
    pixels = max(base.counts)
    seconds = [sum(call.cost(pixels, None) for call in calls) for calls in shares]
    if sum(seconds) < SECONDS_WORTH_THREADS:
        threads = 1
    elif len(shares) > 1 and len(base) == 1 and pixels:
        statistics(base[0])  # Nearly all need it, and each would otherwise find it at the same moment.
    # A task has its own warnings, and shares all else.
    copies = ([Patches(replace(patch, warnings=[]) for patch in base)] for _ in shares)
    tasks = [partial(_at_one_scale, *each) for each in zip(copies, shares, strict=True)]
    return chain.from_iterable(in_turns(tasks, seconds, threads))


def _at_one_scale(bases: list[Patches], calls: list[PlannedMeasure]) -> list[Found]:
    scaled, found = at_scale(bases, calls[0].scale), []
    for call in calls:
        rows = region_rows(call.measure, scaled, call.outputs, by_slice=call.by_slice)
        found.append(Found(call, rows, _taken_warnings(scaled, by_slice=call.by_slice)))
    return found


def _taken_warnings(scaled: list[Patches], *, by_slice: bool) -> list[tuple[int, str, str]]:
    taken = []
    for region, patches in enumerate(scaled):
        for index, patch in patches.built.items():
            if patch.warnings or (patch.parent and patch.parent.warnings):
                for warned in (patch, patch.base):
                    taken += [(region if by_slice else index, *warning) for warning in warned.warnings]
                    warned.warnings.clear()
    return sorted(taken, key=lambda warning: warning[0]) if taken else taken
