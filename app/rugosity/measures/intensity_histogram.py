"""IBSI's intensity histogram family: statistics of the gray levels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rugosity.core.measure import Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._intensity.histograms import counted_levels, every_bin_count
from rugosity.measures._intensity.intensity import intensity_statistics, statistic_outputs
from rugosity.measures._texture.gray_levels import GrayLevelMeasure
from rugosity.numerics.tally import entropy_bits

# The reference manual prints 1PR8 for both the minimum and the 10th percentile.
_STATISTICS = statistic_outputs(
    "levels",
    """mean X6K6  variance CH89  skewness 88K1  kurtosis C3I7  median WIFQ  minimum 1PR8  percentile_10 1PR8
    percentile_90 GPMT  maximum 3NCY  interquartile_range WR0O  range 5Z3W  mean_absolute_deviation D2ZX
    robust_mean_absolute_deviation WRZB  median_absolute_deviation 4RNL  coefficient_of_variation CWYJ
    quartile_coefficient_of_dispersion SLWD""",
)
_GRADIENTS = {
    "maximum_gradient": Output("The histogram's steepest rise.", "pixels per level", ibsi="12CE"),
    "maximum_gradient_level": Output("The first level at which it rises so.", "levels", 1, ibsi="8E6O"),
    "minimum_gradient": Output("The histogram's steepest fall.", "pixels per level", ibsi="VQB3"),
    "minimum_gradient_level": Output("The first level at which it falls so.", "levels", 1, ibsi="RHQZ"),
}
_OUTPUTS = {
    **{name: replace(output, default=True) for name, output in _STATISTICS.items()},
    "mode": Output(
        "The commonest level; of several, the lowest that is nearest the mean.", "levels", 1, ibsi="AMMC"
    ),
    "entropy": Output("−Σ p·log₂ p, with p the share of each level.", "bits", 0, ibsi="TLU2"),
    "uniformity": Output("Σ p².", "", 0, 1, ibsi="BJ5W"),
    **_GRADIENTS,
}


class IntensityHistogram(GrayLevelMeasure):
    """Statistics of the gray levels that the texture matrices use, as standardized by IBSI.

    Each pixel's value is replaced by the number of its bin, from 1. The statistics are then those of
    [`first_order`](first_order.md), with the histogram's mode, entropy, uniformity and gradient. The gradient
    at a level is half the next level's count less half the previous one's, and the plain difference at the
    two ends. It grows with the region, so compare regions of like size.

    With a mask, only inside pixels count.

    Example: the pixels 10, 10, 20, 40 with `bin_width=10` have the levels 1, 1, 2, 4, so a mean of 2, a mode
    of 1 and a uniformity of 0.375.
    """

    name = "intensity_histogram"
    seconds_per_pixel = 2e-9

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        counts = every_bin_count(patch, self.level_bins(patch))
        levels, shares = np.arange(1, counts.size + 1, dtype=np.uint16), counts / patch.count
        values = intensity_statistics(counted_levels(counts), _STATISTICS.keys() & outputs)
        commonest = levels[counts == counts.max()].astype(np.int64)
        values["mode"] = commonest[abs(commonest * patch.count - counts.astype(np.int64) @ levels).argmin()]
        values["entropy"], values["uniformity"] = entropy_bits(counts, patch.count), float(shares @ shares)
        if counts.size == 1:
            return values | dict.fromkeys(
                _GRADIENTS, Undefined("flat", "A histogram of one bin has no gradient.")
            )
        gradient = np.gradient(counts.astype(np.float64))
        steepest = gradient.max(), gradient.argmax() + 1, gradient.min(), gradient.argmin() + 1
        return values | dict(zip(_GRADIENTS, map(float, steepest), strict=True))
