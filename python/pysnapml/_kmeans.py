from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.extmath import row_norms

from . import _core, _data
from ._drop_in import DropIn, drop_in
from ._estimator import Run, Saved
from ._fallback import Doubtful, warn
from ._progress import Callback


@drop_in
class KMeans(Saved, DropIn, cluster.KMeans):
    """Lloyd's algorithm, with exact distances. Elkan's would give the same clusters."""

    _native = _core.KMeans
    _handled = "n_clusters init n_init max_iter tol verbose random_state copy_x algorithm"
    _watched = ("cluster_centers_",)
    # For scikit-learn's predictions, if the centres are changed.
    _n_threads = 1

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
        communicator: Any = None,
    ) -> Self:
        """Find the centres.

        ``callback`` is given the progress after each step, and ends the fit by returning False.
        With a ``communicator``, each rank passes its own rows, and gets their ``labels_``.
        """

        def learn(run: Run) -> None:
            features = self._features(run, X)
            rows, data = features.matrix, features.dataset()
            weights = _data.weights(sample_weight, rows)
            data.label(weights=weights)
            model, labels = self._best_of_starts(run, data, rows, weights)
            self._keeps_floats = rows.dtype == np.float32
            self._adopt(model)
            self.labels_ = labels
            found = np.count_nonzero(np.bincount(labels))
            if run.ranks is None and found < self.n_clusters:
                message = f"Number of distinct clusters ({found}) found smaller than n_clusters"
                warn(f"{message} ({self.n_clusters}); some rows may be equal", ConvergenceWarning)

        return self._fit_or_fall_back(learn, (X, y, sample_weight), callback, communicator)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Each row's nearest centre."""
        return self._apply(self._model.labels, X, None) if self._is_native() else super().predict(X)

    def transform(self, X: Any) -> Any:
        """Each row's distance to each centre."""
        if self._is_native():
            return self._apply(self._model.transform, X, None, self._keeps_floats)
        return super().transform(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Find the centres, and each row's distance to each."""
        return self.fit(X, y, sample_weight).transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        if not self._is_native():
            return float(super().score(X, y, sample_weight))
        rows = _data.features(self, X, reset=False).matrix
        data = _data.dataset(rows)
        data.label(weights=_data.weights(sample_weight, rows))
        return float(self._model.score(data, self.n_jobs, self.device))

    def _best_of_starts(self, run: Run, data: _core.Data, rows: Any, weights: Any) -> Any:
        values = {name: getattr(self, name) for name in ("n_clusters", "max_iter", "tol")}
        is_named = isinstance(self.init, str)
        if is_named and not self._is_patch:
            values |= {"init": self.init, "n_init": self.n_init, "random_state": self._seed(run)}
            return self._train(run, values, data, None)
        if run.ranks is not None and (is_named or callable(self.init)):
            raise ValueError("over ranks, the centres are given or are drawn natively")
        starts = (
            self._drawn_starts(rows, weights)
            if is_named or callable(self.init)
            else [self._given_start(rows)]
        )
        best = None
        for centres in starts:
            fitted = self._train(run, values, data, _data.dataset(centres))
            # The same clusters in another order may differ by rounding.
            if best is None or fitted[0].inertia < best[0].inertia * (1 - 1e-12):
                best = fitted
        return best

    def _given_start(self, rows: Any) -> Any:
        if self.n_init not in ("auto", 1):
            message = "Explicit initial center position passed: performing only one init"
            warn(f"{message}, not n_init={self.n_init}", RuntimeWarning)
        centres = check_array(self.init, dtype=rows.dtype)
        self._validate_center_shape(rows, centres)
        return centres

    def _drawn_starts(self, rows: Any, weights: Any) -> list[Any]:
        """By scikit-learn's code, so that a seed gives the clusters that it gives there."""
        assert_all_finite(rows, input_name="X", estimator_name="KMeans")
        weights = np.ones(rows.shape[0]) if weights is None else weights
        if rows.shape[0] < self.n_clusters or weights.min() < 0 or not weights.any():
            raise Doubtful("there are too few rows, or their weights are not usable")
        middle = 0 if issparse(rows) else rows.mean(axis=0)
        centred = rows.tocsr() if issparse(rows) else np.subtract(rows, middle, order="C")
        squares = row_norms(centred, squared=True)
        generator = check_random_state(self.random_state)
        count = self.n_init if self.n_init != "auto" else 1 if self.init == "k-means++" else 10
        arguments = (centred, squares, self.init, generator, weights.astype(rows.dtype))
        return [self._init_centroids(*arguments) + middle for _ in range(count)]

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.cluster_centers_ = model.centres().astype(np.float32 if self._keeps_floats else float)
        self.inertia_ = model.inertia
        self.n_iter_ = model.iterations
        self._n_features_out = len(self.cluster_centers_)

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return saved | {"n_init": saved["n_init"] or "auto"}
