import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import tree
from sklearn.tree._tree import NODE_DTYPE, Tree
from sklearn.utils.class_weight import compute_sample_weight

from . import _core
from ._cart import SHARED, Cart
from ._drop_in import drop_in
from ._estimator import Run
from ._supervised import ProbabilisticClassifier, Regressor


class _Tree(Cart):
    _handled = f"{SHARED} class_weight random_state"
    _watched = ("tree_",)
    _takes_column = True

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        communicator: Any = None,
    ) -> Self:
        """Train on X and y, which are always checked.

        With a ``communicator``, each rank passes its own rows.
        """

        def learn(run: Run) -> None:
            rows = self._training_rows(run, X, y, sample_weight)
            values: dict[str, Any] = {"random_state": self._seed(run)}
            # Unlike scikit-learn's other estimators, its trees balance rows and not weights.
            if self._class_weight() == "balanced" and rows.weights is not None:
                if run.ranks is not None:
                    raise ValueError("over ranks, a tree takes sample_weight or balanced classes")
                weights = rows.weights * compute_sample_weight("balanced", rows.y)
                rows.data.label(*self._encode(rows.y), weights)
                values["class_weight"] = None
            self._grow(run, rows, values)

        return self._fit_or_fall_back(learn, (X, y, sample_weight), None, communicator)

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """For each row, the number of its leaf in ``tree_``."""
        if self._is_native():
            return self._numbered_leaves(X)[:, 0]
        return self._in_sklearn(None).apply(X, check_input)

    def get_depth(self) -> int:
        """The most splits on the way to a leaf."""
        return int(self._model.depth if self._is_native() else super().get_depth())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        if self._is_native():
            return int(self._model.tree_starts()[1]) // 2 + 1
        return int(super().get_n_leaves())

    @cached_property
    def tree_(self) -> Any:
        """scikit-learn's form of the tree, which is made at its first use."""
        model = self._model
        if model is None:
            raise AttributeError("the tree is not fitted")
        if model.splits_on_categories:
            raise AttributeError(
                "tree_ cannot hold splits on categories; use export_text, or partial_dependence's "
                "method='brute'"
            )
        packed, values = model.table(*self._leaves)
        nodes = np.frombuffer(packed, NODE_DTYPE).copy()
        if not model.classes and len(self._leaves.deviations) == 0:
            nodes["impurity"] = np.nan
        made = Tree(model.columns, np.array(values.shape[1:], dtype=np.intp), 1)
        state = {"max_depth": model.depth, "node_count": len(nodes), "nodes": nodes}
        made.__setstate__(state | {"values": values[:, None, :]})
        self.__dict__["tree_"] = made
        self._start_watch()
        return made

    def _start_watch(self) -> None:
        super()._start_watch()
        if "tree_" in self.__dict__:
            state = self.tree_.__getstate__()
            self._watch.add_array(state["nodes"])
            self._watch.add_array(state["values"])

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        wanted, columns = self.max_features or 1.0, model.columns
        if isinstance(wanted, str):
            wanted = int(getattr(math, wanted)(columns))
        elif not isinstance(wanted, int | np.integer):
            wanted = int(wanted * columns)
        self.max_features_ = max(wanted, 1)


@drop_in
class DecisionTreeRegressor(_Tree, Regressor, tree.DecisionTreeRegressor):
    """A regression tree. It takes missing values and categories."""

    _native = _core.DecisionTreeRegressor

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:  # type: ignore[override]
        """The mean of each row's leaf."""
        return super().predict(X)


@drop_in
class DecisionTreeClassifier(_Tree, ProbabilisticClassifier, tree.DecisionTreeClassifier):
    """A classification tree. It takes missing values and categories."""

    _native = _core.DecisionTreeClassifier

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:  # type: ignore[override]
        """The likeliest class of each row's leaf."""
        return super().predict(X)

    def predict_proba(self, X: Any, check_input: bool = True) -> NDArray[Any]:  # type: ignore[override]
        """The shares of ``classes_`` in each row's leaf."""
        return super().predict_proba(X)
