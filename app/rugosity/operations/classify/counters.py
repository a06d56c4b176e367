"""Columns of numbers that count the rows or date them, whatever they are called.

Rows are usually entered class by class, so such a column gives the class away.
"""

from typing import Literal

import numpy as np

from rugosity.core.arrays import Floats

# Fewer rows, or fewer steps, could look like a counter by chance.
_FEWEST_ROWS, _FEWEST_SPARSE_ROWS, _FEWEST_STEPS = 8, 20, 5
# From 2001 to 2040: seconds and milliseconds since 1970, and a spreadsheet's days since 1900.
_EPOCHS = (1e9, 2.2e9), (1e12, 2.2e12), (36892, 51136)


def counts_or_dates(column: Floats) -> Literal["counter", "date"] | None:
    values = column[~np.isnan(column)]
    if len(values) < _FEWEST_ROWS or (low := float(values.min())) == (high := float(values.max())):
        return None
    if _are_moments(values, low, high):
        return "date"
    if low % 1 or (values % 1).any():
        return None
    if _are_dates(values, low, high):
        return "date"
    return "counter" if _count(values) else None


def _count(values: Floats) -> bool:
    steps, distinct, span = np.diff(values), len(np.unique(values)), np.ptp(values) + 1
    usual = np.median(steps)
    # It may start again in each class or image.
    if usual and np.mean(steps == usual) >= 0.75:
        return True
    # It may number images, each of which has several rows.
    if np.isin(steps, (0, 1)).all() and distinct > _FEWEST_STEPS:
        return True
    # The rows may have been shuffled, or some of them deleted.
    if distinct < len(values):
        return False
    sparse = len(values) >= _FEWEST_SPARSE_ROWS
    return bool(span == distinct or (sparse and span <= (10 if (steps > 0).all() else 2) * distinct))


def _are_moments(values: Floats, low: float, high: float) -> bool:
    """Readings of a clock, in their order."""
    plausible = any(first <= low and high <= min(last, 1.2 * low) for first, last in _EPOCHS)
    return plausible and bool((np.diff(values) >= 0).all())


def _are_dates(values: Floats, low: float, high: float) -> bool:
    """As 20240131, with or without the time of day."""
    for unit in (1, 1e4, 1e6):
        if low >= 1900e4 * unit and high < 2100e4 * unit:
            month, day = np.divmod(values // unit % 1e4, 100)
            return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    return False
