"""What the supervised estimators share: scikit-learn's manners around a native model."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from . import _core, _data, _parameters

Callback = Callable[[_core.Progress], bool | None]
Loaded = TypeVar("Loaded", bound="NativelyNamed")


class Estimator(BaseEstimator):
    _native: ClassVar[Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that C++ and the snapml program read too."""
        check_is_fitted(self)
        self._model.save(os.fspath(path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _threads(self) -> int:
        return max(int(self.n_jobs or 0), 0)

    def _labelled(
        self, X: Any, y: Any, weights: Any, offset: Any, **options: Any
    ) -> tuple[_core.Data, Any, Any, Any]:
        """The dataset, and X, y and the weights as arrays."""
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        data, X = _data.features(self, X, **options)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        y = column_or_1d(y, warn=True)
        weights = _data.numbers(weights, "sample_weight", X.shape[0])
        targets, names, weights = self._encode(y, weights)
        data.label(targets, names, weights, _data.numbers(offset, "offset", X.shape[0]))
        return data, X, y, weights

    def _train(
        self,
        values: dict[str, Any],
        data: _core.Data,
        callback: Callback | None,
        validation: _core.Data | None = None,
        earlier: Any = None,
    ) -> Any:
        """A native model. ``values`` are the C++ parameters, of which None means the default."""
        if isinstance(values.get("random_state"), np.random.RandomState):
            values["random_state"] = values["random_state"].randint(2**31)
        if isinstance(values.get("class_weight"), dict):
            values["class_weight"] = None
        settings = {
            name: _parameters.to_text(value) for name, value in values.items() if value is not None
        }

        def goes_on(progress: _core.Progress) -> bool:
            answer = callback(progress) if callback else None
            return answer is None or bool(answer)

        watcher = goes_on if callback else None
        return self._native.fit(settings, self._threads(), data, validation, earlier, watcher)

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        """The targets as numbers, the names that they stand for if any, and the rows' weights."""
        raise NotImplementedError

    def _adopt(self, model: Any, y: Any) -> None:
        self._model = model

    def _apply(self, method: str, X: Any, offset: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if self._model.has_categories and not _data.is_frame(X):
            raise ValueError("the model has columns of categories, so X must be a data frame")
        data, X = _data.features(self, X, reset=False)
        data.label(None, [], None, _data.numbers(offset, "offset", X.shape[0]))
        return np.asarray(getattr(self._model, method)(data, self._threads()))


class NativelyNamed(Estimator):
    """An estimator whose keywords are the C++ parameters."""

    def _values(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name != "n_jobs"}

    @classmethod
    def load(cls: type[Loaded], path: str | os.PathLike[str]) -> Loaded:
        """Read a model that was saved from Python, C++ or the snapml program."""
        model = cls._native.load(os.fspath(path))
        estimator: Loaded = cls(
            **{each.name: _parameters.from_text(each) for each in model.parameters}
        )
        estimator.n_features_in_ = model.columns
        if model.column_names:
            estimator.feature_names_in_ = np.array(model.column_names, dtype=object)
        estimator._adopt(model, None)
        return estimator


class MadeOfTrees(NativelyNamed):
    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the gain of the splits."""
        check_is_fitted(self)
        return np.array(self._model.feature_importances)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row and tree, the number of its leaf, as ``export_text`` shows it."""
        return self._apply("apply", X, None).astype(np.intp)

    def export_text(self, tree: int = 0) -> str:
        """One tree as an outline."""
        check_is_fitted(self)
        return str(self._model.export_text(tree))

    def export_graphviz(self, tree: int = 0) -> str:
        """One tree in the language of Graphviz."""
        check_is_fitted(self)
        return str(self._model.export_graphviz(tree))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """The mean, or the quantile, for each row."""
        return self._apply("predict", X, offset)[:, 0]

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        if getattr(self, "class_weight", None):
            raise ValueError("class_weight is set, but a regressor has no classes")
        return np.ascontiguousarray(y, dtype=np.float64), [], weights


class Classifier(ClassifierMixin, Estimator):
    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The likeliest class for each row."""
        labels = self._apply("predict", X, offset)[:, 0]
        known = self._model.classes
        places = labels > known[0] if len(known) == 2 else np.searchsorted(known, labels)
        return np.asarray(self.classes_.take(places))

    def _encode(self, y: Any, weights: Any) -> tuple[NDArray[Any], list[str], Any]:
        if y.dtype.kind not in "biu":
            check_classification_targets(y)
        if isinstance(self.class_weight, dict):
            labels, positions = np.unique(y, return_inverse=True)
            unknown = [key for key in self.class_weight if key not in set(labels)]
            if unknown and any(label not in self.class_weight for label in labels):
                raise ValueError(f"class_weight names {unknown[0]!r}, which is not a class")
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


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Raw scores: a column for each class or, for two classes, the score of the second."""
        scores = self._apply("predict_raw", X, offset)
        return scores[:, 0] if scores.shape[1] == 1 else scores


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """A column for each of ``classes_``."""
        return self._apply("predict_proba", X, offset)
