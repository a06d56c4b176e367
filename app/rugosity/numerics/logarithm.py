"""A logarithm for loops that must vectorize."""

import math

import numpy as np

from rugosity.numerics.jit import kernel

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
# log₂ of (1 + t)/(1 − t) is t times a series in t², given here from its highest term.
_LOG_SERIES = tuple(2 / math.log(2) / odd for odd in range(19, 0, -2))


@kernel(inline=True, reorder=True)
def log2(value: float) -> float:
    """Good to the last bit or two. Unlike the library's, it has no call or branch, so it vectorizes."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # From √½ to √2.
    t = (mantissa - 1.0) / (mantissa + 1.0)
    square, series = t * t, 0.0
    for index in range(len(_LOG_SERIES)):
        series = series * square + _LOG_SERIES[index]
    return float(np.int32(exponent) + t * series)
