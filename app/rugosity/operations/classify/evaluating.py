"""One evaluation, from the table to the reply."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from rugosity.core.errors import InvalidOptionsError, InvalidTableError, quoted, unknown_name
from rugosity.core.limits import Limits
from rugosity.core.version import VERSION
from rugosity.io.source import Source
from rugosity.numerics.threads import thread_limit
from rugosity.operations.classify.budget import admit_numbers, admit_text, admit_training
from rugosity.operations.classify.classifier import fit, fit_scaler
from rugosity.operations.classify.columns import assign_roles
from rugosity.operations.classify.comparison import compare
from rugosity.operations.classify.groups import FOLDER
from rugosity.operations.classify.names import SOURCE
from rugosity.operations.classify.notices import notices
from rugosity.operations.classify.options import EvaluationOptions
from rugosity.operations.classify.results import Evaluation, Prediction
from rugosity.operations.classify.rows import class_name
from rugosity.operations.classify.samples import Samples, gather_samples
from rugosity.operations.classify.separability import clustering_error, separability
from rugosity.operations.classify.splits import Splitter
from rugosity.operations.classify.spreadsheet import no_labels, read_spreadsheet
from rugosity.operations.classify.table import Table, TableSource
from rugosity.operations.classify.validation import HeldOut, cross_validate, figures
from rugosity.operations.operation import Job, Operation, Outcome

_thread_pools = cache(ThreadpoolController)


def table_in(source: Source, label: str, limits: Limits) -> Table:
    if isinstance(source, TableSource):
        if not source.table.find(label):
            raise no_labels(label)
        return source.table
    if source.array is not None:
        raise InvalidTableError("An array is no table. Pass a data frame, or a CSV file's path or bytes.")
    limits.require_memory(source.size, lambda: "Send fewer rows or columns.")
    admit_text(text := source.read(), limits)
    return read_spreadsheet(text, label)


def evaluate(table: Table, options: EvaluationOptions, limits: Limits) -> Evaluation:
    """How well a table's features tell its classes apart, and a class for each row that has none."""
    return examine(table, options, limits)[0]


def examine(
    table: Table, options: EvaluationOptions, limits: Limits, *, keep: bool = False
) -> tuple[Evaluation, Samples, HeldOut]:
    """An evaluation with its workings. With `keep`, a model is to be made in place of the predictions."""
    admit_numbers(table, limits)
    roles = assign_roles(table, options)
    samples = gather_samples(table, roles, options)
    first, truth = samples.first, samples.truth
    positive = _positive_class(samples.classes, options.positive)
    splitter = Splitter(truth, samples.groups, options)
    _require_two_groups_a_class(samples, splitter)
    threads = admit_training(table, samples, splitter, options, limits, keep)

    tests = list(splitter.test_rows())
    comparison = by_size = None
    # The threads of BLAS and OpenMP would fight with ours, and on a busy machine take ten times as long.
    with thread_limit(threads), _thread_pools().limit(limits=1):
        misplaced = clustering_error(fit_scaler(first.labeled, truth)(first.labeled), truth)
        outcome = cross_validate(first.labeled, truth, tests, options)
        scores = figures(outcome, samples, first, positive, options)
        if second := samples.second:
            rival = cross_validate(second.labeled, truth, tests, options)
            comparison = compare(outcome, rival, truth, figures(rival, samples, second, positive, options))
        if samples.sizes is not None:  # `c` and `gamma` were chosen for other features.
            plain = EvaluationOptions(balanced=options.balanced)
            by_size = figures(
                cross_validate(samples.sizes, truth, tests, plain), samples, first, positive, plain
            )
    kept = {name: share for name, share in zip(first.names, outcome.kept.tolist(), strict=True) if share}
    counts = np.bincount(truth)
    evaluation = Evaluation(
        **dict(scores),
        classes=samples.classes,
        class_counts=counts.tolist(),
        positive=positive,
        baseline=counts.max() / len(truth),
        size_accuracy=by_size.accuracy if by_size else None,
        groups=splitter.group_count,
        grouped_by=[name.casefold() for name in samples.grouped_by],
        splits=splitter.count,
        separability=dict(zip(first.names, separability(first.labeled, truth).tolist(), strict=True)),
        clustering_error=misplaced,
        selected=kept if options.select else None,
        comparison=comparison,
        predictions=[] if keep else _predictions(table, samples, options),
        null_counts=samples.null_counts,
        ignored_columns=samples.ignored_columns,
        skipped_rows=samples.skipped_rows,
        options=options,
        warnings=list(notices(table, roles, samples, scores, by_size, options)),
        version=VERSION,
    )
    return evaluation, samples, outcome


def _positive_class(classes: list[str], asked: str | None) -> str | None:
    if asked is None:
        return classes[-1] if len(classes) == 2 else None
    wanted = class_name(asked)
    alike = [name for name in classes if name.casefold() == wanted.casefold()]
    if not alike:
        raise InvalidOptionsError(unknown_name("positive class", asked, classes))
    return wanted if wanted in alike else alike[0]


def _require_two_groups_a_class(samples: Samples, splitter: Splitter) -> None:
    place = int(splitter.groups_per_class.argmin())
    if splitter.groups_per_class[place] > 1:
        return
    name = quoted(samples.classes[place])
    if np.count_nonzero(samples.truth == place) == 1:
        raise InvalidTableError(
            f"Class {name} has one row, so it cannot be both learned and tested. "
            "Check its spelling, add rows, or empty that label."
        )
    remedy = ""
    if FOLDER in samples.grouped_by:
        remedy = ", or set group=file if the files in one folder are independent"
    elif any(map(SOURCE.fullmatch, samples.grouped_by)):
        remedy = ", or set split_files=true to let one image's rows fall on both sides"
    raise InvalidTableError(
        f"All rows of class {name} are tied together by {' and '.join(map(quoted, samples.grouped_by))}, "
        f"so it cannot be both learned and tested. Add rows from another source{remedy}."
    )


def _predictions(table: Table, samples: Samples, options: EvaluationOptions) -> list[Prediction]:
    if not samples.unlabeled_rows:
        return []
    scaler, machine = fit(samples.first.labeled, samples.truth, len(samples.classes), options)
    predicted = machine.margins(scaler(samples.first.unlabeled)).argmax(axis=1)
    files, frames, regions = (
        table.words(column) if (column := table.find(name)) else [None] * len(table.lines)
        for name in ("file", "frame", "region")
    )
    return [
        Prediction(
            row=row, file=files[row], frame=frames[row], region=regions[row], label=samples.classes[place]
        )
        for row, place in zip(samples.unlabeled_rows, predicted.tolist(), strict=True)
    ]


def _each(job: Job[EvaluationOptions]) -> Outcome[Evaluation]:
    table = table_in(job.parts["table"], job.options.label, job.limits)
    return Outcome(evaluate(table, job.options, job.limits))


EVALUATE = Operation("/v1/evaluate", EvaluationOptions, Evaluation, _each, ("table",))
