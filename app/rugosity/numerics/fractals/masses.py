"""Pixels read as amounts of mass, for the measures that weigh boxes."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Array
from rugosity.core.patch import Patch
from rugosity.numerics.fractals.binary import foreground
from rugosity.numerics.statistics import statistics

Mass = Annotated[
    Literal["value", "bright", "dark"],
    Field(
        description="A pixel's mass: its value (counted from the region's minimum if that is negative), or 1 "
        "where it is at least the mean (`bright`) or below it (`dark`) and 0 elsewhere."
    ),
]


def masses(patch: Patch, mass: Mass) -> tuple[Array, float]:
    """Stored numbers, 0 outside the mask, and the stored number that stands for no mass."""
    if mass != "value":
        return foreground(patch, mass == "dark").view(np.uint8), 0.0
    if not patch.base.floating:
        return patch.pixels, 0.0  # These are stored from their minimum whenever it is negative.
    return patch.pixels, min(statistics(patch.base).minimum, 0.0) * patch.area
