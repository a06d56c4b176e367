"""Features of the gray level size zone matrix."""

from collections.abc import Mapping

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Output
from rugosity.measures._texture.gray_levels import GrayLevels, MatrixMeasure
from rugosity.measures._texture.lattice import lattice_bytes
from rugosity.measures._texture.size_matrix import FEATURE_COUNT, describe, open_matrix, record, size_outputs
from rugosity.measures._texture.zones import ZONE_BYTES_PER_PIXEL, find_zones
from rugosity.numerics.jit import kernel

_OUTPUTS = size_outputs(
    """small_zone_emphasis 5QRC  large_zone_emphasis 48P8
    low_gray_level_zone_emphasis XMSY  high_gray_level_zone_emphasis 5GN9
    small_zone_low_gray_level_emphasis 5RAI  small_zone_high_gray_level_emphasis HW1V
    large_zone_low_gray_level_emphasis YH51  large_zone_high_gray_level_emphasis J17V
    gray_level_non_uniformity JNSA  normalized_gray_level_non_uniformity Y1RO
    zone_size_non_uniformity 4JP3  normalized_zone_size_non_uniformity VB3A
    zone_percentage P30P  gray_level_variance BYLV
    zone_size_variance 3NSA  zone_size_entropy GU8N""",
    items="zones",
    size="size",
)


class Glszm(MatrixMeasure):
    """Gray level size zones: how large the patches of one gray level are, as standardized by IBSI.

    A zone is a piece of one gray level whose pixels are connected by sides or corners: to 8 neighbors, or 26
    in 3-D. The features are statistics of the zones' levels i and sizes j, in pixels. Fine texture has
    `small_zone_emphasis` and `zone_percentage` near 1; blotchy texture has a high `large_zone_emphasis`.

    With a mask, zones are made of inside pixels only.

    Example: the rows 1, 2 and 3, 1 with `bin_width=1` have zones of sizes 2, 1 and 1, so the large zone
    emphasis is (4 + 1 + 1) / 3 = 2 and the zone percentage 0.75.
    """

    name = "glszm"
    seconds_per_pixel = 4.5e-9

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def memory(self, area: int, inside: int) -> int:
        return lattice_bytes(area, 1) + ZONE_BYTES_PER_PIXEL * area

    def matrix_features(self, gray: GrayLevels) -> Floats:
        zones = find_zones(gray)
        return _features(gray.lattice.parts, zones.levels, zones.sizes, zones.bounds)


@kernel
def _features(parts: Array, levels: Array, sizes: Array, bounds: Array) -> Floats:
    features = np.empty((parts.size, 1, FEATURE_COUNT))
    for index in range(parts.size):
        part, own = parts[index], slice(bounds[index], bounds[index + 1])
        matrix = open_matrix(part["levels"], part["pixels"])
        describe(matrix, record(matrix, levels[own], sizes[own]), part["pixels"], features[index, 0])
    return features
