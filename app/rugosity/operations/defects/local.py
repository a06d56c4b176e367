"""The default detector: a map of how unlike the rest of the image each spot is."""

from itertools import pairwise

import numpy as np

from rugosity.core.arrays import Array
from rugosity.operations.defects.borders import border_trust, without_frame
from rugosity.operations.defects.coverage import ENOUGH, visible_share
from rugosity.operations.defects.filter_bank import CELL
from rugosity.operations.defects.filter_sum import evidence
from rugosity.operations.defects.heat import Heat
from rugosity.operations.defects.layout import is_strip
from rugosity.operations.defects.nan_filters import Field, block_means, nearby_peaks, quantile
from rugosity.operations.defects.patches import finishes, shades, stains
from rugosity.operations.defects.reduction import Reduction
from rugosity.operations.defects.surface import surface_of
from rugosity.operations.defects.traits import colors_of
from rugosity.operations.defects.workpiece import Workpiece
from rugosity.operations.plane import Plane

_SECONDS, _SECONDS_PER_PIXEL = 3e-3, 2.5e-8
# Two views add up to less than their mean: the blocks of a compact image are small, and their peaks low.
_VIEW_WEIGHT = 0.4
_STRETCH, _OVERLAP = 4096, 128
_GLARING, _BESIDE_A_FLAW = 4, 0.5
_LEAST_DRAWN, _ARTWORK_MARGIN = 0.02, 3


def local_cost(pixels: int) -> float:
    return _SECONDS + _SECONDS_PER_PIXEL * pixels


def heat_map(workpiece: Workpiece, plane: Plane) -> Heat:
    material, box = workpiece.material, workpiece.box
    cells = _cells(material)
    compact = not is_strip(*plane.pixels.shape)
    if compact:  # Neither side is the direction of travel, so each is tried.
        cells = _VIEW_WEIGHT * (cells + _cells(material.transposed()).T)
        # The edge of a sharp flaw roughens the cells beside it, which may lie in the next segment.
        ceiling = np.where(nearby_peaks(cells, 2) > 1, np.float32(_BESIDE_A_FLAW), np.float32(np.inf))
        cells = np.max([cells, shades(material), np.minimum(finishes(material), ceiling)], 0)
    else:  # A strip's lighting is too uneven for any but a glaring patch.
        cells = np.maximum(cells, shades(material) / _GLARING - 1)
    if colors := colors_of(plane):
        mask = None if plane.mask is None else workpiece.posed(plane.mask)
        cells = np.maximum(cells, stains([workpiece.posed(color) for color in colors], mask))
    if compact:
        cells = without_frame(np.ascontiguousarray(cells))
        cells /= _artwork(cells, material, plane)
    down, across = workpiece.directions
    cells = cells[::down, ::across]
    if workpiece.turned:
        cells, down, across = cells.T, across, down
    return Heat(cells, box.y + _borders(box.height, down), box.x + _borders(box.width, across))


def _artwork(cells: Field, material: Reduction, plane: Plane) -> float:
    """How much more to ask of a drawing in black and white, whose blank parts make every edge look rare."""
    steps = block_means(np.ascontiguousarray(material.along + material.across), 2, 2)
    drawn = steps > np.fmax.reduce(steps, None) / 8
    if not _LEAST_DRAWN < drawn.mean() < 0.5 or visible_share(plane) >= ENOUGH:
        return 1.0
    return max(1.0, _ARTWORK_MARGIN * float(quantile(nearby_peaks(cells, 2)[drawn], 0.9)))


def _cells(material: Reduction) -> Field:
    """A long strip is judged in overlapping stretches, which fit in the cache and follow a slow change."""
    height, width = material.height, material.width
    count = max(1, round(width / max(_STRETCH, 2 * height)))
    borders = [*(index * width // count // CELL * CELL for index in range(count)), width]
    pieces = []
    for start, stop in pairwise(borders):
        first = max(0, start - _OVERLAP)
        stretch = material.columns(first, stop + _OVERLAP)
        cells = evidence(surface_of(stretch), border_trust(stretch.level))
        pieces.append(cells[:, (start - first) // CELL : -(-(stop - first) // CELL)])
    return np.hstack(pieces)


def _borders(length: int, direction: int) -> Array:
    borders = np.append(np.arange(0, length, CELL), length)
    return borders if direction > 0 else length - borders[::-1]
