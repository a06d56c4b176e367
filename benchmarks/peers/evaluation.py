"""`evaluate` beside the pandas and scikit-learn script that gives the same figures."""

import io
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics, model_selection
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rugosity
from benchmarks.comparing import Comparison


def feature_table(rows: int, features: int) -> bytes:
    """Two overlapping classes, with four rows from each file."""
    truth = np.arange(rows) // 4 % 2
    values = np.random.default_rng(0).normal(size=(rows, features)) + truth[:, None] * 2 / features**0.5
    frame = pd.DataFrame(values).add_prefix("feature_")
    return frame.assign(file=np.arange(rows) // 4, label=truth).to_csv(index=False).encode()


def _script(table: bytes, splitter: model_selection.BaseCrossValidator) -> object:
    frame = pd.read_csv(io.BytesIO(table))
    truth, files = frame.pop("label").to_numpy(), frame.pop("file").to_numpy()
    values = frame.to_numpy()
    scaled = make_pipeline(SimpleImputer(), StandardScaler()).fit_transform(values)
    centers = np.array([scaled[truth == label].mean(axis=0) for label in np.unique(truth)])
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC())
    scores = model_selection.cross_val_predict(
        model, values, truth, groups=files, cv=splitter, method="decision_function"
    )
    predicted = scores > 0
    return (
        np.bincount(truth) @ centers**2 / len(truth),
        np.mean(KMeans(len(centers), init=centers, n_init=1).fit(scaled).labels_ != truth),
        metrics.roc_auc_score(truth, scores),
        metrics.confusion_matrix(truth, predicted),
        metrics.precision_recall_fscore_support(truth, predicted, average=None),
    )


def comparisons() -> Iterator[Comparison]:
    splitters = {
        "kfold": model_selection.StratifiedGroupKFold(5, shuffle=True, random_state=0),
        "leave_one_out": model_selection.LeaveOneGroupOut(),
    }
    for rows, features, validation in (
        (200, 150, "kfold"),
        (2000, 50, "kfold"),
        (8000, 50, "kfold"),
        (100, 2, "leave_one_out"),
    ):
        table = feature_table(rows, features)
        yield Comparison(
            name=f"evaluate, {rows} rows × {features} features, {validation}",
            ours=partial(rugosity.evaluate, table, validation=validation),
            peer_name="pandas + scikit-learn",
            peer=partial(_script, table, splitters[validation]),
            target=2,
            threads=2 if rows > 5000 else 1,
            slow=rows > 5000,
        )
