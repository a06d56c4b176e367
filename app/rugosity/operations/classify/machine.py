"""A fitted RBF support vector machine, applied in plain NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rugosity.core.arrays import Array, Floats

BAND_ENTRIES = 200_000
SMALLEST_SPREAD = 1e-150
# Standard deviations. A row this far out has no neighbors anyway, and its squares must stay finite.
_FARTHEST = 1e6


@dataclass(frozen=True)
class Scaler:
    """Standardizes the chosen columns, and puts a null at the mean."""

    columns: Array
    mean: Floats
    spread: Floats

    def __call__(self, values: Floats) -> Floats:
        scaled = (values[:, self.columns] - self.mean) / self.spread
        scaled[np.isnan(scaled)] = 0
        return np.ascontiguousarray(scaled.clip(-_FARTHEST, _FARTHEST, out=scaled))


@dataclass(frozen=True)
class Machine:
    """One decision for each pair of classes, laid out as libsvm does. A positive one favors the first."""

    gamma: float
    vectors: Floats
    """The standardized support vectors, class by class."""
    counts: Array
    """How many of them each class has. One that training did not see has none."""
    weights: Floats
    """For each other class that was seen, each vector's weight in the decision against it."""
    intercepts: Floats

    def margins(self, scaled: Floats) -> Floats:
        """For each row and class, its worst decision against another. Only the vote's winner is above 0."""
        seen = np.flatnonzero(self.counts)
        first, second = np.triu_indices(len(seen), 1)
        ends = self.counts.cumsum()
        members = [slice(ends[place] - self.counts[place], ends[place]) for place in seen]
        margins = np.full((len(scaled), len(self.counts)), -1.0)
        for band, squares in squared_distances(scaled, self.vectors, len(seen) ** 2):
            kernel = similarity(squares, self.gamma)
            sums = np.stack([kernel[:, own] @ self.weights[:, own].T for own in members], axis=1)
            decisions = sums[:, first, second - 1] + sums[:, second, first] + self.intercepts
            duels = np.full((len(kernel), len(seen), len(seen)), np.inf)
            duels[:, first, second], duels[:, second, first] = decisions, -decisions
            margins[band, seen] = duels.min(axis=2) if len(seen) > 1 else 1
            duels[:, second, first] = decisions <= 0  # As in libsvm, the second wins a draw.
            winners = seen[(duels > 0).sum(axis=2).argmax(axis=1)]
            # Where classes beat each other in a circle, even the winner has lost to one.
            won = np.arange(len(kernel)), winners
            margins[band][won] = np.maximum(margins[band][won], 1e-9)
        return margins


def similarity(squares: Floats, gamma: float) -> Floats:
    """The kernel, in place of these squared distances. The floor spares `exp` its slow path for underflow."""
    squares *= -gamma
    return np.exp(squares.clip(-80, 0, out=squares), out=squares)


def squared_distances(
    first: Floats, second: Array, width: int = 0, *, upper: bool = False
) -> Iterator[tuple[slice, Floats]]:
    """‖a−b‖² for each pair of rows, in bands of `first` that also leave room for `width` numbers a row.

    With `upper`, a band's columns start at its first row.
    """
    # Two more columns make ‖a‖² + ‖b‖² − 2a·b a single product.
    right = np.vstack([second.T, np.ones(len(second)), np.square(second, dtype=float).sum(axis=1)])
    left = np.column_stack([-2 * first, np.square(first).sum(axis=1), np.ones(len(first))])
    step = BAND_ENTRIES // max(len(second), width) + 1
    for start in range(0, len(first), step):
        yield slice(start, start + step), left[start : start + step] @ right[:, start * upper :]
