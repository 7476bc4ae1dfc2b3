"""Metrics with scikit-learn's meaning. With a ``communicator`` they cover the rows of all ranks.

scikit-learn's other keywords, and several targets at once, fall back to it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from . import _core, _data, _ranks
from ._fallback import NOT_NATIVE, Doubtful, fall_back, refuse_others

# From the two arrays, the core's targets, predictions and classes.
Preparation = Callable[[NDArray[Any], NDArray[Any]], tuple[Any, Any, list[float]]]


def _numbers(values: NDArray[Any], most_axes: int = 1) -> NDArray[np.float64]:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype.kind not in "biuf" or not 1 <= values.ndim <= most_axes:
        raise Doubtful(f"{values.dtype} values of shape {values.shape} are not supported natively")
    return _data.doubles(values)


def _measure(
    name: str,
    prepare: Preparation,
    arrays: tuple[Any, Any],
    sample_weight: Any,
    communicator: Any,
    others: dict[str, Any],
    **handled: Any,
) -> Any:
    theirs = getattr(metrics, name)
    try:
        with _ranks.joined(communicator) as ranks:
            refuse_others(theirs, others)
            targets, predicted, classes = prepare(*map(np.asarray, arrays))
            weights = None if sample_weight is None else _numbers(np.asarray(sample_weight))
            native = getattr(_core, name)
            value = native(_numbers(targets), _numbers(predicted, 2), weights, classes, ranks)
        if math.isnan(value) and communicator is None:
            raise Doubtful(f"{name} is not defined for these targets")
        return value
    except NOT_NATIVE as error:
        if communicator is not None:
            raise
        why = error
    return fall_back(why, lambda: theirs(*arrays, sample_weight=sample_weight, **others, **handled))


def _as_given(targets: NDArray[Any], predicted: NDArray[Any]) -> tuple[Any, Any, list[float]]:
    return targets, predicted, []


def _check_labels(labels: NDArray[Any]) -> None:
    if labels.dtype.kind == "f" and not (labels == np.floor(labels)).all():
        raise Doubtful("the labels are not whole numbers")


def _by_class(labels: Any, communicator: Any) -> Preparation:
    def prepare(y: NDArray[Any], predicted: NDArray[Any]) -> tuple[Any, Any, list[float]]:
        _check_labels(y)
        if labels is None and y.dtype.kind in "biuf":
            return y, predicted, []
        if labels is None and communicator is not None:
            raise ValueError("over ranks, text labels need the list of all of them")
        classes = np.unique(y if labels is None else labels)
        if not np.isin(y, classes).all():
            raise Doubtful("y_true has a label that labels does not list")
        return np.searchsorted(classes, y), predicted, list(map(float, range(len(classes))))

    return prepare


def accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, communicator: Any = None, **others: Any
) -> float:
    """The share of the rows whose predicted label is the true one."""

    def prepare(y: NDArray[Any], predicted: NDArray[Any]) -> tuple[Any, Any, list[float]]:
        _check_labels(y)
        _check_labels(predicted)
        y, predicted = (each[:, 0] if each.shape[1:] == (1,) else each for each in (y, predicted))
        if y.shape != predicted.shape or (y.dtype.kind in "OU") != (predicted.dtype.kind in "OU"):
            raise Doubtful("y_true and y_pred differ in their shapes or kinds")
        return np.ones(y.shape), y == predicted, []

    return _measure(
        "accuracy_score", prepare, (y_true, y_pred), sample_weight, communicator, others
    )


def log_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    communicator: Any = None,
    **others: Any,
) -> float:
    """The mean negative log of the true label's probability. One alone is the greater label's."""

    def prepare(y: NDArray[Any], shares: NDArray[Any]) -> tuple[Any, Any, list[float]]:
        # As in scikit-learn, none counts as nearer to 0 or 1 than its own precision.
        if (
            shares.dtype.kind == "f"
            and shares.dtype.itemsize < 8
            and ((shares >= 0) & (shares <= 1)).all()
        ):
            shares = shares.clip(least := np.finfo(shares.dtype).eps, 1 - least)
        return _by_class(labels, communicator)(y, shares)

    return _measure(
        "log_loss", prepare, (y_true, y_proba), sample_weight, communicator, others, labels=labels
    )


def hinge_loss(
    y_true: Any,
    pred_decision: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    communicator: Any = None,
) -> float:
    """The mean shortfall from a margin of 1, over the best other class if there are several."""
    prepare, arrays = _by_class(labels, communicator), (y_true, pred_decision)
    return _measure("hinge_loss", prepare, arrays, sample_weight, communicator, {}, labels=labels)


def roc_auc_score(
    y_true: Any, y_score: Any, *, sample_weight: Any = None, communicator: Any = None, **others: Any
) -> float:
    """For two classes, the chance that a row of the greater label outscores one of the other."""
    prepare, arrays = _by_class(None, communicator), (y_true, y_score)
    return _measure("roc_auc_score", prepare, arrays, sample_weight, communicator, others)


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, communicator: Any = None, **others: Any
) -> Any:
    """The mean of the squared errors."""
    arrays = (y_true, y_pred)
    return _measure("mean_squared_error", _as_given, arrays, sample_weight, communicator, others)


def r2_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, communicator: Any = None, **others: Any
) -> Any:
    """1 less the squared error's share of the targets' variance."""
    return _measure("r2_score", _as_given, (y_true, y_pred), sample_weight, communicator, others)
