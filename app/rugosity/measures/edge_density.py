"""The share of a picture that is edges."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from rugosity.core.arrays import Floats, Mask, frozen
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch, once_per_patch
from rugosity.measures._perception.canny import SECONDS_PER_PIXEL, canny
from rugosity.measures._perception.display import PictureMeasure, gray_plane, outside_filled
from rugosity.measures._perception.window_means import map_seconds, own_rows, window_means

_OUTPUTS = {"value": Output("The share of pixels that are edges.", minimum=0, maximum=1)}


class EdgeDensity(PictureMeasure):
    """The share of pixels on Canny's edges, a simple and much used measure of clutter.

    The gradient is the unscaled 3×3 Sobel response of luma, rounded to 0–255, so a straight step of h gray
    levels gives 4h. A pixel is an edge if its magnitude is the greatest across the edge and exceeds `high`,
    or exceeds `low` and is joined to such a pixel by others that do. The edges are those of OpenCV's
    `Canny(image, low, high, L2gradient=True)`, pixel for pixel. Nothing is smoothed first, so on a noisy
    image use a larger scale.

    Beyond the border or a mask, the gradient sees the nearest inside pixel. Black and white are found as for
    `visual_complexity`. Edges are one pixel wide, so enlarging a picture lowers the value.

    Example: an image 10 pixels wide, half black and half white, has one column of edges and gives 0.1.
    """

    name = "edge_density"
    reference = "Rosenholtz, Li and Nakano (2007). Measuring visual clutter. Journal of Vision 7(2), 17."
    sliding_note = "The edges are found in the entire image, and then counted in each window."

    low: float = Field(100, ge=0, le=1500, description="The magnitude that continues an edge.")
    high: float = Field(200, ge=0, le=1500, description="The magnitude that starts an edge.")

    @model_validator(mode="after")
    def _thresholds_rise(self) -> Self:
        if self.low > self.high:
            raise ValueError("`low` may not exceed `high`.")
        return self

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 1e-5 + pixels * SECONDS_PER_PIXEL

    def memory(self, area: int, inside: int) -> int:
        return 20 * area

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        edges = _edges(patch, self)
        return {
            "value": int(np.count_nonzero(edges & patch.mask if patch.mask.size else edges)) / patch.count
        }

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return self.cost(height * width) + map_seconds(height, width, stride)

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        return window_means(own_rows(_edges(patch.base, self), patch), patch, window, stride)


@once_per_patch
def _edges(patch: Patch, measure: EdgeDensity) -> Mask:
    gray = gray_plane(patch, measure.gray_range)
    if gray.dtype != np.uint8:
        gray = np.rint(gray).astype(np.uint8)
    filled = outside_filled(gray, patch.mask) if patch.mask.size else gray
    return canny(frozen(filled), measure.low, measure.high)
