"""How far apart classes lie, by scatter and by clustering (Biryukova, Paringer and Kupriyanov).

Each function takes a row of `values` for each sample, and in `truth` its class as a number from 0.
"""

import warnings

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask

# For estimators that want a generator and never use what it gives. Seeding one costs a tenth of a small fit.
NO_CHANCE = np.random.RandomState(0)


def varies(values: Floats) -> Mask:
    """Which columns hold two different numbers. Exact, where the variance of a constant may not be 0."""
    return np.asarray(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))


def separability(values: Floats, truth: Array) -> Floats:
    """Each column's between-class scatter over its total scatter, from the rows where it is not NaN."""
    known = ~np.isnan(values)
    counts = _class_sums(known.astype(float), truth)
    filled = np.where(known, values, 0)
    centered = (filled - filled.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)) * known
    between = (_class_sums(centered, truth) ** 2 / np.maximum(counts, 1)).sum(axis=0)
    total = (centered**2).sum(axis=0)
    ratio = np.divide(between, total, out=np.zeros_like(total), where=varies(values) & (total > 0))
    return np.asarray(np.minimum(ratio, 1))


def joint_separability(values: Floats, truth: Array) -> float:
    """tr(T⁻¹B) of all columns together, from 0 to one less than the number of classes."""
    centered = values - values.mean(axis=0)
    # In a basis where the total scatter T is the identity, the trace is a sum over single columns.
    basis, lengths, _ = np.linalg.svd(centered, full_matrices=False)
    independent = basis[:, lengths > lengths[0] * 1e-10]
    return min(float(separability(independent, truth).sum()), float(truth.max()))


def clustering_error(values: Floats, truth: Array) -> float:
    """The share of rows that k-means, started from the class centers, moves to another class's cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    centers = _class_sums(values, truth) / np.bincount(truth)[:, None]
    # Classes that coincide leave a cluster empty, which the error itself reports.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(len(centers), init=centers, n_init=1, random_state=NO_CHANCE).fit(values).labels_
    return float(np.mean(clusters != truth))


def _class_sums(values: Floats, truth: Array) -> Floats:
    return np.array([values[truth == place].sum(axis=0) for place in range(truth.max() + 1)])
