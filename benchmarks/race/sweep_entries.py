"""The estimators that are swept, their peers, and how a fitted one is judged."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.neighbors import NearestNeighbors


class Entry(NamedTuple):
    keywords: dict[str, Any]
    # In scikit-learn and in oneDAL. Boosters have other peers.
    module: str
    # The same fit by the snapml program.
    command: str


_NET = "linear-regression --regularizer 0.01 --mean-loss true --penalty"
_FOREST = {"n_estimators": 8, "random_state": 0, "max_features": "sqrt"}
_FOREST_FLAGS = "--n-estimators 8 --max-features sqrt"
_BOOSTER = {"num_round": 20, "max_depth": 6, "subsample": 1, "colsample_bynode": 1}
_BOOSTER_FLAGS = "--num-round 20 --max-depth 6 --subsample 1 --colsample-bynode 1"
ENTRIES = {
    "LogisticRegression": Entry({"max_iter": 1000}, "linear_model", "logistic-regression"),
    "LinearSVC": Entry({}, "svm", "svm --loss squared_hinge"),
    "LinearRegression": Entry({}, "linear_model", "linear-regression --penalty none"),
    "Ridge": Entry({}, "linear_model", "linear-regression"),
    "Lasso": Entry({"alpha": 0.01}, "linear_model", f"{_NET} l1"),
    "ElasticNet": Entry({"alpha": 0.01}, "linear_model", f"{_NET} elasticnet"),
    "DecisionTreeClassifier": Entry(
        {"max_depth": 12}, "tree", "decision-tree-classifier --max-depth 12"
    ),
    "DecisionTreeRegressor": Entry(
        {"max_depth": 12}, "tree", "decision-tree-regressor --max-depth 12"
    ),
    "RandomForestClassifier": Entry(
        _FOREST, "ensemble", f"random-forest-classifier {_FOREST_FLAGS}"
    ),
    "RandomForestRegressor": Entry(_FOREST, "ensemble", f"random-forest-regressor {_FOREST_FLAGS}"),
    "SnapBoostClassifier": Entry(
        _BOOSTER | {"learning_rate": 0.1},
        "",
        f"snapboost-classifier {_BOOSTER_FLAGS} --learning-rate 0.1",
    ),
    "SnapBoostRegressor": Entry(
        _BOOSTER | {"learning_rate": 0.1},
        "",
        f"snapboost-regressor {_BOOSTER_FLAGS} --learning-rate 0.1",
    ),
    "KMeans": Entry(
        {"n_clusters": 20, "max_iter": 20, "tol": 0, "random_state": 0},
        "cluster",
        "kmeans --n-clusters 20 --max-iter 20 --tol 0",
    ),
    "DBSCAN": Entry({}, "cluster", "dbscan"),
    "PCA": Entry({"n_components": 3}, "decomposition", "pca --n-components 3"),
    "TruncatedSVD": Entry({"n_components": 2}, "decomposition", "truncated-svd --n-components 2"),
    "NearestNeighbors": Entry({}, "neighbors", ""),
}


def radius_for(X: Any) -> float:
    """Within which half of the rows have five neighbours."""
    return float(
        np.median(NearestNeighbors(algorithm="brute").fit(X).kneighbors(X[:100])[0][:, -1])
    )


def contestants(name: str, threads: int, X: Any) -> Iterator[tuple[str, Any]]:
    keywords, module, _ = ENTRIES[name]
    if name == "DBSCAN":
        keywords = {"eps": 1.001 * radius_for(X)}
    yield "snapml", getattr(import_module("pysnapml"), name)(n_jobs=threads, **keywords)
    if not module:
        kind = name.removeprefix("SnapBoost")
        same = {"n_estimators": 20, "max_depth": 6, "learning_rate": 0.1, "n_jobs": threads}
        yield "XGBoost", getattr(import_module("xgboost"), f"XGB{kind}")(**same)
        lightgbm = getattr(import_module("lightgbm"), f"LGBM{kind}")
        yield "LightGBM", lightgbm(**same, num_leaves=64, verbose=-1)
        return
    packages = {"scikit-learn": "sklearn", "oneDAL": "sklearnex"}
    # On this many rows it takes minutes, and oneDAL is far ahead of it.
    if X.shape[0] > 2_000_000 and module == "ensemble":
        del packages["scikit-learn"]
    for who, package in packages.items():
        try:
            peer = getattr(import_module(f"{package}.{module}"), name)(**keywords)
        except (ImportError, AttributeError):
            continue
        yield who, peer.set_params(n_jobs=threads) if "n_jobs" in peer.get_params() else peer


def application(model: Any) -> Callable[[Any], Any] | None:
    names = [name for name in ("predict", "transform", "kneighbors") if hasattr(model, name)]
    return getattr(model, names[0]) if names else None


def loss_of(model: Any, X: Any, y: np.ndarray) -> float:
    """On rows that it was not fitted to. DBSCAN has none, and counts its noise."""
    if is_classifier(model):
        return float(np.mean(model.predict(X) != y))
    if is_regressor(model):
        return float(np.mean((model.predict(X) - y) ** 2))
    if hasattr(model, "kneighbors"):
        return float(model.kneighbors(X[:200])[0].mean())
    if hasattr(model, "core_sample_indices_"):
        return float(np.mean(model.labels_ < 0))
    if hasattr(model, "cluster_centers_"):
        return float(np.mean(model.transform(X).min(axis=1) ** 2))
    restored = model.inverse_transform(model.transform(X))
    # With as many components as columns, only rounding is left.
    return 1e-6 + float(np.mean((restored - (X.toarray() if issparse(X) else X)) ** 2))
