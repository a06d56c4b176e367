"""The spatial information of video engineering."""

from collections.abc import Mapping, Sequence

import numpy as np

from rugosity.core.arrays import Array, Floats, frozen
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._intensity.sliding_moments import sliding_moment
from rugosity.measures._perception.display import PictureMeasure, gray_plane
from rugosity.numerics.jit import kernel
from rugosity.numerics.statistics import statistics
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
        found = statistics(self._gradient(patch))
        return {"value": found.std, "mean": found.mean}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return 1e-4 + 6e-9 * height * width

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        if window < 3:
            raise Undefined("too_small", "A window must be at least 3 pixels wide.")
        return sliding_moment(self._gradient(patch), window - 2, stride, std=output == "value")

    def _gradient(self, patch: Patch) -> Patch:
        """The magnitudes at the pixels that have all their neighbors."""
        inside, count = inside_windows(patch, 3, 3)
        magnitudes = _magnitudes(gray_plane(patch, self.gray_range))
        if inside.size:
            magnitudes *= inside
        return Patch(frozen(magnitudes), inside, count, integer=False)


@kernel
def _magnitudes(gray: Array) -> Array:
    """Single precision holds the squares of 8-bit responses exactly."""
    height, width = gray.shape
    magnitudes = np.empty((height - 2, width - 2), np.float32)
    smooth, change = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height - 2):
        for x in range(width):
            above, middle, below = (
                np.float32(gray[y, x]),
                np.float32(gray[y + 1, x]),
                np.float32(gray[y + 2, x]),
            )
            smooth[x], change[x] = above + below + (middle + middle), below - above
        for x in range(width - 2):
            across = smooth[x + 2] - smooth[x]
            down = change[x] + change[x + 2] + (change[x + 1] + change[x + 1])
            magnitudes[y, x] = np.sqrt(across * across + down * down)
    return magnitudes
