"""Every estimator's fit and prediction from Python, on kinds of input that no other race has."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from .boosters import THREADS
from .races import log
from .report import table
from .sweep_entries import ENTRIES, application, contestants, loss_of

HELD_OUT = 5000
# A peer with this many times our loss has not done the same work.
WORST_LOSS = 1.25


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
    "10M rows": Shape(rows=10_000_000, columns=10),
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


class Rows(NamedTuple):
    X: Any
    numbers: np.ndarray
    labels: np.ndarray

    def __call__(self, some: slice) -> "Rows":
        return Rows(self.X[some], self.numbers[some], self.labels[some])

    def target_of(self, model: Any) -> np.ndarray:
        return self.labels if is_classifier(model) else self.numbers


class Outcome(NamedTuple):
    # To fit and, if it can, to predict.
    seconds: list[float]
    loss: float


def applies(name: str, kind: str) -> bool:
    has_trees = name.endswith(("Classifier", "Regressor"))
    return {
        "half missing": has_trees,
        "100 classes": name.endswith(("Classifier", "SVC")) or name == "LogisticRegression",
        "weighted": name not in ("PCA", "TruncatedSVD", "NearestNeighbors"),
        # Their peers take too long.
        "10M rows": name not in ("DBSCAN", "RandomForestRegressor"),
    }.get(kind, True)


def rows_of(shape: Shape) -> tuple[Rows, Rows]:
    """Correlated columns about several centres, with a noisy target and classes cut from it.

    The second rows are held out.
    """
    rng = np.random.default_rng(7)
    count = shape.rows + HELD_OUT
    centres = rng.standard_normal((12, shape.columns), dtype=np.float32)
    X = rng.standard_normal((count, shape.columns), dtype=np.float32)
    X += centres[rng.integers(12, size=count)] + 0.5 * np.roll(X, 1, axis=1)
    y = X[:, :10] @ rng.standard_normal(min(shape.columns, 10)) + np.sin(X[:, 0]) * X[:, 1]
    y += rng.standard_normal(count)
    cuts = np.quantile(y, np.arange(1, shape.classes) / shape.classes)
    every = Rows(X, y, np.searchsorted(cuts, y))
    training, held_out = every(slice(shape.rows)), every(slice(shape.rows, None))
    return training._replace(X=shape.convert(training.X)), held_out._replace(
        X=shape.convert(held_out.X)
    )


def seconds(work: Callable[[], Any]) -> float:
    """After the last contestant's threads have gone to sleep. Short work is repeated."""
    time.sleep(0.1)
    runs: list[float] = []
    while sum(runs) < 0.2 and len(runs) < 25:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return median(runs)


def try_out(model: Any, rows: Rows, held_out: Rows, is_weighted: bool) -> Outcome:
    """A search's fit includes its queries."""
    weights = {"sample_weight": 0.5 + np.arange(len(rows.labels)) % 7 / 4} if is_weighted else {}
    fit = partial(model.fit, rows.X, rows.target_of(model), **weights)
    if hasattr(model, "kneighbors"):
        times = [seconds(lambda: fit().kneighbors(held_out.X[:1000]))]
    else:
        times = [seconds(fit)]
        if apply := application(model):
            times.append(seconds(partial(apply, rows.X)))
    return Outcome(times, loss_of(model, held_out.X, held_out.target_of(model)))


def race(name: str, shape: Shape, rows: Rows, held_out: Rows) -> dict[str, Outcome]:
    """Ours comes first. Peers that refuse the rows are left out."""
    outcomes = {}
    for who, model in contestants(name, shape.threads, rows.X):
        try:
            outcomes[who] = try_out(model, rows, held_out, shape.is_weighted)
        except (ValueError, TypeError, AttributeError):
            if who == "snapml":
                raise
    log(
        name,
        {
            who: (np.round(own.seconds, 5).tolist(), round(own.loss, 4))
            for who, own in outcomes.items()
        },
    )
    return outcomes


def lead_text(lead: float) -> str:
    return f"**{lead:.2f}**" if lead < 1 else f"{lead:.1f}"


class Cell(NamedTuple):
    leads: list[float]
    # Ours, over that of the peer that fits the fastest.
    loss_ratio: float

    @staticmethod
    def of(outcomes: dict[str, Outcome]) -> "Cell":
        ours, *peers = outcomes.values()
        peers = [peer for peer in peers if peer.loss <= WORST_LOSS * ours.loss] or peers
        leads = np.min([peer.seconds for peer in peers], axis=0) / ours.seconds
        return Cell(list(leads), ours.loss / min(peers).loss)

    def __str__(self) -> str:
        text = ", ".join(map(lead_text, self.leads))
        return text + (f" ({self.loss_ratio - 1:+.0%})" if self.loss_ratio > 1.03 else "")


def run() -> str:
    results: dict[str, dict[str, Cell]] = {name: {} for name in ENTRIES}
    for kind, shape in SHAPES.items():
        log(kind)
        data = rows_of(shape)
        with threadpool_limits(shape.threads), warnings.catch_warnings(action="ignore"):
            for name in filter(partial(applies, kind=kind), ENTRIES):
                results[name][kind] = Cell.of(race(name, shape, *data))

    rows = [[name, *(str(own.get(kind, "")) for kind in SHAPES)] for name, own in results.items()]
    cells = [cell for own in results.values() for cell in own.values()]
    leads = [lead for cell in cells for lead in cell.leads]
    summary = (
        f"The geometric mean is **{geometric_mean(leads):.1f}x**, and "
        f"{sum(lead < 1 for lead in leads)} of {len(leads)} leads are under 1. Our loss is "
        f"{geometric_mean(cell.loss_ratio for cell in cells):.3f} of the peer's."
    )
    return f"{table(['Lead in fit, prediction', *SHAPES], rows)}\n\n{summary}"
