"""The spatial information of video engineering."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._intensity.sliding_moments import sliding_moment
from rugosity.measures._perception.display import PictureMeasure, gray_plane
from rugosity.numerics.jit import kernel
from rugosity.numerics.windows import inside_windows

_OUTPUTS = {
    "value": Output("The standard deviation of the Sobel magnitude.", "gray levels", minimum=0),
    "mean": Output("The mean of the Sobel magnitude.", "gray levels", minimum=0, default=False),
}


class SpatialInformation(PictureMeasure):
    """SI of ITU-T P.910: the standard deviation of the Sobel gradient's magnitude.

        value = SD(√(Gx² + Gy²))

    Gx and Gy are the unscaled 3×3 Sobel responses of luma, on a scale of 0 to 255, at each pixel that has all
    eight neighbors inside. The divisor is the number of those pixels. This is the classic SI, on the stored
    values: that of siti-tools with `--legacy` and full range. Its default mode first converts to the PQ
    curve, and gives other numbers. Black and white are found as for `visual_complexity`.

    Example: three rows of 0, 0, 0, 10 have the magnitudes 0 and 40, and give 20. An even ramp gives 0.
    """

    name = "spatial_information"
    reference = (
        "ITU-T Recommendation P.910. Subjective video quality assessment methods for multimedia applications."
    )
    sliding_note = "Black and white are those of the entire image."

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 1e-5 + pixels * 1e-9

    def memory(self, area: int, inside: int) -> int:
        return 16 * area

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        inside, _ = inside_windows(patch, 3, 3)
        mean, std = _mean_and_std(gray_plane(patch, self.gray_range), inside)
        return {"value": std, "mean": mean}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return 1e-4 + 6e-9 * height * width

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        if window < 3:
            raise Undefined("too_small", "A window must be at least 3 pixels wide.")
        inside, count = inside_windows(patch, 3, 3)
        magnitudes = _magnitudes(gray_plane(patch, self.gray_range))
        if inside.size:
            magnitudes *= inside
        inner = Patch(frozen(magnitudes), inside, count, integer=False)
        return sliding_moment(inner, window - 2, stride, std=output == "value")


@kernel
def _magnitudes(gray: Array) -> Array:
    magnitudes = np.empty((gray.shape[0] - 2, gray.shape[1] - 2), np.float32)
    lines = np.empty((2, gray.shape[1]), np.float32)
    for y in range(len(magnitudes)):
        _sobel_row(gray, y, lines, magnitudes[y])
    return magnitudes


@kernel
def _mean_and_std(gray: Array, inside: Mask) -> tuple[float, float]:
    """A row at a time, which stays in the cache. Each is summed about a pixel of its own, and then pooled."""
    row, lines = np.empty(gray.shape[1] - 2, np.float32), np.empty((2, gray.shape[1]), np.float32)
    pooled, mean, squares = 0, 0.0, 0.0
    for y in range(len(gray) - 2):
        _sobel_row(gray, y, lines, row)
        size = 0 if inside.size else row.size
        for x in range(row.size if inside.size else 0):
            row[size] = row[x]
            size += inside[y, x]
        if size:
            drift, spread = _deviations(row[:size])
            gap, pooled = (row[0] - mean) + drift / size, pooled + size
            mean += gap * (size / pooled)
            squares += max(spread - drift * drift / size, 0.0) + gap * gap * size * (pooled - size) / pooled
    return mean, math.sqrt(squares / pooled)


@kernel(reorder=True)
def _deviations(values: Array) -> tuple[float, float]:
    """The sum of the differences from the first, and of their squares."""
    first, total, squares = np.float64(values[0]), 0.0, 0.0
    for x in range(values.size):
        deviation = np.float64(values[x]) - first
        total, squares = total + deviation, squares + deviation * deviation
    return total, squares


@kernel(inline=True)
def _sobel_row(gray: Array, y: int, lines: Array, magnitudes: Array) -> None:
    """Those of row y + 1. Single precision holds the squares of 8-bit responses exactly."""
    smooth, change = lines[0], lines[1]
    for x in range(smooth.size):
        above, middle, below = np.float32(gray[y, x]), np.float32(gray[y + 1, x]), np.float32(gray[y + 2, x])
        smooth[x], change[x] = above + below + (middle + middle), below - above
    for x in range(magnitudes.size):
        across = smooth[x + 2] - smooth[x]
        down = change[x] + change[x + 2] + (change[x + 1] + change[x + 1])
        magnitudes[x] = np.sqrt(across * across + down * down)
