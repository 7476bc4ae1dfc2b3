"""What Python adds to C++ on many rows, and how it compares with scikit-learn on a few."""

import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from threadpoolctl import threadpool_limits

from . import datasets
from .boosters import THREADS
from .point_race import Ours, blobs
from .races import log
from .report import table
from .sweep_entries import application

ROWS = 100_000


class Entrant(NamedTuple):
    name: str
    keywords: dict[str, Any]
    # The same fit in C++.
    native: str
    parameters: dict[str, Any]


_TREES = {"n_estimators": 20, "random_state": 0}
_NET = {"regularizer": 0.01, "mean_loss": True}
ENTRANTS = [
    Entrant("LogisticRegression", {}, "logistic-regression", {}),
    Entrant("LinearSVC", {}, "svm", {"loss": "squared_hinge"}),
    Entrant("LinearRegression", {}, "linear-regression", {"penalty": "none", "tol": 1e-6}),
    Entrant("Ridge", {}, "linear-regression", {"tol": 1e-8}),
    Entrant("Lasso", {"alpha": 0.01}, "linear-regression", _NET | {"penalty": "l1"}),
    Entrant("ElasticNet", {"alpha": 0.01}, "linear-regression", _NET | {"penalty": "elasticnet"}),
    Entrant("DecisionTreeClassifier", {"random_state": 0}, "decision-tree-classifier", {}),
    Entrant("DecisionTreeRegressor", {"random_state": 0}, "decision-tree-regressor", {}),
    Entrant("RandomForestClassifier", _TREES, "random-forest-classifier", _TREES),
    Entrant("RandomForestRegressor", _TREES, "random-forest-regressor", _TREES),
    Entrant("SnapBoostClassifier", {"num_round": 100}, "snapboost-classifier", {"num_round": 100}),
    Entrant("KMeans", {"random_state": 0}, "kmeans", {}),
    Entrant("PCA", {"n_components": 10}, "pca", {"n_components": 10}),
    Entrant("TruncatedSVD", {"n_components": 10}, "truncated-svd", {"n_components": 10}),
    Entrant("DBSCAN", {"eps": 0.3}, "dbscan", {"eps": 0.3}),
    Entrant("NearestNeighbors", {}, "neighbors", {}),
]


def against_cpp(python: Callable[[], Any], cpp: Callable[..., dict[str, float]]) -> str:
    """In turns. Each side waits for the other's threads to sleep, and then takes the best of 3."""
    turns: list[tuple[float, float]] = []
    while len(turns) < 5 or (len(turns) < 41 and np.sum(turns) < 0.7):
        theirs = min(cpp(pause=pause)["seconds"] for pause in (0.03, 0, 0))
        time.sleep(0.03)
        turns.append((min(timeit.repeat(python, number=1, repeat=3)), theirs))
    ratio = median(ours / theirs for ours, theirs in turns)
    return f"{float(f'{1e3 * median(ours for ours, _ in turns):.3g}'):g} ms, **{ratio - 1:+.0%}**"


def against_sklearn(*works: Callable[[], Any]) -> str:
    def seconds(work: Callable[[], Any]) -> float:
        calls = max(int(0.02 / min(timeit.repeat(work, number=1, repeat=3))), 1)
        return timeit.timeit(work, number=calls) / calls

    ours, theirs = np.median([[seconds(work) for work in works] for _ in range(5)], axis=0)
    return f"{1e6 * ours:,.{int(ours < 1e-5)}f} µs, **{theirs / ours:.1f}x**"


def measure(entrant: Entrant, cpp: Ours) -> list[str]:
    import pysnapml

    model = getattr(pysnapml, entrant.name)(n_jobs=THREADS, **entrant.keywords)
    X, y = datasets.generated(ROWS)
    # C++ has its targets as doubles too.
    y = y.astype(np.float64) + (0 if is_classifier(model) else X[:, 0])
    if entrant.name in ("DBSCAN", "NearestNeighbors"):
        X = blobs(ROWS, 3)
    file = cpp.file(X, y)
    fit = partial(cpp.run, f"fit:{entrant.native}", file, **entrant.parameters)
    cells = [entrant.name, against_cpp(partial(model.fit, X, y), fit), "", "", ""]
    if apply := application(model):
        cells[2] = against_cpp(partial(apply, X), partial(cpp.run, "apply", file))
    if hasattr(model, "_theirs"):
        pair = clone(model), model._theirs(**entrant.keywords)
        cells[3] = against_sklearn(*(partial(each.fit, X[:200], y[:200]) for each in pair))
        applications = [application(each.fit(X[:10_000], y[:10_000])) for each in pair]
        if apply:
            cells[4] = against_sklearn(*(partial(each, X[-1:]) for each in applications if each))
    log(" | ".join(cells))
    return cells


def run() -> str:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(THREADS):
        cpp = Ours(folder)
        with cpp.process, warnings.catch_warnings(action="ignore"):
            rows = [measure(entrant, cpp) for entrant in ENTRANTS]
    header = ["Fit, against C++", "Batch, against C++", "Fit of 200 rows, lead", "One row, lead"]
    return table(["Estimator", *header], rows)
