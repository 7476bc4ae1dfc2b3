from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from . import _core
from ._estimator import NativelyNamed, Run, natively_named
from ._progress import Callback
from ._supervised import MadeOfTrees, ProbabilisticClassifier, Regressor, ScoringClassifier


class _SnapBoost(MadeOfTrees, NativelyNamed):
    n_rounds_: int
    validation_history_: NDArray[np.float64]

    def fit(
        self,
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
        communicator: Any = None,
    ) -> Self:
        """Train on X and y, stopping early by X_val and y_val if they are given.

        Offsets are added to the raw scores. ``callback`` is given the progress after each round,
        and ends the fit by returning False. With a ``communicator``, each rank passes its own rows.
        """

        def learn(run: Run) -> None:
            if (X_val is None) != (y_val is None):
                raise ValueError("X_val and y_val must be given together")
            if X_val is None and not (sample_weight_val is offset_val is None):
                raise ValueError("sample_weight_val and offset_val need X_val")
            features = self._features(run, X)
            rows = self._labelled(run, features, y, sample_weight, offset)
            validation = None
            if X_val is not None:
                known = [column for column, names in enumerate(features.categories) if names]
                held = self._features(
                    run, X_val, reset=False, dtypes=(rows.X.dtype,), categorical=known
                )
                held = held._replace(names=features.names)
                validation = self._labelled(run, held, y_val, sample_weight_val, offset_val).data
            values = self._values() | {"class_weight": self._class_weight()}
            self._finish(run, self._train(run, values, rows.data, validation), rows)

        return self._fit_natively(learn, callback, communicator)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row and tree, the number of its leaf, as ``export_text`` shows it."""
        return np.asarray(self._apply(self._native_model().leaves, X, None), dtype=np.intp)

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_rounds_ = model.rounds
        history = [progress.validation for progress in model.history()]
        self.validation_history_ = np.array([value for value in history if value is not None])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@natively_named
class SnapBoostRegressor(_SnapBoost, Regressor, BaseEstimator):
    """Boosted trees of random depth, for regression."""

    _native = _core.SnapBoostRegressor


@natively_named
class SnapBoostClassifier(_SnapBoost, ProbabilisticClassifier, ScoringClassifier, BaseEstimator):
    """Boosted trees of random depth, for classes."""

    _native = _core.SnapBoostClassifier
