"""Cross-validation, and the figures that follow from it."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.numerics.threads import in_parts
from rugosity.operations.classify.classifier import classify_cost, fit
from rugosity.operations.classify.interval import accuracy_interval
from rugosity.operations.classify.options import EvaluationOptions
from rugosity.operations.classify.results import Figures, Rates
from rugosity.operations.classify.samples import FeatureSet, Samples
from rugosity.operations.classify.splits import Splitter


@dataclass(frozen=True)
class HeldOut:
    rows: Array
    """The held-out rows of every split, end to end."""
    margins: Floats
    """How far each lies on the side of each class."""
    kept: Floats
    """For each feature, the share of training sets that used it."""

    @property
    def predicted(self) -> Array:
        return np.asarray(self.margins.argmax(axis=1))


def cross_validate(
    values: Floats, truth: Array, tests: Sequence[Array], options: EvaluationOptions
) -> HeldOut:
    known = len(truth) - len(tests[0])

    def tested(test: Array) -> tuple[Floats, Array]:
        scaler, machine = fit(
            np.delete(values, test, axis=0), np.delete(truth, test), truth.max() + 1, options
        )
        return machine.margins(scaler(values[test])), scaler.columns

    def work(part: int, parts: int) -> dict[int, tuple[Floats, Array]]:
        return {place: tested(tests[place]) for place in range(part, len(tests), parts)}

    seconds = len(tests) * classify_cost(known, len(tests[0]), values.shape[1], options)
    done = ChainMap(*in_parts(work, seconds))
    margins, used = zip(*(done[place] for place in range(len(tests))), strict=True)
    kept = np.bincount(np.concatenate(used), minlength=values.shape[1]) / len(tests)
    return HeldOut(np.concatenate(tests), np.concatenate(margins), kept)


def figures(
    outcome: HeldOut, samples: Samples, features: FeatureSet, positive: str | None, options: EvaluationOptions
) -> Figures:
    count = len(samples.classes)
    confusion, actual = _confusion(outcome, samples), samples.truth[outcome.rows]
    per_class = {
        name: _rates(confusion, place, _auroc(outcome.margins[:, place], actual == place))
        for place, name in enumerate(samples.classes)
    }
    headline = per_class[positive] if positive and count == 2 else _macro_average(list(per_class.values()))
    accuracy = float(confusion.trace() / confusion.sum())
    if options.validation == "leave_one_out":
        # Each model is biased against the one class that it is tested on. Stratified folds have no such bias.
        folds = list(
            Splitter(samples.truth, samples.groups, EvaluationOptions(seed=options.seed)).test_rows()
        )
        outcome = cross_validate(features.labeled, samples.truth, folds, options)
    low, high = accuracy_interval(_confusion(outcome, samples), samples.groups[outcome.rows])
    return Figures(
        **dict(headline),
        accuracy=accuracy,
        accuracy_interval=(min(low, accuracy), max(high, accuracy)),
        confusion=confusion.tolist(),
        per_class=per_class,
        features=features.names,
    )


def _confusion(outcome: HeldOut, samples: Samples) -> Array:
    count = len(samples.classes)
    cells = samples.truth[outcome.rows] * count + outcome.predicted
    return np.bincount(cells, minlength=count**2).reshape(count, count)


def _auroc(scores: Floats, positive: Mask) -> float | None:
    """The share of pairs of a positive and another row that are in order. A tie counts half."""
    others = np.sort(scores[~positive])
    below, up_to = (others.searchsorted(scores[positive], side).sum() for side in ("left", "right"))
    return _share(below + up_to, 2 * len(others) * int(positive.sum()))


def _rates(confusion: Array, place: int, auroc: float | None) -> Rates:
    hits, actual, called = confusion[place, place], confusion[place].sum(), confusion[:, place].sum()
    others = confusion.sum() - actual
    return Rates(
        sensitivity=_share(hits, actual),
        specificity=_share(others - (called - hits), others),
        precision=_share(hits, called),
        f1=_share(2 * hits, actual + called),
        auroc=auroc,
    )


def _share(part: int, total: int) -> float | None:
    return float(part / total) if total else None


def _macro_average(classes: list[Rates]) -> Rates:
    """A rate without a value counts as 0, or never predicting a hard class would raise the average."""
    return Rates(
        **{
            name: sum(getattr(rates, name) or 0 for rates in classes) / len(classes)
            for name in Rates.model_fields
        }
    )
