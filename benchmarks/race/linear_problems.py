"""The problems that linear models are raced on, with their objectives worked out in NumPy."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import logsumexp
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_limits

from . import datasets

Data = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Problem:
    X: Any
    y: np.ndarray  # Class numbers, or -1 and 1 under the squared loss.
    loss: str  # logistic, hinge, squared_hinge or squared
    penalty: str  # l2 or l1
    strength: float
    intercept: bool = True

    def objective(self, coef: Any, intercept: Any) -> float:
        coef = np.asarray(coef, np.float64).reshape(-1, self.X.shape[1])
        blocks = range(0, len(self.y), 20_000)
        # BLAS threads go on spinning after a product, and would slow the next timed fit.
        with threadpool_limits(1, "blas"):
            scores = np.vstack([self.X[first : first + blocks.step] @ coef.T for first in blocks])
        scores += np.ravel(intercept)
        size = np.abs(coef).sum() if self.penalty == "l1" else (coef**2).sum() / 2
        return float(self.losses(scores).sum() + self.strength * size)

    def losses(self, scores: np.ndarray) -> Any:
        if scores.shape[1] > 1:
            return logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        if self.loss == "squared":
            return (scores[:, 0] - self.y) ** 2 / 2
        margins = scores[:, 0] * (2 * self.y - 1)
        if self.loss == "logistic":
            return np.logaddexp(0, -margins)
        return np.maximum(0, 1 - margins) ** (2 if self.loss == "squared_hinge" else 1)


def compact(X: Any) -> Any:
    X = csr_matrix(X, dtype=np.float32)
    X.sum_duplicates()
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def svmlight(name: str) -> Data:
    X, y = load_svmlight_file(io.BytesIO(datasets.published(name)))
    return X, np.unique(y, return_inverse=True)[1]


def fashion(classes: int) -> Data:
    task = datasets.fashion_mnist(classes)
    return task.X / np.float32(255), task.y


def covertype() -> Data:
    cells = datasets.table("covertype.csv", header=None).to_numpy(np.float64)
    labels = np.unique(cells[:, -1], return_inverse=True)[1]
    return np.ascontiguousarray(scale(cells[:, :-1]), np.float32), labels


def news20() -> Data:
    X, y = svmlight("news20-counts.svm")
    return compact(TfidfTransformer().fit_transform(X)), (y < 10).astype(np.int64)


def a9a() -> Data:
    X, y = svmlight("a9a-train.svm")
    return compact(X), y


def long_tail(rows: int = 300_000, columns: int = 200_000, words: int = 60) -> Data:
    """Rows of unit length whose columns follow Zipf's law, labelled by a noisy sparse model."""
    rng = np.random.default_rng(1)
    ranks = (10 * (1 + columns / 10) ** rng.random(rows * words) - 10).astype(np.int32)
    entries = np.log(ranks + 3.0) * (0.5 + rng.random(len(ranks)))
    starts = np.arange(0, len(ranks) + 1, words)
    X = csr_matrix((entries, rng.permutation(columns)[ranks], starts), (rows, columns))
    X = compact(normalize(compact(X)))
    signal = X @ (rng.standard_normal(columns) * (rng.random(columns) < 0.1))
    return X, (3 * signal / signal.std() + rng.logistic(size=rows) > 0).astype(np.int64)


DATA: dict[str, Callable[[], Data]] = {
    "1M x 28": partial(datasets.generated, 1_000_000),
    "Fashion-MNIST": partial(fashion, 2),
    "Fashion-MNIST, 10 classes": partial(fashion, 10),
    "covertype": covertype,
    "news20": news20,
    "a9a": a9a,
    "300k x 200k": long_tail,
}

MODELS = {
    "logistic": ("logistic", "l2"),
    "squared hinge": ("squared_hinge", "l2"),
    "ridge": ("squared", "l2"),
    "lasso": ("squared", "l1"),
    "hinge": ("hinge", "l2"),
    "L1 logistic": ("logistic", "l1"),
}


@lru_cache(maxsize=1)
def data(name: str) -> Data:
    return DATA[name]()


def problem(data_name: str, model: str) -> Problem:
    X, y = data(data_name)
    loss, penalty = MODELS[model]
    if loss != "squared":
        return Problem(X, y, loss, penalty, 1.0)
    y = (2 * y - 1).astype(np.float32)
    # The lasso takes a hundredth of the penalty at which every coefficient is zero.
    strength = float(np.abs(X.T @ (y - y.mean())).max()) / 100 if penalty == "l1" else 1.0
    return Problem(X, y, loss, penalty, strength)


RACED = {
    "1M x 28": list(MODELS)[:4],
    "Fashion-MNIST": list(MODELS)[:4],
    "Fashion-MNIST, 10 classes": ["logistic"],
    "covertype": ["logistic"],
    "news20": list(MODELS),
    "a9a": list(MODELS),
    "300k x 200k": list(MODELS),
}

PROBLEMS = {
    f"{name}: {model}": partial(problem, name, model)
    for name, models in RACED.items()
    for model in models
}
