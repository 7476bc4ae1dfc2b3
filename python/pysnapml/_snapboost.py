from typing import Any, TypeVar

import numpy as np

from . import _core, _parameters
from ._estimator import Callback, MadeOfTrees, ProbabilisticClassifier, Regressor, ScoringClassifier

_PARAMETERS = _core.snapboost_parameters()

Fitted = TypeVar("Fitted", bound="_SnapBoost")


class _SnapBoost(MadeOfTrees):
    __init__ = _parameters.constructor(_PARAMETERS, n_jobs=None)

    def fit(
        self: Fitted,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        callback: Callback | None = None,
    ) -> Fitted:
        """Train on X and y, stopping early by X_val and y_val if they are given.

        Offsets are added to the raw scores. ``callback`` is given the progress after each round,
        and ends the fit by returning False.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        data, X, y, _ = self._labelled(X, y, sample_weight, offset, reset=True)
        validation = None
        if X_val is not None:
            validation, *_ = self._labelled(
                X_val, y_val, sample_weight_val, offset_val, reset=False, dtype=X.dtype
            )
        self._adopt(self._train(self._values(), data, callback, validation), y)
        return self

    def _adopt(self, model: Any, y: Any) -> None:
        super()._adopt(model, y)
        self.n_rounds_ = model.rounds
        history = [progress.validation for progress in model.history]
        self.validation_history_ = np.array([value for value in history if value is not None])


class SnapBoostRegressor(Regressor, _SnapBoost):
    __doc__ = "Boosted trees of random depth, for regression." + _parameters.docstring(_PARAMETERS)
    _native = _core.SnapBoostRegressor


class SnapBoostClassifier(ProbabilisticClassifier, ScoringClassifier, _SnapBoost):
    __doc__ = "Boosted trees of random depth, for classes." + _parameters.docstring(_PARAMETERS)
    _native = _core.SnapBoostClassifier
