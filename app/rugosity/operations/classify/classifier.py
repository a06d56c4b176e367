"""Fitting: scaling, filling, selection and an RBF support vector machine, from the training rows alone."""

import math
from functools import partial

import numpy as np
import sklearn
from sklearn.svm import SVC

from rugosity.core.arrays import Array, Floats
from rugosity.operations.classify.machine import (
    BAND_ENTRIES,
    SMALLEST_SPREAD,
    Machine,
    Scaler,
    similarity,
    squared_distances,
)
from rugosity.operations.classify.options import EvaluationOptions
from rugosity.operations.classify.separability import NO_CHANCE, separability, varies

# One matrix product gives an entire kernel many times faster than libsvm gives it entry by entry.
# Past this many entries (512 MB), libsvm's row cache takes over.
_KERNEL_ENTRIES = 8000**2
_CACHE_BYTES = 200 * 2**20  # libsvm's default.


def fit_scaler(values: Floats, truth: Array, select: int | None = None) -> Scaler:
    columns = np.flatnonzero(varies(values))
    if select is not None:
        ranking = np.argsort(-separability(values[:, columns], truth), kind="stable")
        columns = np.sort(columns[ranking[:select]])
    chosen = values[:, columns]
    known = ~np.isnan(chosen)
    mean = chosen.mean(axis=0, where=known)
    spread = np.sqrt(np.square(chosen - mean).sum(axis=0, where=known) / len(chosen))
    return Scaler(columns, mean, np.maximum(spread, SMALLEST_SPREAD))


def fit(values: Floats, truth: Array, classes: int, options: EvaluationOptions) -> tuple[Scaler, Machine]:
    scaler = fit_scaler(values, truth, options.select)
    scaled = scaler(values)
    if not scaler.columns.size or truth.min() == truth.max():  # The largest class then wins unopposed.
        counts = np.bincount([np.bincount(truth).argmax()], minlength=classes)
        return scaler, Machine(1, scaled[:1], counts, np.empty((0, 1)), np.empty(0))
    gamma = options.gamma or 1 / scaler.columns.size
    svm = SVC(
        C=options.c,
        kernel=partial(_kernel, gamma=gamma) if len(values) ** 2 <= _KERNEL_ENTRIES else "rbf",
        gamma=gamma,
        class_weight="balanced" if options.balanced else None,
        random_state=NO_CHANCE,
    )
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svm.fit(scaled, truth)
    sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn turns a single decision around.
    counts = np.bincount(truth[svm.support_], minlength=classes)
    return scaler, Machine(gamma, scaled[svm.support_], counts, sign * svm.dual_coef_, sign * svm.intercept_)


def classify_cost(known: float, unknown: float, features: int, options: EvaluationOptions) -> float:
    """Seconds to fit and predict on one core, for classes that overlap."""
    used = min(features, options.select or features)
    entry = 6e-9 + 4e-11 * used if known**2 <= _KERNEL_ENTRIES else 6e-9 + 3e-10 * used
    solver = 4e-9 * math.pow(max(options.c, 1), 0.6)
    return 1e-3 + 2e-8 * (known + unknown) * features + known * ((known + unknown) * entry + known * solver)


def classify_memory(known: int, unknown: int, features: int) -> int:
    """The most bytes held to fit and predict: copies of the rows, the kernel, and libsvm's cache of it."""
    kernel = 8 * known**2 * (known**2 <= _KERNEL_ENTRIES)
    return (
        (56 * known + 32 * unknown) * features + kernel + min(4 * known**2, _CACHE_BYTES) + 64 * BAND_ENTRIES
    )


def useful_threads(known: int) -> int:
    """How many models to train at once. Small ones hold the GIL, and large ones a kernel each."""
    return 1 if known < 300 else max(2, _KERNEL_ENTRIES // known**2)


def _kernel(rows: Floats, _: Floats, gamma: float) -> Floats:
    """exp(−γ‖a−b‖²) for each pair of rows. scikit-learn passes them twice, and half mirrors the rest."""
    kernel = np.empty((len(rows), len(rows)))
    for band, squares in squared_distances(rows, rows, upper=True):
        kernel[band, band.start :] = similarity(squares, gamma)
        kernel[band.stop :, band] = squares[:, len(squares) :].T
    return kernel
