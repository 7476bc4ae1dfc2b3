"""What decision trees and random forests share."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite

from ._drop_in import DropIn
from ._estimator import Run
from ._fallback import Doubtful, Unsupported
from ._supervised import Labelled, MadeOfTrees

SHARED = """criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf
    max_features min_impurity_decrease"""


class Leaves(NamedTuple):
    """What a fit knows of each leaf, from left to right, and a model file does not."""

    rows: NDArray[Any] = np.empty(0, np.uint32)
    deviations: NDArray[Any] = np.empty(0, np.float32)


class Cart(MadeOfTrees, DropIn):
    _extras = ("use_histograms", "hist_nbins", "categorical_features")
    _transient: ClassVar[tuple[str, ...]] = (
        *DropIn._transient,
        "_leaves",
        "_node_numbers",
        "tree_",
    )

    # A patched class has these in place of keywords.
    use_histograms = False
    hist_nbins = None
    categorical_features = None

    _leaves = Leaves()
    # For each node of the model, the number that scikit-learn gives it in its tree.
    _node_numbers: Any = None

    def _training_rows(self, run: Run, X: Any, y: Any, sample_weight: Any) -> Labelled:
        if self.criterion not in ("gini", "entropy", "log_loss", "squared_error"):
            raise Unsupported(f"criterion={self.criterion!r} is not supported natively")
        if isinstance(getattr(self, "class_weight", None), list):
            raise Doubtful("a list in class_weight is not supported natively")
        if not self._is_patch:
            return self._labelled(run, self._features(run, X), y, sample_weight)
        features = self._features(run, X, dtypes=(np.dtype(np.float32),))
        assert_all_finite(features.matrix, allow_nan=not issparse(X), input_name="X")
        return self._labelled(run, features, y, sample_weight)

    def _grow(
        self, run: Run, rows: Labelled, values: dict[str, Any], earlier: Any = None
    ) -> list[Any]:
        """Returns the number of all ranks' rows, their weights, and the out-of-bag scores."""
        names = (*SHARED.split(), *self._extras)
        own = {name: getattr(self, name) for name in names}
        own |= {"max_features": self.max_features or 1.0, "class_weight": self._class_weight()}
        model, counts, deviations, *rest = self._train(run, own | values, rows.data, earlier)
        self._finish(run, model, rows)
        self._leaves = Leaves(counts, deviations)
        return rest

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_outputs_ = 1
        if model.classes:
            self.n_classes_ = len(model.classes)

    def _numbered_leaves(self, X: Any) -> NDArray[np.intp]:
        if self._node_numbers is None:
            self._node_numbers = self._model.node_numbers()
        leaves = self._apply(self._model.leaves, X, None)
        starts = self._model.tree_starts()[:-1].astype(np.intp)
        return np.asarray(self._node_numbers[leaves + starts], dtype=np.intp)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_model" in state:
            # They can be made again.
            for name in (*self._watched, "_node_numbers", "_member_models"):
                state.pop(name, None)
        return state
