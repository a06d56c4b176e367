"""How colorful a picture looks."""

from collections.abc import Mapping, Sequence

import numpy as np

from rugosity.core.arrays import Array, Floats, frozen
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch
from rugosity.measures._perception.display import PictureMeasure, color_planes, packed_colors
from rugosity.measures._perception.window_means import map_seconds, window_means
from rugosity.numerics.jit import kernel

_OUTPUTS = {"value": Output("Colorfulness.", "gray levels", minimum=0)}
_RUN = 4096  # Pixels whose sums fit in 32 bits.


class Colorfulness(PictureMeasure):
    """Hasler and Süsstrunk's colorfulness, from the spread and the mean of two opponent colors.

    With rg = R − G and yb = (R + G)/2 − B, on a scale of 0 to 255:

        value = √(var(rg) + var(yb)) + 0.3 · √(mean(rg)² + mean(yb)²)

    The variances' divisor is the number of pixels. The differences keep their signs, as in the paper; some
    popular code takes their absolute values, and gives other numbers. Black and white are found as for
    `visual_complexity`.

    Example: a gray image gives 0, and pure red gives 0.3 · √(255² + 127.5²) = 85.5.
    """

    name = "colorfulness"
    reference = (
        "Hasler and Süsstrunk (2003). Measuring colourfulness in natural images. Proc. SPIE 5007, 87–95."
    )
    sliding_note = "Black and white are those of the entire image."

    @property
    def uses_color(self) -> bool:
        return True

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 1e-5 + pixels * 8e-10

    def memory(self, area: int, inside: int) -> int:
        return 24 * area

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        if not patch.channels:
            return {"value": 0.0}
        if (packed := packed_colors(patch, self.gray_range)) is not None:
            sums = _packed_sums(packed.reshape(-1))
        else:
            sums = _opponent_sums(*(plane.reshape(-1) for plane in color_planes(patch, self.gray_range)))
        return {"value": float(_colorfulness(*np.divide(sums, patch.count)))}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return map_seconds(height, width, stride, planes=3)

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        red, green, blue = color_planes(patch, self.gray_range)
        # Single precision holds these exactly for an 8-bit picture.
        rg, yb = np.subtract(red, green, dtype=np.float32), np.add(red, green, dtype=np.float32) / 2 - blue
        means = [window_means(plane, patch, window, stride) for plane in (rg, yb)]
        squares = np.square(rg, dtype=np.float64)
        squares += np.square(yb, dtype=np.float64)
        return _colorfulness(means[0], means[1], window_means(squares, patch, window, stride))


def _colorfulness(rg: Floats, yb: Floats, square: Floats) -> Floats:
    """From the means of rg, yb and rg² + yb²."""
    cast = rg**2 + yb**2
    return np.asarray(np.sqrt(np.maximum(square - cast, 0)) + 0.3 * np.sqrt(cast))


@kernel(reorder=True)
def _opponent_sums(red: Array, green: Array, blue: Array) -> tuple[float, float, float]:
    """Outside pixels are 0, and add nothing. Sums of 8-bit values are exact in any order."""
    rg_sum = yb_sum = squares = 0.0
    for i in range(red.size):
        r, g, b = np.float64(red[i]), np.float64(green[i]), np.float64(blue[i])
        rg, yb = r - g, 0.5 * (r + g) - b
        rg_sum += rg
        yb_sum += yb
        squares += rg * rg + yb * yb
    return rg_sum, yb_sum, squares


@kernel
def _packed_sums(colors: Array) -> tuple[float, float, float]:
    """The same from a photograph's bytes where they lie. Copying them apart would take five times as long."""
    rg_sum = twice_yb_sum = squares = 0
    for start in range(0, colors.size, 3 * _RUN):
        run = colors[start : start + 3 * _RUN]
        rgs = ybs = rg_squares = yb_squares = np.int32(0)
        for i in range(run.size // 3):
            r, g, b = np.int16(run[3 * i]), np.int16(run[3 * i + 1]), np.int16(run[3 * i + 2])
            rg, yb = np.int16(r - g), np.int16(r + g - b - b)
            rgs, ybs = np.int32(rgs + rg), np.int32(ybs + yb)
            rg_squares, yb_squares = (
                np.int32(rg_squares + np.int32(rg) * rg),
                np.int32(yb_squares + np.int32(yb) * yb),
            )
        rg_sum, twice_yb_sum = rg_sum + int(rgs), twice_yb_sum + int(ybs)
        squares += 4 * int(rg_squares) + int(yb_squares)
    return float(rg_sum), twice_yb_sum / 2, squares / 4


def warm_up() -> None:
    _packed_sums(frozen(np.zeros(3, np.uint8)))
