"""The estimators that look for near rows."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster, neighbors

from . import _core, _data, _ranks
from ._drop_in import DropIn, drop_in
from ._estimator import Run, Saved
from ._fallback import Doubtful, Unsupported, fall_back


def _search_settings(estimator: Any) -> dict[str, Any]:
    """All the algorithms are exact, so a request for a tree is left to the core's judgement."""
    metric, power = estimator.metric, estimator.p
    if estimator.metric_params:
        raise Unsupported("metric_params is not supported natively")
    if metric in ("euclidean", "l2") or (metric in ("minkowski", "p") and power in (2, None)):
        metric = "euclidean"
    elif metric != "cosine":
        shown = f"metric={metric!r}" + (f" with p={power}" if metric == "minkowski" else "")
        raise Unsupported(f"{shown} is not supported natively")
    if metric == "cosine" and estimator.algorithm.endswith("tree"):
        raise Doubtful(f"the cosine distance has no {estimator.algorithm}")
    return {"metric": metric, "algorithm": "brute" if estimator.algorithm == "brute" else None}


@drop_in
class DBSCAN(Saved, DropIn, cluster.DBSCAN):
    """Clusters of any shape, where rows are dense. Its memory is in proportion to the rows.

    With ``n_jobs`` None it takes all the threads that the process is allowed.
    """

    _native = _core.DBSCAN
    _handled = "eps min_samples metric metric_params algorithm leaf_size p n_jobs"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters."""

        def learn(run: Run) -> None:
            values = _search_settings(self) | {"eps": self.eps, "min_samples": self.min_samples}
            features = self._features(run, X)
            rows, data = features.matrix, features.dataset()
            weights = _data.weights(sample_weight, rows)
            if weights is not None and not weights.any():
                raise Doubtful("every weight is zero")
            data.label(weights=weights)
            self._adopt(self._train(run, values, data))
            cores = self.core_sample_indices_
            self.components_ = rows.tocsr()[cores] if issparse(rows) else rows.take(cores, axis=0)

        return self._fit_or_fall_back(learn, (X, y, sample_weight))

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.labels_ = model.labels()
        self.core_sample_indices_ = model.cores().view(np.int64)

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return saved | {"algorithm": saved["algorithm"] or "auto"}


def _ragged(values: Any, starts: list[int]) -> Any:
    lists = np.empty(len(starts) - 1, dtype=object)
    for query in range(len(lists)):
        lists[query] = values[starts[query] : starts[query + 1]]
    return lists


@drop_in
class NearestNeighbors(DropIn, neighbors.NearestNeighbors):
    """Exact search by Euclidean or cosine distance. It keeps X, which must not change meanwhile.

    With ``n_jobs`` None it takes all the threads that the process is allowed.
    """

    _native = _core.NearestNeighbors
    _handled = "n_neighbors radius algorithm leaf_size metric p metric_params n_jobs"
    _transient = (*DropIn._transient, "_joined", "_tree", "_fit_method")
    _joined: _core.Communicator | None = None
    # For scikit-learn's estimators that are fitted to this one.
    _tree = None
    _fit_method = "brute"

    def fit(self, X: Any, y: Any = None, *, communicator: Any = None) -> Self:
        """Index the rows.

        With a ``communicator``, each rank passes its own rows, and all then search together, each
        with its own queries. Rows are numbered as if the ranks' stood one after another.
        """

        def learn(run: Run) -> None:
            settings = _search_settings(self)
            if isinstance(X, neighbors.KDTree | neighbors.BallTree) or hasattr(X, "_fit_X"):
                raise Unsupported(f"a {type(X).__name__} as X is not supported natively")
            self._fit_X = self._features(run, X).matrix
            ranks = None
            if run.ranks is not None:
                # Once all have got this far, they join again, for as long as the index lives.
                run.ranks.total(0)
                ranks = _ranks.connect(communicator)
            self._model = self._train(Run(None, ranks), settings, _data.dataset(self._fit_X))
            self._joined = ranks
            rows = self._fit_X.shape[0]
            self.n_samples_fit_ = rows if ranks is None else int(ranks.total(rows))
            self.effective_metric_ = self.metric if self.metric == "l2" else settings["metric"]
            self.effective_metric_params_: dict[str, Any] = {}

        return self._fit_or_fall_back(learn, (X, y), None, communicator)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and numbers of each query's nearest rows, or each fitted row's."""
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        if not self._is_native() or not self._is_valid_count(count, X):
            return super().kneighbors(X, n_neighbors, return_distance)
        _, distances, indices = self._search(X, int(count), 0.0, False)
        indices = indices.reshape(-1, count)
        return (distances.reshape(-1, count), indices) if return_distance else indices

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The same for the rows within a radius. Unless sorted, they are in the rows' order."""
        reach = self.radius if radius is None else radius
        if not self._is_native() or (sort_results and not return_distance):
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        if np.ndim(reach) > 0:
            return self._with_radii(X, reach, return_distance, sort_results)
        starts, distances, indices = self._search(
            X, None, min(float(reach), 1e150), not sort_results
        )
        bounds = starts.tolist()
        lists = _ragged(indices, bounds)
        return (_ragged(distances, bounds), lists) if return_distance else lists

    def _with_radii(self, X: Any, *arguments: Any) -> Any:
        why = Unsupported("a radius for each query is not supported natively")
        if self._joined is not None:
            raise why
        theirs = self._theirs(algorithm="ball_tree", metric=self.effective_metric_)
        rows = None if X is None else _data.features(self, X, reset=False).matrix
        return fall_back(why, lambda: theirs.fit(self._fit_X).radius_neighbors(rows, *arguments))

    def _is_valid_count(self, count: Any, X: Any) -> bool:
        """If it is not, scikit-learn raises its error."""
        return isinstance(count, Integral) and 0 < int(count) <= self.n_samples_fit_ - (X is None)

    def _search(
        self, X: Any, count: int | None, radius: float, by_row: bool
    ) -> tuple[Any, Any, Any]:
        if self._joined is None:
            queries = self._queries(X)
        else:
            with _ranks.failing_together(self._joined):
                queries = self._queries(X)
        try:
            starts, distances, indices = self._model.search(queries, count, radius, by_row)
        except _core.InputError:
            if X is not None:
                self._explain_refusal(X)
            raise
        return starts, distances, indices.view(np.int64)

    def _queries(self, X: Any) -> _core.Data | None:
        if X is None:
            return None
        return self._features(Run(None, self._joined), X, reset=False).dataset()

    def __getstate__(self) -> dict[str, Any]:
        if self._joined is not None:
            raise TypeError("an index over several ranks cannot be pickled")
        state = super().__getstate__()
        return state | {"_model": "to be rebuilt"} if "_model" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._model is not None:
            settings = {"metric": "cosine" if self.effective_metric_ == "cosine" else "euclidean"}
            self._model = self._train(Run(None, None), settings, _data.dataset(self._fit_X))
