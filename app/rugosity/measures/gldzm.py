"""Features of the gray level distance zone matrix."""

import math
from collections.abc import Mapping

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.core.measure import Output
from rugosity.core.patch import Patch, Patches
from rugosity.measures._texture.gray_levels import GrayLevels, MatrixMeasure
from rugosity.measures._texture.lattice import LANES, hops_past_chunk, lattice_bytes, lay_out
from rugosity.measures._texture.size_matrix import (
    FEATURE_COUNT,
    bounded_matrix,
    describe,
    record,
    size_outputs,
)
from rugosity.measures._texture.zones import ZONE_BYTES_PER_PIXEL, find_zones, least_distances
from rugosity.numerics.jit import kernel
from rugosity.numerics.patches import make_patch
from rugosity.numerics.simd import load, store
from rugosity.numerics.simd_unsigned import at_most
from rugosity.numerics.tally import ZERO

_OUTPUTS = size_outputs(
    """small_distance_emphasis 0GBI  large_distance_emphasis MB4I
    low_gray_level_zone_emphasis S1RA  high_gray_level_zone_emphasis K26C
    small_distance_low_gray_level_emphasis RUVG  small_distance_high_gray_level_emphasis DKNJ
    large_distance_low_gray_level_emphasis A7WM  large_distance_high_gray_level_emphasis KLTH
    gray_level_non_uniformity VFT7  normalized_gray_level_non_uniformity 7HP3
    zone_distance_non_uniformity V294  normalized_zone_distance_non_uniformity IATH
    zone_percentage VIWW  gray_level_variance QK93
    zone_distance_variance 7WT1  zone_distance_entropy GBDU""",
    items="zones",
    size="distance",
)
# Beyond any distance, with room to add a few steps in 16 bits.
_FAR = 0xFF00


class Gldzm(MatrixMeasure):
    """Gray level distance zones: how deep in the region the patches of one gray level lie, as in IBSI.

    A zone is a piece of one gray level whose pixels are connected by sides or corners. Its distance j is the
    fewest steps along rows, columns and, in 3-D, slices from any of its pixels to one outside the region, so
    a zone on the edge has distance 1. The features are statistics of the zones' levels i and distances j.
    They tell texture at the rim from texture at the core, and depend on the region's size and shape.

    With a mask, distances are to the nearest pixel outside it, which may be in a hole. Pixels that the
    `keep` step leaves out are in no zone, but make no hole, as in IBSI.

    Example: a 3×3 image of 1s with a 2 in the middle has zones at distances 1 and 2, so the large distance
    emphasis is (1 + 4) / 2 = 2.5.
    """

    name = "gldzm"
    seconds_per_pixel = 6e-9

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def memory(self, area: int, inside: int) -> int:
        matrix = 20 * (self.most_levels + 1) * (math.isqrt(area) // 2 + 2)
        return lattice_bytes(area, 1) + (ZONE_BYTES_PER_PIXEL + 6) * area + matrix

    def matrix_features(self, gray: GrayLevels) -> Floats:
        lattice, zones = gray.lattice, find_zones(gray)
        distances = _distances(*lattice, gray.dimensions)
        for region, patch in gray.patches.built.items():
            if patch.base.outline is not None:
                lattice.box(distances, region)[:] = _within_outline(
                    patch, patch.base.outline, gray.dimensions
                )
        return _features(*lattice, distances, zones.levels, zones.firsts, zones.bounds)


def _within_outline(patch: Patch, outline: Mask, dimensions: int) -> Array:
    """The distances in a patch's box, measured in the region as it was before `keep`."""
    inside = _inside_blocks(outline, patch.scale)
    lattice = lay_out(Patches([make_patch(inside.view(np.uint8), inside, crop=False)]), np.ones((1, 4)))
    box = [slice(start, start + side) for start, side in zip(patch.origin, patch.pixels.shape, strict=True)]
    return lattice.box(_distances(*lattice, dimensions), 0)[(slice(None), *box)[-3:]]


def _inside_blocks(outline: Mask, scale: int) -> Array:
    if scale == 1:
        return outline
    covered = outline[tuple(slice(side - side % scale) for side in outline.shape)]
    blocks = covered.reshape([length for side in covered.shape for length in (side // scale, scale)])
    return np.asarray(blocks.all(axis=tuple(range(1, blocks.ndim, 2))))


@kernel
def _features(
    line: Array, chunks: Array, parts: Array, distances: Array, levels: Array, firsts: Array, bounds: Array
) -> Floats:
    features = np.empty((parts.size, 1, FEATURE_COUNT))
    for index in range(parts.size):
        part, own = parts[index], slice(bounds[index], bounds[index + 1])
        least, deepest = (
            least_distances(line, chunks[part["first"] : part["last"]], distances, firsts[own]),
            0,
        )
        for run in range(least.size):
            deepest = max(deepest, least[run])
        matrix = bounded_matrix(part["levels"], deepest, part["pixels"])
        describe(matrix, record(matrix, levels[own], least), part["pixels"], features[index, 0])
    return features


@kernel
def _distances(line: Array, all_chunks: Array, parts: Array, dimensions: int) -> Array:
    """City-block distances take one sweep each way along each axis.

    Each writes to the other array, because reading part of what was just written stalls the processor.
    """
    distances, before = np.zeros(line.size, np.uint16), np.zeros(line.size, np.uint16)
    for part in parts:
        chunks = all_chunks[part["first"] : part["last"]]
        for start in chunks:
            store(distances, start, at_most(load(line, start, LANES), 1) * _FAR)
        for axis in range(3 - dimensions, 3):
            for way in (1, -1):
                step = way * (part["slab"], part["pitch"], ZERO + 1)[axis]
                hops = hops_past_chunk(step)
                distances, before = before, distances
                for start in chunks[::way]:
                    least = load(before, start, LANES)
                    for hop in range(1, hops):
                        least = at_most(least, load(before, start - hop * step, LANES) + hop)
                    store(
                        distances, start, at_most(least, load(distances, start - hops * step, LANES) + hops)
                    )
    return distances
