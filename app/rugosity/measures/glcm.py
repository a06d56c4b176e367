"""Features of the gray level co-occurrence matrix."""

import math
from collections.abc import Mapping

from pydantic import Field

from rugosity.core.arrays import Floats
from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._texture.cooccurrence import (
    CELLS,
    DIFFERENCE_ENTROPY,
    DIFFERENCES,
    INVERSES,
    LEVELS,
    MAXIMUM,
    SUM_ENTROPY,
    SUMS,
    cooccurrence_features,
    triangle_size,
)
from rugosity.measures._texture.gray_levels import (
    Direction,
    GrayLevels,
    MatrixMeasure,
    by_direction,
    matrix_steps,
)
from rugosity.measures._texture.lattice import lattice_bytes
from rugosity.measures._texture.sliding_cooccurrence import sliding_feature
from rugosity.numerics.windows import cell_counts

_BOTH = DIFFERENCES | SUMS
# In the order that `cooccurrence.describe` gives them, each with the parts of the work that it needs.
_FEATURES = {
    "joint_maximum": (Output("The largest p(i, j).", "", 0, 1, ibsi="GYBY"), CELLS | MAXIMUM),
    "joint_average": (Output("μ, the mean of i.", "levels", 1, ibsi="60VM"), SUMS),
    "joint_variance": (Output("σ², the variance of i.", "levels²", 0, ibsi="UR99"), _BOTH),
    "joint_entropy": (Output("−Σ p·log₂ p.", "bits", 0, ibsi="TU9B"), CELLS),
    "difference_average": (Output("Mean of |i − j|.", "levels", 0, ibsi="TF7R"), DIFFERENCES),
    "difference_variance": (Output("Variance of |i − j|.", "levels²", 0, ibsi="D3YU"), DIFFERENCES),
    "difference_entropy": (Output("Entropy of |i − j|.", "bits", 0, ibsi="NTRS"), DIFFERENCE_ENTROPY),
    "sum_average": (Output("Mean of i + j.", "levels", 2, ibsi="ZGXS"), SUMS),
    "sum_variance": (Output("Variance of i + j.", "levels²", 0, ibsi="OEEB"), SUMS),
    "sum_entropy": (Output("Entropy of i + j.", "bits", 0, ibsi="P6QZ"), SUM_ENTROPY),
    "angular_second_moment": (
        Output("Σ p². Some tools call it, or its root, energy.", "", 0, 1, ibsi="8ZQL"),
        CELLS,
    ),
    "contrast": (Output("Mean of (i − j)².", "levels²", 0, ibsi="ACUI"), DIFFERENCES),
    "dissimilarity": (
        Output("Mean of |i − j|, the same as the difference average.", "levels", 0, ibsi="8S9J"),
        DIFFERENCES,
    ),
    "inverse_difference": (Output("Mean of 1 / (1 + |i − j|).", "", 0, 1, ibsi="IB1Z"), INVERSES),
    "normalized_inverse_difference": (
        Output("Mean of 1 / (1 + |i − j| / N), for N levels.", "", 0, 1, ibsi="NDRX"),
        INVERSES,
    ),
    "inverse_difference_moment": (
        Output("Mean of 1 / (1 + (i − j)²), or homogeneity.", "", 0, 1, ibsi="WF0Z"),
        INVERSES,
    ),
    "normalized_inverse_difference_moment": (
        Output("Mean of 1 / (1 + (i − j)² / N²).", "", 0, 1, ibsi="1QCO"),
        INVERSES,
    ),
    "inverse_variance": (Output("Σ p / (i − j)² over i ≠ j.", "", 0, 1, ibsi="E8JP"), INVERSES),
    "correlation": (Output("Mean of (i − μ)(j − μ) / σ².", "", -1, 1, ibsi="NI2N"), _BOTH),
    "autocorrelation": (Output("Mean of i·j.", "levels²", 0, ibsi="QWB0"), _BOTH),
    "cluster_tendency": (
        Output("Mean of (i + j − 2μ)², the same as the sum variance.", "levels²", 0, ibsi="DG8W"),
        SUMS,
    ),
    "cluster_shade": (Output("Mean of (i + j − 2μ)³.", "levels³", ibsi="7NFM"), SUMS),
    "cluster_prominence": (Output("Mean of (i + j − 2μ)⁴.", "levels⁴", 0, ibsi="AE86"), SUMS),
    "information_correlation_1": (
        Output(
            "−I / H, with I the mutual information of i and j, and H the entropy of i.",
            "",
            -1,
            0,
            ibsi="R8DG",
        ),
        CELLS | LEVELS,
    ),
    "information_correlation_2": (
        Output("√(1 − exp(−2·I)), with I in bits.", "", 0, 1, ibsi="JN9H"),
        CELLS | LEVELS,
    ),
}
_OUTPUTS = {name: output for name, (output, _) in _FEATURES.items()}


class Glcm(MatrixMeasure):
    """Gray level co-occurrence: Haralick's features of pairs of pixels, as standardized by IBSI.

    p(i, j) is the share of pairs, one step apart, whose gray levels are i and j. Each pair counts in both
    orders, so the matrix is symmetric. Fine or rough texture has high `contrast` and `joint_entropy`;
    smooth texture has high `inverse_difference_moment` and `correlation`. Entropies are in bits.

    With a mask, a pair counts when both of its pixels are inside. Where all pairs have one gray level,
    `correlation` and `information_correlation_1` are 0/0 and have no value. `average` is taken over the
    directions in which a feature has a value, and so is the mean over slices. A step is from voxel to voxel,
    whatever their spacing, so resample a volume to equal spacing before comparing it with others in 3-D.

    Example: the row 1, 1, 2 with `bin_width=1` has p(1, 1) = ½ and p(1, 2) = p(2, 1) = ¼, so its contrast is
    0.5 and its joint entropy 1.5.
    """

    name = "glcm"
    seconds_per_pixel = 2.5e-9
    examples = ({"levels": 2, "direction": "merged"}, {"levels": 256, "direction": "vertical", "distance": 2})
    slides_volumes = True
    sliding_note = "Gray levels are fixed over the entire image, not over each window."

    direction: Direction = "average"
    distance: int = Field(1, ge=1, le=1024, description="Multiplies the step: 2 makes (1, −1) into (2, −2).")

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def volume_cost(self, voxels: int) -> float:
        return self.cost(3 * voxels)

    def memory(self, area: int, inside: int) -> int:
        """Each of two cores may hold a matrix and its cells, or else a list of pairs."""
        pairs = area * matrix_steps(self.direction, 3).shape[1]
        return lattice_bytes(area, self.distance) + 16 * min(triangle_size(self.most_levels), 4 * pairs)

    @property
    def longest_step(self) -> int:
        return self.distance

    def matrix_features(self, gray: GrayLevels) -> Floats:
        steps = matrix_steps(self.direction, gray.dimensions, self.distance)
        return by_direction(cooccurrence_features, gray.lattice, steps, self.cost(gray.lattice.line.size))

    def explained(self, values: dict[str, float]) -> Values:
        if math.isnan(values["contrast"]):
            raise Undefined(
                "too_small", "No pair of pixels at this direction and distance is inside the region."
            )
        if not math.isnan(values["correlation"]):
            return values
        flat = Undefined("flat", "Every pair of pixels has the same gray level.")
        return {**values, "correlation": flat, "information_correlation_1": flat}

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float:
        down, across = cell_counts(height, width, window, window, stride)
        matrices, steps, _ = matrix_steps(self.direction, 2).shape
        updates = 2 * down * window * (window + across * min(stride, window)) * matrices * steps
        each = 4e-9 if _FEATURES[output][1] & CELLS else 2e-9
        describing = down * across * matrices * (30e-9 + 1e-9 * self.levels)
        return float(50e-6 + 0.3e-9 * height * width + each * updates + describing)

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        gray, width = self.gray_levels(patch), patch.pixels.shape[-1]
        if patch.pixels.ndim == 3 and self.aggregation == "2d":
            raise Undefined("not_applicable", "A map of a volume needs an aggregation of 3d or 2.5d.")
        matrices = matrix_steps(self.direction, gray.dimensions, self.distance)
        seconds = self.slide_cost(patch.pixels.size // width, width, output, window, stride)
        feature, parts = list(_FEATURES).index(output), _FEATURES[output][1]
        return sliding_feature(gray.lattice, matrices, feature, parts, window, stride, seconds)
