"""Every estimator's fit and prediction from Python, on kinds of input that no other race has."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from .boosters import THREADS
from .python_race import application
from .races import log
from .report import table


class Shape(NamedTuple):
    rows: int = 50_000
    columns: int = 20
    classes: int = 2
    convert: Callable[[Any], Any] = np.asarray
    is_weighted: bool = False
    threads: int = THREADS


def _mostly_zero(X: Any) -> Any:
    return sparse.csr_matrix(np.where(np.random.default_rng(1).random(X.shape) < 0.02, X, 0))


def _half_missing(X: Any) -> Any:
    return np.where(np.random.default_rng(1).random(X.shape) < 0.5, np.nan, X)


def _one_hot(X: Any) -> Any:
    """Its columns depend on each other."""
    codes = np.abs(3 * X).astype(int) % 8
    return np.eye(8, dtype=np.float32)[codes].reshape(len(X), -1)


SHAPES = {
    "200 rows": Shape(rows=200),
    "2M rows": Shape(rows=2_000_000, columns=10),
    "3 columns": Shape(columns=3),
    "5,000 columns": Shape(rows=1000, columns=5000),
    "double": Shape(convert=np.float64),
    "by column": Shape(convert=np.asfortranarray),
    "sparse": Shape(rows=20_000, columns=2000, convert=_mostly_zero),
    "one-hot": Shape(convert=_one_hot),
    "weighted": Shape(is_weighted=True),
    "half missing": Shape(convert=_half_missing),
    "100 classes": Shape(rows=20_000, classes=100),
    "one thread": Shape(threads=1),
}

_FOREST = {"n_estimators": 8, "random_state": 0}
# For each class, its keywords and its module in scikit-learn and in oneDAL.
ESTIMATORS: dict[str, tuple[dict[str, Any], str]] = {
    "LogisticRegression": ({}, "linear_model"),
    "LinearSVC": ({}, "svm"),
    "LinearRegression": ({}, "linear_model"),
    "Ridge": ({}, "linear_model"),
    "Lasso": ({"alpha": 0.01}, "linear_model"),
    "DecisionTreeClassifier": ({"max_depth": 12}, "tree"),
    "RandomForestClassifier": (_FOREST, "ensemble"),
    "RandomForestRegressor": (_FOREST | {"max_features": "sqrt"}, "ensemble"),
    "SnapBoostClassifier": (
        {"num_round": 20, "max_depth": 6, "subsample": 1, "colsample_bynode": 1},
        "",
    ),
    "KMeans": ({"n_clusters": 20, "max_iter": 20, "tol": 0, "random_state": 0}, "cluster"),
    "PCA": ({"n_components": 3}, "decomposition"),
    "TruncatedSVD": ({"n_components": 2}, "decomposition"),
    "NearestNeighbors": ({}, "neighbors"),
}


def applies(name: str, kind: str) -> bool:
    has_trees = name.endswith(("Classifier", "Regressor"))
    return {
        "half missing": has_trees,
        "100 classes": name.endswith(("Classifier", "SVC")) or name == "LogisticRegression",
        "weighted": name not in ("PCA", "TruncatedSVD", "NearestNeighbors"),
        # scikit-learn's would take minutes.
        "2M rows": not name.startswith(("Random", "Decision")),
    }.get(kind, True)


def rows_of(shape: Shape) -> tuple[Any, np.ndarray, np.ndarray]:
    """Correlated columns about several centres, with a noisy target and classes cut from it."""
    rng = np.random.default_rng(7)
    centres = rng.standard_normal((12, shape.columns), dtype=np.float32)
    X = rng.standard_normal((shape.rows, shape.columns), dtype=np.float32)
    X += centres[rng.integers(12, size=shape.rows)] + 0.5 * np.roll(X, 1, axis=1)
    y = X[:, :10] @ rng.standard_normal(min(shape.columns, 10)) + np.sin(X[:, 0]) * X[:, 1]
    y += rng.standard_normal(shape.rows)
    cuts = np.quantile(y, np.arange(1, shape.classes) / shape.classes)
    return shape.convert(X), y, np.searchsorted(cuts, y)


def contestants(name: str, threads: int) -> Iterator[tuple[str, Any]]:
    keywords, module = ESTIMATORS[name]
    yield "snapml", getattr(import_module("pysnapml"), name)(n_jobs=threads, **keywords)
    if not module:
        same = {"n_estimators": 20, "max_depth": 6, "learning_rate": 0.1, "n_jobs": threads}
        yield "XGBoost", import_module("xgboost").XGBClassifier(**same)
        yield (
            "LightGBM",
            import_module("lightgbm").LGBMClassifier(**same, num_leaves=64, verbose=-1),
        )
        return
    for who, package in ("scikit-learn", "sklearn"), ("oneDAL", "sklearnex"):
        try:
            peer = getattr(import_module(f"{package}.{module}"), name)(**keywords)
        except (ImportError, AttributeError):
            continue
        yield who, peer.set_params(n_jobs=threads) if "n_jobs" in peer.get_params() else peer


def seconds(work: Callable[[], Any]) -> float:
    """After the last contestant's threads have gone to sleep. Short work is repeated."""
    time.sleep(0.1)
    runs: list[float] = []
    while sum(runs) < 0.25 and len(runs) < 25:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return median(runs)


def leads(name: str, shape: Shape, data: tuple[Any, np.ndarray, np.ndarray]) -> list[float]:
    """Over the fastest peer, in fitting and in predicting. A search's fit includes its queries."""
    X, numbers, labels = data
    weights = {"sample_weight": 0.5 + np.arange(shape.rows) % 7 / 4} if shape.is_weighted else {}
    times: dict[str, list[float]] = {}
    for who, model in contestants(name, shape.threads):
        fit = partial(model.fit, X, labels if is_classifier(model) else numbers, **weights)
        apply = application(model)
        assert apply
        try:
            if name == "NearestNeighbors":
                times[who] = [seconds(lambda: (fit(), apply(X[:1000])))]  # noqa: B023
            else:
                times[who] = [seconds(fit), seconds(partial(apply, X))]
        except (ValueError, TypeError, AttributeError):
            if who == "snapml":
                raise
    log(name, {who: [round(1e3 * each, 2) for each in own] for who, own in times.items()})
    ours = times.pop("snapml")
    return list(np.min(list(times.values()), axis=0) / ours)


def run() -> str:
    results: dict[str, dict[str, list[float]]] = {name: {} for name in ESTIMATORS}
    for kind, shape in SHAPES.items():
        log(kind)
        data = rows_of(shape)
        with threadpool_limits(shape.threads), warnings.catch_warnings(action="ignore"):
            for name in filter(partial(applies, kind=kind), ESTIMATORS):
                results[name][kind] = leads(name, shape, data)

    def cell(own: list[float]) -> str:
        return ", ".join(f"**{lead:.1f}**" if lead < 1 else f"{lead:.1f}" for lead in own)

    rows = [[name, *(cell(own.get(kind, [])) for kind in SHAPES)] for name, own in results.items()]
    every = [lead for own in results.values() for pair in own.values() for lead in pair]
    behind = f"{sum(lead < 1 for lead in every)} of {len(every)} leads are under 1"
    summary = f"The geometric mean is **{geometric_mean(every):.1f}x**, and {behind}."
    return f"{table(['Lead in fit, prediction', *SHAPES], rows)}\n\n{summary}"
