"""The parameters of every measure that puts pixel values in bins."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, field_validator, model_validator

from rugosity.core.arrays import Floats
from rugosity.core.measure import Measure
from rugosity.core.patch import Patch, Patches, once_per_patch
from rugosity.measures._intensity.hot_pixels import has_hot_pixels, with_far_pixels
from rugosity.numerics.bins import Bins, bins_of_width, bins_over, equal_bins
from rugosity.numerics.small_patches import JoinedPatches
from rugosity.numerics.statistics import statistics

_Value = Annotated[float, Field(ge=-1e60, le=1e60)]
_Warnings: TypeAlias = list[tuple[str, str]]
# The number of bins, their width, their origin and their range.
Binning: TypeAlias = tuple[
    int, float | None, float | Literal["multiple"] | None, tuple[float, float] | str | None
]


class BinnedMeasure(Measure):
    """Bins are a number of equal parts of a range, or of one width from an origin."""

    bin_width: float | None = Field(
        None,
        gt=0,
        le=1e60,
        description="In place of a number of bins: bins this wide, in pixel values.",
    )
    bin_origin: _Value | Literal["multiple"] | None = Field(
        None,
        description="With `bin_width`: the lower edge of the first bin, the same in every region. By default "
        "it is the region's minimum. Lower values count in the first bin. `multiple` is the nearest "
        "multiple of the width at or below that minimum, as in PyRadiomics.",
    )
    bin_range: tuple[_Value, _Value] | Literal["image"] | None = Field(
        None,
        description="With a number of bins: the values that they span, as `low,high`, or `image` for one "
        "scale over all regions of the image. By default it is the region's range. Other values count in the "
        "end bins.",
    )

    @field_validator("bin_range", mode="before")
    @classmethod
    def _read_range(cls, given: Any) -> Any:
        parts = given.split(",") if isinstance(given, str) else given
        if isinstance(parts, list | tuple) and list(parts) == ["image"]:
            return "image"
        if parts is not None and not (isinstance(parts, list | tuple) and len(parts) == 2):
            raise ValueError("Give two numbers, as in bin_range=0,255, or the word image.")
        return parts

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.bin_origin is not None and self.bin_width is None:
            raise ValueError("bin_origin needs bin_width. To fix a number of bins, give bin_range.")
        if self.bin_range is not None and self.bin_width is not None:
            raise ValueError(
                "Give bin_range or bin_width, not both. To fix bins of a width, give bin_origin."
            )
        if isinstance(self.bin_range, tuple) and self.bin_range[0] >= self.bin_range[1]:
            raise ValueError("bin_range must give the lower value first, and then a higher one.")
        return self

    @property
    @abstractmethod
    def bin_total(self) -> int:
        """The number of bins where there is no `bin_width`."""

    def follows_extremes(self, patch: Patch, output: str) -> bool:
        """Whether the patch's least or greatest value has a say in every cell of `slide`."""
        return not isinstance(self.bin_range, tuple)

    @property
    def binning(self) -> Binning:
        """The engine has put numbers in place of `image`."""
        return self.bin_total, self.bin_width, self.bin_origin, self.bin_range

    def chosen_bins(self, patch: Patch) -> Bins:
        """Warns of bins that hide the region's contrast."""
        bins, warnings = _choose_bins(patch, self.binning)
        patch.warnings += warnings
        return bins

    def bins_of_each(self, patches: Patches) -> Floats:
        """As `chosen_bins`, with a row for each patch."""
        bins, warned = bins_of_each(patches, self.binning)
        for index, warnings in warned.items():
            patches[index].warnings += warnings
        return bins


@once_per_patch
def bins_of_each(patches: Patches, binning: Binning) -> tuple[Floats, dict[int, _Warnings]]:
    table, warned = np.empty((len(patches), len(Bins._fields))), {}
    left: Sequence[int] = range(len(patches))
    if isinstance(patches, JoinedPatches) and binning[1] is None:
        left = _fill_plain(patches, binning, table)
    for index in left:
        table[index], warnings = _choose_bins(patches[index], binning)
        if warnings:
            warned[index] = warnings
    return table, warned


def _fill_plain(patches: JoinedPatches, binning: Binning, table: Floats) -> Sequence[int]:
    """A number of bins for all at once. Returns the regions that may deserve a warning."""
    (low, high, _, _), (total, _, _, span) = patches.spreads, binning
    if not isinstance(span, tuple):
        table[:], table[:, 0], table[:, 2] = total, low, np.where(high > low, high - low, 1)
        return with_far_pixels(patches.spreads, patches.counts)
    if span[0] == span[1]:
        return range(len(patches))
    table[:] = bins = bins_over(patches[0], total, *span)
    return np.flatnonzero(
        (low < span[0]) | (high > span[1]) | (bins.places(low) == bins.places(high))
    ).tolist()


@once_per_patch
def _choose_bins(patch: Patch, binning: Binning) -> tuple[Bins, _Warnings]:
    total, width, origin, span = binning
    base, spread = patch.base, statistics(patch.base)
    warnings = []
    if width is not None:
        least = base.value(spread.minimum)
        start = least - least % width if origin == "multiple" else origin
        bins, beyond = bins_of_width(patch, width, start), start is not None and least < start
    elif isinstance(span, tuple):
        low, high = span
        bins = bins_over(patch, total, low, high)
        beyond = base.value(spread.minimum) < low or base.value(spread.maximum) > high
    else:
        bins, beyond = equal_bins(patch, total), False
    if beyond:
        warnings.append(
            (
                "outside_bins",
                "Some values, perhaps hot pixels, lie beyond bin_origin or bin_range, and count in the "
                "nearest bin. Widen the bins, or leave those pixels out with the keep step.",
            )
        )
    if not isinstance(span, tuple) and has_hot_pixels(base):
        warnings.append(
            (
                "hot_pixels",
                "A few hot or dead pixels lie far from the rest, which leaves most bins empty. Leave them "
                "out with the keep step, or fix the bins with bin_range.",
            )
        )
    fixed, area = width is not None or span is not None, patch.area
    if fixed and spread.variance and bins.of(spread.minimum * area) == bins.of(spread.maximum * area):
        warnings.append(
            (
                "one_gray_level",
                "One bin holds the region's whole range, so every pixel has the same gray level. "
                "Use narrower bins, or a number of them over the region's own range.",
            )
        )
    return bins, warnings
