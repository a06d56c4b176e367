"""The box-counting dimension of a binary shape or of a gray surface."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Array, Mask, frozen
from rugosity.core.measure import Measure, Output, Values
from rugosity.core.patch import Patch
from rugosity.measures._fractal.binary import Foreground, drawing, is_drawing, marked
from rugosity.measures._fractal.box_sizes import MaxBox, MinBox, box_levels, fit_boxes, slope
from rugosity.numerics.eight_bit import GrayRange, eight_bit
from rugosity.numerics.jit import kernel

_OUTPUTS = {
    "value": Output("Box-counting dimension."),
    "binary": Output("1 if a drawing was counted, and 0 if a gray surface was.", "", 0, 1, default=False),
    "dark": Output("1 if the drawing is the dark pixels, and otherwise 0.", "", 0, 1, default=False),
    "largest_box": Output("Side of the largest box in the fit.", "pixels", 4, default=False),
}


class BoxDimension(Measure):
    """The fractal dimension by box counting: of a shape in a binary image, or of the surface of a gray one.

    N(s) boxes of side s = 2, 4, 8, … cover it, and the value is the least-squares slope of log N(s) against
    log(1/s). It has no unit.

    - `binary`: N(s) counts the boxes that hold any of the drawing. A point gives 0, a line 1 and a filled
      rectangle 2. The boxes are fitted to the drawing, so its place and its margin change nothing. The
      largest is at most an eighth of the drawing's length, though there are always two sizes. Rows and
      columns are evenly repeated or merged until the drawing's bounding box holds an integer number of the
      largest.
    - `differential` (Sarkar and Chaudhuri): the grid starts at the region's corner, and s goes up to half its
      shorter side M. Gray is a height from 0 to 255, read as in `jpeg_ratio`, and boxes are h = 256·s/M high.
      Each grid square adds ⌊max/h⌋ − ⌊min/h⌋ + 1 to N(s). A flat image gives 2 and white noise nearly 3.

    `auto` takes `binary` for a black-and-white picture: a region with two values, or nearly so. That covers
    JPEG's ringing, noise well below the contrast, and the soft edges of shapes and lines, but not a texture
    on a black ground, nor one with hot pixels. Such a picture is cut between its two values, with the warning
    `nearly_two_valued`. `method=binary` cuts a gray image at its mean.

    The background is the value that holds three quarters of the region's edge, or the corners around a round
    shape. A net of lines or a sieve that reaches the edge all around is still the drawing. Where no value is
    the background, the drawing is the dark pixels if they are under a third of all, and otherwise the bright
    ones. A dark drawing has the warning `dark_foreground`. Of one color on a transparent ground, what is
    visible is the drawing.

    Each region is judged alone, and the outputs `binary`, `dark` and `largest_box` say what was chosen. To
    follow one phase of a material through samples where it is sometimes the background, name `foreground`.

    Binary counting is exact on Sierpinski's triangle, and within 0.05 on his carpet, Koch's curve and a
    circle of some 700 pixels. Differential counting ranks surfaces rightly but compresses the scale: on
    fractional Brownian surfaces of 512² it gives 2.10, 2.19, 2.30, 2.41 and 2.51, each within 0.05, for true
    dimensions of 2.1, 2.3, 2.5, 2.7 and 2.9.

    A box that the mask or the image's edge cuts looks only at its inside pixels, and counts for their share
    of its area. So a flat region of any outline gives exactly 2.

    In a volume the boxes are cubes of voxels, so resample one whose voxels are not cubes. A line gives 1, a
    sheet 2 and a filled block 3; gray gives 3 if it is flat and nearly 4 for white noise. The background is
    judged by the region's surface alone. A drawing that lies in one slice scores as it does in 2-D.

    Example: the diagonal of an 8×8 image meets 4 boxes of side 2 and 2 of side 4, so the value is 1.
    """

    name = "box_dimension"
    revision = 2
    reference = (
        "Box counting; for gray images, the differential method as reviewed by Panigrahy et al. (2017). "
        "Entropy 19(10), 534."
    )
    examples = ({"method": "binary"}, {"method": "binary", "foreground": "dark", "max_box": 8})
    volumetric = True
    seconds_per_pixel = 1e-9

    method: Literal["auto", "binary", "differential"] = Field(
        "auto", description="`auto` is `binary` for a black-and-white picture, and otherwise `differential`."
    )
    foreground: Foreground = "auto"
    min_box: MinBox = 2
    max_box: MaxBox = 8192
    gray_range: GrayRange = None

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def volume_memory(self, area: int, inside: int) -> int:
        return 16 * area  # A thin drawing and its mask are padded and stretched on all three axes.

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        shape = patch.pixels.shape
        levels = box_levels(tuple(sorted(shape)[-2:]), self.min_box, self.max_box)
        binary = self.method == "binary" or (self.method == "auto" and is_drawing(patch))
        if binary:
            (drawn, dark), side = drawing(patch, self.foreground), 0
            pixels, mask, levels = fit_boxes(marked(drawn), drawn.mask, levels, self.max_box)
        else:
            levels = box_levels(shape, self.min_box, self.max_box)  # Gray boxes must fit every side.
            pixels, mask = eight_bit(patch, self.gray_range), patch.mask
            dark, side = False, min(shape)
        sizes = _covered_sizes(pixels, mask, side, levels.stop)[levels.start - 1 :]
        value = len(shape) - slope([math.log2(size) for size in sizes])
        return {"value": value, "binary": binary, "dark": dark, "largest_box": 1 << levels[-1]}


def _covered_sizes(pixels: Array, mask: Mask, side: int, levels: int) -> list[float]:
    """N(s) times a box's area or volume, for s = 2, 4, … below 2^levels. `side` is M, or 0 for a drawing."""
    inside = mask.view(np.uint8)
    lows = frozen(pixels | (inside - 1)) if side and mask.size else pixels  # White outside the mask.
    volumes = [each.reshape(-1, *pixels.shape[-2:]) for each in (lows, pixels, inside)]
    totals: list[float] = _count_boxes(volumes[0], volumes[1], volumes[2], side, levels).tolist()
    if min(pixels.shape) >> levels - 1:
        return totals
    # A box that is thicker than the drawing counts in full.
    return [
        total * math.prod(max(2**level / length, 1) for length in pixels.shape)
        for level, total in enumerate(totals, 1)
    ]


@kernel
def _count_boxes(darkest: Array, brightest: Array, inside: Array, side: int, levels: int) -> Array:
    """Each size is merged from the one below, so all together cost a third more than the first.

    ⌊gray/h⌋ is (gray·M) >> (8 + level), so it is exact. An empty box has no weight.
    """
    totals = np.zeros(levels - 1, np.uint64)
    lows, highs, weights = _merged(darkest, brightest, inside)
    for level in range(1, levels):
        if level > 1:
            lows, highs, weights = _merged(lows, highs, weights)
        low, high, weight = lows.ravel(), highs.ravel(), weights.ravel()
        total, shift = np.uint64(0), (level + 8) & 31
        for j in range(high.size):
            boxes = np.uint32(high[j])
            if side:
                top = np.uint32(np.uint32(boxes * np.uint32(side)) >> shift)
                bottom = np.uint32(np.uint32(np.uint32(min(low[j], high[j])) * np.uint32(side)) >> shift)
                boxes = np.uint32(top - bottom + np.uint32(1))
            total += np.uint64(boxes) * np.uint64(weight[j])
        totals[level - 1] = total
    return totals


@kernel
def _merged(lows: Array, highs: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The least gray, greatest gray and inside pixels of boxes twice as large. No weights means all 1."""
    depth, height, width = lows.shape
    shape = (depth + 1) // 2, (height + 1) // 2, (width + 1) // 2
    least, most, inside = np.empty(shape, np.uint8), np.empty(shape, np.uint8), np.empty(shape, np.uint32)
    # Rows merged, with room for a last column that changes nothing.
    low, high = np.empty(width + 1, np.uint8), np.empty(width + 1, np.uint8)
    weight = np.empty(width + 1, np.uint32)
    low[width], high[width], weight[width] = 255, 0, 0
    for k in range(shape[0]):
        for i in range(shape[1]):
            # A last slice or row without a partner is read twice, and weighed once.
            z, y = 2 * k, 2 * i
            back, below = min(z + 1, depth - 1), min(y + 1, height - 1)
            deep, tall = np.uint32(back - z), np.uint32(below - y)
            for x in range(width):
                low[x] = min(lows[z, y, x], lows[z, below, x], lows[back, y, x], lows[back, below, x])
            for x in range(width):
                high[x] = max(highs[z, y, x], highs[z, below, x], highs[back, y, x], highs[back, below, x])
            if weights.size:
                for x in range(width):
                    front = weights[z, y, x] + tall * weights[z, below, x]
                    weight[x] = front + deep * (weights[back, y, x] + tall * weights[back, below, x])
            elif i == 0 or not tall:
                weight[:width] = (1 + deep) * (1 + tall)
            for j in range(shape[2]):
                least[k, i, j] = min(low[2 * j], low[2 * j + 1])
            for j in range(shape[2]):
                most[k, i, j] = max(high[2 * j], high[2 * j + 1])
            for j in range(shape[2]):
                inside[k, i, j] = weight[2 * j] + weight[2 * j + 1]
    return least, most, inside
