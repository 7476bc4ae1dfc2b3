"""Each library's trees and forests behind one call, at the same settings."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .boosters import THREADS
from .datasets import Task

TREES = 30


@dataclass
class Grown:
    """``prepare`` puts rows in the form that ``predict`` is quickest on, and is not timed."""

    predict: Callable[[Any], np.ndarray]
    prepare: Callable[[np.ndarray], Any] = np.asarray
    saved_bytes: Callable[[], int] = lambda: 0


def like_scikit_learn(
    library: Any, task: Task, depth: int | None, trees: int, **extra: Any
) -> Grown:
    """A single tree sees every row and feature."""
    kind = "Classifier" if task.classes else "Regressor"
    if trees == 1 and hasattr(library, f"DecisionTree{kind}"):
        model = getattr(library, f"DecisionTree{kind}")(max_depth=depth, **extra)
    else:
        model = getattr(library, f"RandomForest{kind}")(
            n_estimators=trees,
            max_depth=depth,
            max_features="sqrt" if task.classes and trees > 1 else 1.0,
            bootstrap=trees > 1,
            **extra,
        )
    model.fit(task.X, task.y)
    return Grown(model.predict, saved_bytes=lambda: len(pickle.dumps(model)))


def snapml(task: Task, depth: int | None, trees: int) -> Grown:
    import pysnapml

    return like_scikit_learn(pysnapml, task, depth, trees, n_jobs=THREADS)


def onedal(task: Task, depth: int | None, trees: int) -> Grown:
    from sklearnex import ensemble

    return like_scikit_learn(ensemble, task, depth, trees, n_jobs=THREADS)


def ibm_snapml(task: Task, depth: int | None, trees: int) -> Grown:
    import snapml

    return like_scikit_learn(snapml, task, depth, trees, n_jobs=THREADS, use_histograms=True)


def scikit_learn(task: Task, depth: int | None, trees: int) -> Grown:
    from sklearn import ensemble

    return like_scikit_learn(ensemble, task, depth, trees, n_jobs=THREADS)


def named_columns(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column for j, column in enumerate(np.asfortranarray(X).T)}


def yggdrasil(task: Task, depth: int | None, trees: int) -> Grown:
    import ydf

    model = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if task.classes else ydf.Task.REGRESSION,
        num_trees=trees,
        # Its root has depth 1.
        max_depth=depth + 1 if depth else -1,
        min_examples=1,
        num_candidate_attributes=int(task.X.shape[1] ** 0.5) if task.classes and trees > 1 else -1,
        bootstrap_training_dataset=trees > 1,
        winner_take_all=False,
        compute_oob_performances=False,
        discretize_numerical_columns=True,
        num_threads=THREADS,
    ).train(named_columns(task.X) | {"y": task.y}, verbose=0)

    def predict(columns: Any) -> np.ndarray:
        scores = np.asarray(model.predict(columns, num_threads=THREADS))
        if not task.classes:
            return scores
        likeliest = scores > 0.5 if scores.ndim == 1 else scores.argmax(1)
        return np.asarray(np.array(model.label_classes(), dtype=int).take(likeliest))

    return Grown(predict, named_columns)


GROWERS: dict[str, Callable[[Task, int | None, int], Grown]] = {
    "snapml": snapml,
    "oneDAL": onedal,
    "IBM snapml": ibm_snapml,
    "YDF": yggdrasil,
    "scikit-learn": scikit_learn,
}
