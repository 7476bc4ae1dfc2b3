"""Targets and predictions of classifiers and regressors.

Where the native model is not the one to ask, ``super()`` leads to scikit-learn's class.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from . import _core, _data
from ._estimator import Path, Run, Saved
from ._fallback import Doubtful, Unsupported


class Labelled(NamedTuple):
    data: _core.Data
    X: Any
    y: NDArray[Any]
    # With those of a dict of classes.
    weights: NDArray[np.float64] | None
    has_categories: bool


class Supervised(Saved):
    _has_categories = True
    _is_classifier = False
    # Whether scikit-learn's class takes a column of targets without a warning.
    _takes_column = False

    def _labelled(
        self, run: Run, features: _data.Features, y: Any, sample_weight: Any, offset: Any = None
    ) -> Labelled:
        X = features.matrix
        y = self._checked_targets(y, run)
        if len(y) != X.shape[0]:
            check_consistent_length(X, y)
        targets, names = self._encode(y)
        weights = self._weigh(run, y, _data.weights(sample_weight, X))
        data = features.dataset()
        data.label(targets, names, weights, _data.offsets(offset, len(y)))
        return Labelled(data, X, y, weights, bool(features.categories))

    def _checked_targets(self, y: Any, run: Run) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        if type(y) is not np.ndarray and issparse(y):
            raise Doubtful("y is sparse")
        plain = np.asarray(y)
        if plain.ndim == 1 and plain.dtype.kind in "biufU":
            return plain
        least = 1 if run.ranks is None else 0
        y = check_array(y, ensure_2d=False, dtype=None, ensure_min_samples=least, input_name="y")
        if y.ndim == 2 and y.shape[1] > 1:
            several = Unsupported if self.__sklearn_tags__().target_tags.multi_output else Doubtful
            raise several(f"y has {y.shape[1]} columns, and only one target is supported natively")
        return np.asarray(column_or_1d(y, warn=not self._takes_column))

    def _encode(self, y: NDArray[Any]) -> tuple[NDArray[np.float64], list[str]]:
        """The targets as numbers, and the names that those stand for, if any."""
        return _data.doubles(y), []

    def _weigh(self, run: Run, y: Any, weights: Any) -> Any:
        return weights

    def _class_weight(self) -> Any:
        """As the core takes it. A dict has gone into the rows' weights."""
        value = getattr(self, "class_weight", None)
        return None if isinstance(value, dict) and self._is_classifier else value

    def _finish(self, run: Run, model: Any, rows: Labelled) -> None:
        self._adopt(model)

    def _in_sklearn(self, offset: Any) -> Any:
        if offset is not None:
            raise ValueError("the model is scikit-learn's, which takes no offset")
        return super()


class Regressor(Supervised, RegressorMixin):
    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The prediction for each row. Offsets are added to the raw scores."""
        if self._is_native() and not self._overridden:
            return self._apply(self._model.numbers, X, offset, self._keeps_floats)
        return self._in_sklearn(offset).predict(X)


class Classifier(Supervised, ClassifierMixin):
    _is_classifier = True

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The likeliest class for each row. Offsets are added to the raw scores."""
        if self._is_native() and not self._overridden:
            return self._apply(self._model.labels, X, offset, self.classes_)
        return self._in_sklearn(offset).predict(X)

    def _encode(self, y: NDArray[Any]) -> tuple[NDArray[np.float64], list[str]]:
        if y.dtype.kind in "biuf":
            # Measurements show at once, and are not worth a fit. `_finish` sees to the rest.
            if y.dtype.kind == "f" and any(label % 1 > 0 for label in y[:8].tolist()):
                check_classification_targets(y)
            return super()._encode(y)
        if y.dtype.kind != "U" and not all(isinstance(label, str) for label in y.tolist()):
            check_classification_targets(y)
            raise Doubtful(f"labels of dtype {y.dtype} must be numbers or text")
        names, positions = _data.sorted_names(y)
        return positions, names

    def _weigh(self, run: Run, y: Any, weights: Any) -> Any:
        if not isinstance(self.class_weight, dict):
            return weights
        factors, is_named = np.ones(len(y)), np.zeros(len(y), dtype=bool)
        unknown = []
        for label, factor in self.class_weight.items():
            rows = y == label
            factors[rows] = factor
            is_named |= rows
            if not rows.any():
                unknown.append(label)
        # A fold or a rank may lack a class.
        if unknown and run.ranks is None and not is_named.all():
            raise Doubtful(f"class_weight names {unknown[0]!r}, which is not a class")
        return factors if weights is None else factors * weights

    def save(self, path: Path) -> None:
        """Write a model file, which C++ and the snapml program read too."""
        model = self._native_model()
        if np.asarray(self.classes_).tolist() != (model.class_names or model.classes):
            raise ValueError("classes_ has been changed, and a model file would not show that")
        super().save(path)

    def _adopt(self, model: Any) -> None:
        classes = np.array(model.class_names or model.classes)
        is_whole = all(label.is_integer() and abs(label) < 2**53 for label in model.classes)
        self.classes_ = classes.astype(np.int64) if is_whole and not model.class_names else classes
        super()._adopt(model)

    def _finish(self, run: Run, model: Any, rows: Labelled) -> None:
        self._adopt(model)
        y, classes = rows.y, self.classes_
        if classes.dtype.kind == "f" or 2 * len(classes) > len(y) > 20:
            check_classification_targets(y)
        if classes.dtype.kind == "f" and y.dtype.kind != "f":
            raise Unsupported("labels beyond 2**53 cannot be told apart; pass them as strings")
        if y.dtype.kind != "U" and (len(y) > 0 or y.dtype.kind in "biu"):
            self.classes_ = classes.astype(y.dtype)
        # Native models drop such a class, and scikit-learn's keep it.
        may_lack_class = rows.weights is not None and run.ranks is None and not rows.weights.all()
        if may_lack_class and hasattr(self, "_theirs") and len(np.unique(y)) > len(classes):
            raise Doubtful("all the rows of a class have weight 0")


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """Raw scores: a column for each class or, for two classes, the score of the second."""
        if self._is_native():
            return self._apply(self._model.numbers, X, offset, self._keeps_floats)
        return self._in_sklearn(offset).decision_function(X)


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """A column for each of ``classes_``."""
        if self._is_native() and "decision_function" not in self._overridden:
            return self._apply(self._model.probabilities, X, offset, self._keeps_floats)
        return self._in_sklearn(offset).predict_proba(X)


class MadeOfTrees(Supervised):
    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the gain of the splits."""
        if self._is_native():
            return self._model.feature_importances()
        return self._in_sklearn(None).feature_importances_

    def export_text(self, tree: int = 0) -> str:
        """One tree as an outline, with the numbers that ``apply`` gives."""
        return self._export(tree, as_graph=False)

    def export_graphviz(self, tree: int = 0) -> str:
        """One tree in the language of Graphviz."""
        return self._export(tree, as_graph=True)

    def _export(self, tree: int, *, as_graph: bool) -> str:
        return str(self._native_model().export(tree, as_graph))
