"""Linear models. All but SupportVectorMachine take scikit-learn's keywords and objectives.

In all of them ``tol`` bounds the objective's distance from its least value, as a share of itself,
and the intercept is not penalised.
"""

import warnings
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from . import _core, _parameters
from ._estimator import (
    Callback,
    Estimator,
    NativelyNamed,
    ProbabilisticClassifier,
    Regressor,
    ScoringClassifier,
)

_PARAMETERS = _core.linear_parameters()
_SOLVING = {
    "fit_intercept": True,
    "tol": 1e-4,
    "max_iter": 10_000,
    "warm_start": False,
    "random_state": None,
    "n_jobs": None,
}

Fitted = TypeVar("Fitted", bound="_Linear")


def _reciprocal(C: float) -> float:
    if not C > 0:
        raise ValueError(f"C is {C}; it must be above 0")
    return 1 / C


class _Linear(Estimator):
    def fit(
        self: Fitted,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        callback: Callback | None = None,
    ) -> Fitted:
        """Train on X and y, and warn if the solver ends short of ``tol``.

        Offsets are added to the raw scores. ``callback`` is given the progress after each
        iteration, and ends the fit by returning False.
        """
        earlier = getattr(self, "_model", None) if getattr(self, "warm_start", False) else None
        data, X, y, weights = self._labelled(X, y, sample_weight, offset, reset=earlier is None)
        shared = ("fit_intercept", "tol", "max_iter", "random_state", "class_weight")
        values = {name: getattr(self, name, None) for name in shared}
        values |= self._objective(X.shape[0] if weights is None else weights.sum())
        model = self._train(values, data, callback, earlier=earlier)
        self._adopt(model, y)
        if model.shortfall:
            warnings.warn(model.shortfall, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def coef_names_(self) -> list[str]:
        """What each coefficient is for: a column, or column=category."""
        check_is_fitted(self)
        return list(self._model.feature_names())

    def _objective(self, total_weight: float) -> dict[str, Any]:
        """The C++ parameters that give this class's objective."""
        raise NotImplementedError

    def _adopt(self, model: Any, y: Any) -> None:
        super()._adopt(model, y)
        is_classifier = bool(model.classes)
        self.coef_ = model.coef() if is_classifier else model.coef()[0]
        self.intercept_ = np.array(model.intercept) if is_classifier else model.intercept[0]
        self.n_iter_ = max(model.iterations, 1)
        self.objective_ = model.objective
        self.gap_ = model.gap


class LogisticRegression(ProbabilisticClassifier, ScoringClassifier, _Linear):
    """Minimises C sum(log loss) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2."""

    _native = _core.LogisticRegression
    __init__ = _parameters.constructor([], C=1.0, l1_ratio=0.0, class_weight=None, **_SOLVING)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        strength = _reciprocal(self.C)
        return {"regularizer": strength, "penalty": "elasticnet", "l1_ratio": self.l1_ratio}


class LinearSVC(ScoringClassifier, _Linear):
    """Minimises C sum(hinge or squared hinge) + |w|^2 / 2, or + |w|_1, for each class in turn."""

    _native = _core.SupportVectorMachine
    __init__ = _parameters.constructor(
        [], penalty="l2", loss="squared_hinge", C=1.0, class_weight=None, **_SOLVING
    )

    def _objective(self, total_weight: float) -> dict[str, Any]:
        return {"regularizer": _reciprocal(self.C), "penalty": self.penalty, "loss": self.loss}


class SupportVectorMachine(ScoringClassifier, _Linear, NativelyNamed):
    __doc__ = "A linear or random-feature SVM." + _parameters.docstring(_PARAMETERS)
    _native = _core.SupportVectorMachine
    __init__ = _parameters.constructor(_PARAMETERS, n_jobs=None)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        return self._values()


class LinearRegression(Regressor, _Linear):
    """Minimises the sum of squared errors. Of equally good models it gives the shortest."""

    _native = _core.LinearRegression
    __init__ = _parameters.constructor([], fit_intercept=True, tol=1e-6, n_jobs=None)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        return {"penalty": "none"}


class Ridge(Regressor, _Linear):
    """Minimises sum(squared error) + alpha |w|^2."""

    _native = _core.LinearRegression
    __init__ = _parameters.constructor([], alpha=1.0, **_SOLVING)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        return {"regularizer": self.alpha}


class ElasticNet(Regressor, _Linear):
    """Minimises mean(squared error) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)."""

    _native = _core.LinearRegression
    __init__ = _parameters.constructor([], alpha=1.0, l1_ratio=0.5, **_SOLVING)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        strength = self.alpha * total_weight
        return {"regularizer": strength, "penalty": "elasticnet", "l1_ratio": self.l1_ratio}


class Lasso(Regressor, _Linear):
    """Minimises mean(squared error) / 2 + alpha |w|_1."""

    _native = _core.LinearRegression
    __init__ = _parameters.constructor([], alpha=1.0, **_SOLVING)

    def _objective(self, total_weight: float) -> dict[str, Any]:
        return {"regularizer": self.alpha * total_weight, "penalty": "l1"}
