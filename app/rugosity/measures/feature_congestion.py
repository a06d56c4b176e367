"""Visual clutter, as the local variety of color, contrast and orientation."""

from collections.abc import Mapping, Sequence

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch, once_per_patch
from rugosity.measures._perception.congestion import LARGEST_TILE, SECONDS_PER_PIXEL, congestion_maps
from rugosity.measures._perception.display import PictureMeasure, color_planes, outside_filled
from rugosity.measures._perception.picture import require_picture
from rugosity.measures._perception.window_means import map_seconds, own_rows, window_means
from rugosity.numerics.eight_bit import GrayRange

_TERMS = ("color", "contrast", "orientation")
_OUTPUTS = {
    "value": Output("The sum of the three terms.", minimum=0),
    **{term: Output(f"The {term} term, after its divisor.", minimum=0, default=False) for term in _TERMS},
}


class FeatureCongestion(PictureMeasure):
    """Rosenholtz's clutter: how hard it would be to add an item that draws the eye.

    At three levels of a Gaussian pyramid in Lab, it takes the local spread of color (the sixth root of the
    covariance's determinant), of center-surround contrast (its standard deviation), and of orientation (the
    fourth root of a determinant). Each pixel keeps each term's greatest value over the levels:

        value = mean(color / 0.2088 + contrast / 0.0660 + orientation / 0.0269)

    The filters and scaling are those of the authors' program, as ported in the visual-clutter package, so the
    values compare with published ones. The filters' sizes are in pixels: compare pictures of one size, or use
    `visual_complexity`. A gray image counts as a color image without color. Outside a mask, the filters see
    the nearest inside pixel. Black and white are found as for `visual_complexity`.

    Example: a flat image gives about 1.25, from the noise floors alone. Photographs give about 2 to 7.
    """

    name = "feature_congestion"
    reference = "Rosenholtz, Li and Nakano (2007). Measuring visual clutter. Journal of Vision 7(2), 17."
    sliding_note = "A cell is the mean of the entire image's clutter map, so it also sees around its window."

    @property
    def uses_color(self) -> bool:
        return True

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 1e-3 + pixels * SECONDS_PER_PIXEL

    def memory(self, area: int, inside: int) -> int:
        return 40 * area + 160 * min(area, LARGEST_TILE)

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        inside = patch.mask if patch.mask.size else True
        terms = _maps(patch, self.gray_range).mean(axis=(1, 2), dtype=np.float64, where=inside)
        return {"value": terms.sum(), **dict(zip(_TERMS, terms, strict=True))}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return self.cost(height * width) + map_seconds(height, width, stride)

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        maps = [own_rows(plane, patch) for plane in _entire_maps(patch.base, self.gray_range)]
        plane = maps[0] + maps[1] + maps[2] if output == "value" else maps[_TERMS.index(output)]
        return window_means(plane, patch, window, stride)


def _maps(patch: Patch, gray_range: GrayRange) -> Array:
    require_picture(patch)
    planes = color_planes(patch, gray_range)
    return congestion_maps(*(outside_filled(np.stack(planes), patch.mask) if patch.mask.size else planes))


_entire_maps = once_per_patch(_maps)
