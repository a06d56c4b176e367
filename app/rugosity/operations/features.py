"""Runs one measure on patches, and holds it to the rule that a feature is a number or a reason."""

import math
from collections.abc import Sequence
from contextlib import suppress

from rugosity.core.arrays import Array, Mask
from rugosity.core.measure import Measure, Row
from rugosity.core.patch import Patch, Patches, once_per_patch
from rugosity.core.undefined import Undefined
from rugosity.numerics.color_patches import ColorPatches
from rugosity.numerics.patches import coarse_grain, make_patch

EMPTY_REGION = Undefined("empty_region", "No pixel of the region is inside the mask.")


def region_patch(
    pixels: Array, mask: Mask | None, colors: Sequence[Array] = (), outlined: bool = True
) -> Patch:
    """Pass `colors` only for a measure that `uses_color`, and `outlined` if the mask is the caller's."""
    patch = make_patch(pixels, mask)
    patch.masked &= outlined
    if colors:
        patch.channels = ColorPatches(colors, mask)
    return patch


def measure_values(measure: Measure, patch: Patch, outputs: Sequence[str]) -> Row:
    return measure_rows(measure, Patches([patch]), outputs)[0]


def measure_rows(measure: Measure, patches: Patches, outputs: Sequence[str]) -> list[Row]:
    filled = patches if all(patches.counts) else _filled(patches)
    rows = measure.compute_many(filled, outputs) if filled.counts else []
    if not _are_finite(rows):
        raise ArithmeticError(f"{measure.name} gave a value that is not finite, and no reason.")
    if filled is patches:
        return rows
    found = iter(rows)
    return [next(found) if patch.count else [_why_empty(patch)] * len(outputs) for patch in patches]


def at_scale(groups: list[Patches], scale: int) -> list[Patches]:
    return (
        groups if scale == 1 else [Patches(coarse_grain(patch, scale) for patch in each) for each in groups]
    )


def region_rows(
    measure: Measure, groups: list[Patches], outputs: Sequence[str], *, by_slice: bool
) -> list[Row]:
    """`groups` has the patches of all the regions, or if `by_slice`, for each region those of its slices."""
    if by_slice:
        return [mean_over_slices(measure, each, outputs) for each in groups]
    return measure_rows(measure, groups[0], outputs)


@once_per_patch
def _filled(patches: Patches) -> Patches:
    return Patches(patch for patch in patches if patch.count)


def _why_empty(patch: Patch) -> Undefined:
    if not patch.base.count:
        return EMPTY_REGION
    detail = f"No block of {patch.scale}×{patch.scale} pixels fits inside the region. Use a smaller scale."
    return Undefined("too_small", detail)


def _are_finite(rows: list[Row]) -> bool:
    with suppress(TypeError):  # Most rows hold only numbers, and then their sum tells.
        if math.isfinite(sum(map(sum, rows))):  # type: ignore[arg-type]
            return True
    return all(isinstance(value, Undefined) or math.isfinite(value) for row in rows for value in row)


def mean_over_slices(measure: Measure, patches: Sequence[Patch], outputs: Sequence[str]) -> Row:
    """Each slice that has a value counts once. Without any, the largest one says why."""
    if len(patches) == 1:
        return measure_values(measure, patches[0], outputs)
    largest = max(range(len(patches)), key=lambda z: patches[z].base.count)
    means: Row = []
    together = patches if isinstance(patches, Patches) else Patches(patches)
    for values in zip(*measure_rows(measure, together, outputs), strict=True):
        numbers = [value for value in values if isinstance(value, float)]
        means.append(math.fsum(numbers) / len(numbers) if numbers else values[largest])
        if 0 < len(numbers) < len(values):
            patches[0].warn("slices_skipped", "Some slices have no value, and the mean is over the others.")
    return means
