"""One score for how complex a picture looks to people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rugosity.core.arrays import Array, Floats, frozen
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch, once_per_patch
from rugosity.measures._perception import model
from rugosity.measures._perception.cues import cues
from rugosity.measures._perception.display import PictureMeasure
from rugosity.measures._perception.picture import require_picture, working_picture
from rugosity.measures._perception.pyramid import doubled
from rugosity.measures._perception.window_means import map_seconds, window_means
from rugosity.numerics.eight_bit import GrayRange

# Each part's cue, and its description.
_PARTS = {
    "edges": ("bold_edges_1", "How much of the picture is clear edges."),
    "corners": ("corners_2", "Corners, junctions and small shapes."),
    "color": ("color_corners_2", "Places where different hues meet. 0 for a gray picture."),
    "clutter": ("clutter_1", "Detail that stands out from its surround, unlike an even texture."),
    "variety": ("novelty_3", "How little the picture repeats itself."),
}
_OUTPUTS = {
    "value": Output("How complex the picture looks.", minimum=0, maximum=1),
    **{part: Output(description, minimum=0, maximum=1) for part, (_, description) in _PARTS.items()},
}


class VisualComplexity(PictureMeasure):
    """How complex a picture looks to people, from 0 for a blank one towards 1.

    The picture is brought to an area of 384² pixels, so its size does not matter. On five levels of a pyramid
    in Lab, 136 cues read its edges, corners, colors, changes of texture, and repetition:

        evidence = Σ weight · log(1 + cue / knee)
        value = odds / (1 + odds),  odds = (evidence + 3 · evidence⁴) / 4

    The weights were fitted to people's ratings of everyday pictures, art and charts, whose median scores 0.5.
    The score makes no claim about tissue or materials.

    The other outputs tell what kind of complexity a picture has. Each is one of the cues, as
    cue² / (cue² + m²), where m is its mean over the rated pictures: 0 is none, and 0.5 is usual. They do not
    add up to the value.

    With a mask, the region's box is the picture, only the inside counts, and the outline is no edge.

    Black is 0, and white is the first of 1, 255, 1023, 4095 and 65535 that holds the region's values, so an
    8-bit picture, its 16-bit copy and its copy divided by 255 score alike. Other values, such as CT numbers,
    are stretched from black to white. A warning tells when the scale is in doubt, and `gray_range` sets it.

    Example: a flat image gives 0.
    """

    name = "visual_complexity"
    reference = (
        "Fitted to Saraee, Jalal and Betke (2018). SAVOIAS: a diverse, multi-category visual complexity "
        "dataset."
    )
    sliding_note = (
        "A cell is its window's part in the entire picture's score: the score of a picture that had as much "
        "evidence everywhere."
    )

    @property
    def uses_color(self) -> bool:
        return True

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 5e-3 + pixels * 6e-10

    def memory(self, area: int, inside: int) -> int:
        return 26_000_000 + 16 * area

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        require_picture(patch)
        means = {cue.name: cue.mean for cue in cues(working_picture(patch, self.gray_range))}
        parts = {part: float(_part(cue, np.array(means[cue]))) for part, (cue, _) in _PARTS.items()}
        return {"value": float(model.score(model.contributions(means).sum())), **parts}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        return 3 * self.cost(height * width) + map_seconds(height, width, stride)

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        plane, weights, (top, *rest) = _laid_out(patch.base, output, self.gray_range)
        means = window_means(plane, patch, window, stride, weights, (top - patch.origin[0], *rest))
        if patch.mask.size:
            means[np.isnan(window_means(patch.mask, patch, window, stride))] = np.nan
        return model.score(means) if output == "value" else _part(_PARTS[output][0], means)


@once_per_patch
def _laid_out(patch: Patch, output: str, gray_range: GrayRange) -> tuple[Array, Array, tuple[int, ...]]:
    """What an output is the mean of, the weights of that mean, and the box over which both are stretched."""
    region = _cropped(patch)
    require_picture(region)
    picture = working_picture(region, gray_range)
    if output == "value":
        plane = model.evidence_plane(cues(picture))
    else:
        plane = next(cue.plane for cue in cues(picture) if cue.name == _PARTS[output][0])
        while plane.shape != picture.lab.shape[1:]:
            plane = doubled(plane)
    # A little weight everywhere gives a value to specks of the mask that the reduction lost.
    weights = np.ones(plane.shape) if picture.coverage is None else picture.coverage + 1e-4
    return plane, weights, (*region.origin, *region.pixels.shape)


def _part(cue: str, means: Floats) -> Floats:
    return means**2 / (means**2 + model.terms()[cue].typical ** 2)


@once_per_patch
def _cropped(patch: Patch) -> Patch:
    """The box of the mask, as a score sees it. It shares the patch's warnings."""
    if not patch.mask.size:
        return patch
    rows, columns = (np.flatnonzero(patch.mask.any(axis=axis)) for axis in (1, 0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return replace(
        patch,
        pixels=frozen(patch.pixels[box]),
        mask=frozen(patch.mask[box]),
        origin=(int(rows[0]), int(columns[0])),
        channels=tuple(_cropped(channel) for channel in patch.channels),
        shared={},
    )
