"""The gray levels, directions and aggregations that IBSI's texture matrices are built on."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from rugosity.core.arrays import Array, Floats, frozen
from rugosity.core.measure import Row, Values
from rugosity.core.patch import Patch, Patches, once_per_patch
from rugosity.core.undefined import Undefined
from rugosity.measures._intensity.binning import BinnedMeasure, Binning, bins_of_each
from rugosity.measures._references import IBSI
from rugosity.measures._texture.lattice import Lattice, lay_out, neighbor_steps
from rugosity.numerics.bins import Bins
from rugosity.numerics.jit import kernel
from rugosity.numerics.threads import on_threads, usable_cores

MAX_LEVELS = 4096
_DEFAULT_LEVELS = 32
_SECONDS_WORTH_SHARING = 0.01

_STEPS = {"horizontal": (0, 0, 1), "vertical": (0, 1, 0), "diagonal": (0, 1, 1), "antidiagonal": (0, 1, -1)}
Aggregation: TypeAlias = Literal["3d", "2.5d", "2d"]
Direction = Annotated[
    Literal["average", "merged", "horizontal", "vertical", "diagonal", "antidiagonal"],
    Field(
        description="One (row, column) step, with rows counted down: `horizontal` (0, 1), `vertical` (1, 0), "
        "`diagonal` (1, 1) or `antidiagonal` (1, −1). `average` is the mean of each feature over the four, "
        "or over the 13 directions in 3-D, and `merged` adds their matrices first."
    ),
]
NeighborDistance = Annotated[
    int, Field(ge=1, le=8, description="Neighbors lie within this many rows, columns and, in 3-D, slices.")
]


@cache
def matrix_steps(direction: Direction, dimensions: int, distance: int = 1) -> Array:
    """For each matrix to build, the (z, y, x) steps that it counts."""
    steps = (
        np.array([_STEPS[direction]]) if direction in _STEPS else np.split(neighbor_steps(dimensions), 2)[1]
    )
    return frozen(distance * (steps[None] if direction == "merged" else steps[:, None]))


class GrayLevelMeasure(BinnedMeasure):
    """A measure of gray levels."""

    volumetric = True
    reference = IBSI

    levels: int = Field(
        _DEFAULT_LEVELS,
        ge=2,
        le=MAX_LEVELS,
        description="The number of bins, or gray levels, which count from 1. "
        f"With `bin_width` there may be up to {MAX_LEVELS}.",
    )

    @model_validator(mode="after")
    def _one_kind_of_bins(self) -> Self:
        if self.bin_width is not None and self.levels != _DEFAULT_LEVELS:
            raise ValueError("Give levels or bin_width, not both.")
        return self

    @property
    def bin_total(self) -> int:
        return self.levels

    @property
    def most_levels(self) -> int:
        return self.levels if self.bin_width is None else MAX_LEVELS

    def level_bins(self, patch: Patch) -> Bins:
        bins = self.chosen_bins(patch)
        if bins.total > MAX_LEVELS:
            raise self.too_many_levels()
        return bins

    def too_many_levels(self) -> Undefined:
        return Undefined(
            "not_applicable",
            f"A bin_width of {self.bin_width:g} gives this region over {MAX_LEVELS} gray levels. "
            "Use a larger bin_width or a nearer bin_origin, or leave out hot pixels with the keep step.",
        )


class GrayLevels(NamedTuple):
    lattice: Lattice
    patches: Patches
    dimensions: int
    """Those in which a pixel has neighbors."""


class MatrixMeasure(GrayLevelMeasure):
    """One of IBSI's texture families. Those of one request share their gray levels."""

    seconds_per_call = 4e-6

    aggregation: Aggregation = Field(
        "3d",
        description="For a volume. `3d` takes neighbors across slices. `2.5d` takes them within each slice "
        "and adds the slices' matrices. `2d` averages the slices' features. The gray levels are always those "
        "of the entire volume.",
    )

    @abstractmethod
    def matrix_features(self, gray: GrayLevels) -> Floats:
        """By part, matrix and output, with NaN for no value."""

    def explained(self, values: dict[str, float]) -> Values:
        """A region's values, some of which are NaN, with the reasons in their place."""
        return values

    @property
    def longest_step(self) -> int:
        return 1

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        gray = self.gray_levels(patch, self.longest_step)
        return self._values(_region_means(self.matrix_features(gray), gray.lattice.parts)[0][0])

    def compute_many(self, patches: Patches, outputs: Sequence[str]) -> list[Row]:
        bins = self.bins_of_each(patches)
        if self.bin_width is not None and bins[:, -1].max() > MAX_LEVELS:
            return super().compute_many(patches, outputs)
        gray = self._laid_out(patches, self.longest_step)
        means, lacking = _region_means(self.matrix_features(gray), gray.lattice.parts)
        rows: list[Row] = means.take(_places(type(self), tuple(outputs)), axis=1).tolist()
        for region in lacking.tolist():
            try:
                rows[region] = list(map(self._values(means[region]).__getitem__, outputs))
            except Undefined as reason:
                rows[region] = [reason.with_traceback(None)] * len(outputs)
        return rows

    def gray_levels(self, patch: Patch, distance: int = 1) -> GrayLevels:
        self.level_bins(patch)  # For its warnings and its refusal.
        return self._laid_out(Patches([patch]), distance)

    def _laid_out(self, patches: Patches, distance: int) -> GrayLevels:
        lattice = _quantize(patches, self.binning, distance)
        if not lattice.parts[0]["reach_z"]:
            return GrayLevels(lattice, patches, 2)
        if self.aggregation == "2d":
            lattice = _by_slice(patches, self.binning, distance)
        return GrayLevels(lattice, patches, 3 if self.aggregation == "3d" else 2)

    def _values(self, means: Floats) -> Values:
        return self.explained(dict(zip(self.outputs(), means.tolist(), strict=False)))


def by_direction(features: Callable[..., Floats], lattice: Lattice, steps: Array, seconds: float) -> Floats:
    """A kernel's features, with the matrices of a large region shared between two cores."""
    if seconds < _SECONDS_WORTH_SHARING or min(len(steps), usable_cores()) == 1:
        return features(*lattice, steps)
    halves = [partial(features, *lattice, half) for half in np.array_split(steps, 2)]
    return np.concatenate(on_threads(halves, seconds), axis=1)


@once_per_patch
def _quantize(patches: Patches, binning: Binning, distance: int) -> Lattice:
    return lay_out(patches, bins_of_each(patches, binning)[0], distance)


@once_per_patch
def _by_slice(patches: Patches, binning: Binning, distance: int) -> Lattice:
    return _quantize(patches, binning, distance).by_slice()


@lru_cache(maxsize=64)
def _places(family: type[MatrixMeasure], outputs: tuple[str, ...]) -> Array:
    return np.array(list(map(list(family().outputs()).index, outputs)), np.intp)


@kernel
def _region_means(features: Floats, parts: Array) -> tuple[Floats, Array]:
    """Each feature's mean over a region's matrices where it has a value, and the regions that lack one."""
    regions, outputs = parts[-1]["region"] + 1, features.shape[2]
    means, known = np.zeros((regions, outputs)), np.zeros((regions, outputs))
    for index in range(parts.size):
        region = parts[index]["region"]
        for matrix in range(features.shape[1]):
            for output in range(outputs):
                value = features[index, matrix, output]
                means[region, output] += 0.0 if np.isnan(value) else value
                known[region, output] += 0.0 if np.isnan(value) else 1.0
    lacking, count = np.empty(regions, np.int64), 0
    for region in range(regions):
        lacks = False
        for output in range(outputs):
            lacks |= not known[region, output]
            means[region, output] = (
                means[region, output] / known[region, output] if known[region, output] else np.nan
            )
        lacking[count], count = region, count + (1 if lacks else 0)
    return means, lacking[:count]
