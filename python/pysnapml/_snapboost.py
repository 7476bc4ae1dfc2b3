import os
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from . import _core, _data, _parameters

_PARAMETERS = _core.snapboost_parameters()
_PARAMETER_DOCS = f"""

Parameters
----------
{_parameters.docstring(_PARAMETERS)}n_jobs : int, default=None
    Threads. None or -1 takes all that the process is allowed.
"""

Estimator = TypeVar("Estimator", bound="_SnapBoost")


class _SnapBoost(BaseEstimator):
    _native: ClassVar[Any]

    __init__ = _parameters.constructor(_PARAMETERS, n_jobs=None)

    def fit(
        self: Estimator,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        callback: Callable[[_core.Progress], bool | None] | None = None,
    ) -> Estimator:
        """Train on X and y, stopping early by X_val and y_val if they are given.

        Offsets are added to the raw scores. ``callback`` is given the progress after each round,
        and ends the fit by returning False.
        """
        if y is None:
            raise ValueError("SnapBoost requires y to be passed, but the target y is None")
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        data, X = _data.features(self, X, reset=True)
        y = self._label(data, X.shape[0], y, sample_weight, offset)
        validation = None
        if X_val is not None:
            validation, X_val = _data.features(self, X_val, reset=False, dtype=X.dtype)
            self._label(validation, X_val.shape[0], y_val, sample_weight_val, offset_val)

        def goes_on(progress: _core.Progress) -> bool:
            answer = callback(progress) if callback else None
            return answer is None or bool(answer)

        watcher = goes_on if callback else None
        model = self._native.fit(self._settings(), self._threads(), data, validation, watcher)
        self._adopt(model, y)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that C++ and the snapml program read too."""
        check_is_fitted(self)
        self._model.save(os.fspath(path))

    @classmethod
    def load(cls: type[Estimator], path: str | os.PathLike[str]) -> Estimator:
        """Read a model that was saved from Python, C++ or the snapml program."""
        model = cls._native.load(os.fspath(path))
        estimator: Estimator = cls(
            **{each.name: _parameters.from_text(each) for each in model.parameters}
        )
        estimator.n_features_in_ = model.columns
        if model.column_names:
            estimator.feature_names_in_ = np.array(model.column_names, dtype=object)
        estimator._adopt(model, None)
        return estimator

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the gain of all splits."""
        check_is_fitted(self)
        return np.array(self._model.feature_importances)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _threads(self) -> int:
        return max(int(self.n_jobs or 0), 0)

    def _settings(self) -> dict[str, str]:
        values = {parameter.name: getattr(self, parameter.name) for parameter in _PARAMETERS}
        if isinstance(self.random_state, np.random.RandomState):
            values["random_state"] = check_random_state(self.random_state).randint(2**31)
        if isinstance(self.class_weight, dict):
            values["class_weight"] = None
        return {
            name: _parameters.to_text(value) for name, value in values.items() if value is not None
        }

    def _label(self, data: _core.Data, rows: int, y: Any, weights: Any, offset: Any) -> Any:
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        y = column_or_1d(y, warn=True)
        weights = _data.numbers(weights, "sample_weight", rows)
        targets, names, weights = self._encode(y, weights)
        data.label(targets, names, weights, _data.numbers(offset, "offset", rows))
        return y

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        """The targets as numbers, the names that they stand for if any, and the rows' weights."""
        raise NotImplementedError

    def _adopt(self, model: Any, y: Any) -> None:
        self._model = model
        self.n_rounds_ = model.rounds
        history = [progress.validation for progress in model.history]
        self.validation_history_ = np.array([value for value in history if value is not None])

    def _apply(self, method: str, X: Any, offset: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if self._model.has_categories and not _data.is_frame(X):
            raise ValueError("the model has columns of categories, so X must be a data frame")
        data, X = _data.features(self, X, reset=False)
        data.label(None, [], None, _data.numbers(offset, "offset", X.shape[0]))
        return np.asarray(getattr(self._model, method)(data, self._threads()))


class SnapBoostRegressor(RegressorMixin, _SnapBoost):
    __doc__ = "Boosted trees of random depth, for regression." + _PARAMETER_DOCS
    _native = _core.Regressor

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """The mean, or the quantile, for each row."""
        return self._apply("predict", X, offset)[:, 0]

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        if self.class_weight:
            raise ValueError("class_weight is set, but a regressor has no classes")
        return np.ascontiguousarray(y, dtype=np.float64), [], weights


class SnapBoostClassifier(ClassifierMixin, _SnapBoost):
    __doc__ = "Boosted trees of random depth, for classification." + _PARAMETER_DOCS
    _native = _core.Classifier

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The likeliest class for each row."""
        labels = self._apply("predict", X, offset)[:, 0]
        return np.asarray(self.classes_[np.searchsorted(self._model.classes, labels)])

    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """A column for each of ``classes_``."""
        return self._apply("predict_proba", X, offset)

    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Raw scores: a column for each class or, for two classes, the log-odds of the second."""
        scores = self._apply("predict_raw", X, offset)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        if y.dtype.kind not in "biu":
            check_classification_targets(y)
        if isinstance(self.class_weight, dict):
            labels, positions = np.unique(y, return_inverse=True)
            factors = np.array([self.class_weight.get(label, 1.0) for label in labels], dtype=float)
            weights = factors[positions] * (1 if weights is None else weights)
        if y.dtype.kind in "iu" and max(-int(y.min()), int(y.max())) > 2**53:
            raise ValueError("labels beyond 2**53 cannot be told apart; pass them as strings")
        if y.dtype.kind in "biuf":
            return np.ascontiguousarray(y, dtype=np.float64), [], weights
        names, positions = _data.sorted_names(y)
        return positions, names, weights

    def _adopt(self, model: Any, y: Any) -> None:
        super()._adopt(model, y)
        classes = np.array(model.class_names or model.classes)
        if y is not None:
            classes = classes.astype(y.dtype)
        elif not model.class_names and np.all(classes % 1 == 0):
            classes = classes.astype(np.int64)
        self.classes_ = classes
