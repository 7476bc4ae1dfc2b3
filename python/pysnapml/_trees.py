from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from . import _core, _parameters
from ._estimator import Callback, MadeOfTrees, ProbabilisticClassifier, Regressor

_TREE = _core.tree_parameters()
_FOREST = _core.forest_parameters()

Fitted = TypeVar("Fitted", bound="_Cart")


def _describe(summary: str, parameters: list[_core.Parameter], **defaults: Any) -> tuple[str, Any]:
    """The docstring and the constructor, with the defaults that scikit-learn spells out."""
    text = summary + _parameters.docstring(parameters, **defaults)
    return text, _parameters.constructor(parameters, n_jobs=None, **defaults)


class _Cart(MadeOfTrees):
    def fit(
        self: Fitted, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Fitted:
        """Train on X and y.

        ``callback`` is given the progress after each tree, and ends the fit by returning False.
        """
        data, X, y, _ = self._labelled(X, y, sample_weight, None, reset=True)
        values = self._values()
        if values["max_features"] is None:
            values["max_features"] = 1.0
        self._adopt(self._train(values, data, callback), y)
        return self


class _Tree(_Cart):
    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row, the number of its leaf, as ``export_text`` shows it."""
        return super().apply(X)[:, 0]

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self._model.depth)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int(self._model.nodes // 2 + 1)


class _Forest(_Cart):
    def _adopt(self, model: Any, y: Any) -> None:
        super()._adopt(model, y)
        # A file says "auto", which is not what None means here.
        saved = {each.name: each.value for each in model.parameters}
        if y is None and saved["max_features"] == "auto":
            self.set_params(max_features=type(self)().get_params()["max_features"])
        self.__dict__.pop("oob_score_", None)
        if self.oob_score:
            self.oob_score_ = model.oob_score


class DecisionTreeRegressor(Regressor, _Tree):
    __doc__, __init__ = _describe(
        "A regression tree.", _TREE, criterion="squared_error", max_features=None
    )
    _native = _core.DecisionTreeRegressor


class DecisionTreeClassifier(ProbabilisticClassifier, _Tree):
    __doc__, __init__ = _describe(
        "A classification tree.", _TREE, criterion="gini", max_features=None
    )
    _native = _core.DecisionTreeClassifier


class RandomForestRegressor(Regressor, _Forest):
    __doc__, __init__ = _describe(
        "A random forest for regression.", _FOREST, criterion="squared_error", max_features=1.0
    )
    _native = _core.RandomForestRegressor


class RandomForestClassifier(ProbabilisticClassifier, _Forest):
    __doc__, __init__ = _describe(
        "A random forest for classes.", _FOREST, criterion="gini", max_features="sqrt"
    )
    _native = _core.RandomForestClassifier
