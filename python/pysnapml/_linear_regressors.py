from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svdvals
from scipy.sparse import issparse
from sklearn import linear_model

from . import _core
from ._drop_in import drop_in
from ._estimator import Run
from ._fallback import Doubtful, Unsupported, defaults_of
from ._linear import LinearDropIn
from ._progress import Callback
from ._supervised import Labelled, Regressor


class _LeastSquares(LinearDropIn, Regressor):
    _native = _core.LinearRegression
    _takes_column = True

    def _shape_attributes(self, y: Any) -> None:
        if np.asarray(y).ndim == 2 and self.fit_intercept:
            self.intercept_ = np.array([self.intercept_])


@drop_in
class LinearRegression(_LeastSquares, linear_model.LinearRegression):
    """Minimises the sum of squared errors. Of equally good models it gives the shortest.

    ``n_jobs`` is the threads.
    """

    _handled = "fit_intercept copy_X tol n_jobs"
    _transient = (*LinearDropIn._transient, "_root", "singular_", "rank_")
    # After a dense fit, a matrix with the singular values of the centred rows.
    _root: Any = None

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The prediction for each row. Offsets are added to it."""
        if not self._is_native() or self._overridden:
            return self._in_sklearn(offset).predict(X)
        values = self._apply(self._model.numbers, X, offset, self._keeps_floats)
        return values if self.coef_.ndim == 1 else values[:, None]

    @cached_property
    def singular_(self) -> NDArray[Any]:
        """The singular values of the centred rows, if they were dense."""
        if self._root is None:
            raise AttributeError("singular_ and rank_ are set by a fit to dense rows")
        return svdvals(self.__dict__.pop("_root")).astype(self.coef_.dtype)

    @cached_property
    def rank_(self) -> int:
        """How many of them are above ``tol`` times the greatest."""
        return int(np.count_nonzero(self.singular_ > self.tol * self.singular_[0]))

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        return {"penalty": "none"}

    def _tolerance(self, rows: Labelled) -> float:
        return float(self.tol**2 if issparse(rows.X) else super()._tolerance(rows))

    def _solve(self, run: Run, values: dict[str, Any], rows: Labelled, earlier: Any) -> Any:
        if run.ranks is not None or issparse(rows.X) or rows.has_categories:
            return super()._solve(run, values, rows, earlier)
        # By default a column counts however small it is beside the others.
        keeps_all = not self._is_patch and self.tol == defaults_of(self._theirs)["tol"]
        if is_tall := len(rows.y) > rows.X.shape[1]:
            model, root = self._train(run, values | {"solver": "direct"}, rows.data, None, True)
            if keeps_all:
                self._root = root
                return model
            singular = svdvals(root)
        elif keeps_all:
            # Rows that are far from depending on each other need no iteration.
            model, root = self._train(run, values | {"max_iter": 1}, rows.data, None, True)
            if root is not None and len(root) == len(rows.y) and not model.shortfall:
                self._root = root
                return model
        if not is_tall or singular[-1] <= self.tol * singular[0]:
            model, singular = self._train(run, values, rows.data, self.tol, by=_core.fit_shortest)
        self.singular_ = singular.astype(rows.X.dtype)
        return model

    def _shape_attributes(self, y: Any) -> None:
        super()._shape_attributes(y)
        if np.asarray(y).ndim == 2:
            self.coef_ = self.coef_[None, :]

    def __getstate__(self) -> dict[str, Any]:
        if self._root is not None:
            self.rank_  # noqa: B018 - it takes the place of the root, which is far larger
        return super().__getstate__()


@drop_in
class Ridge(_LeastSquares, linear_model.Ridge):
    """Minimises sum(squared error) + alpha |w|^2.

    ``solver`` has no effect. Where scikit-learn's would be exact, ``tol`` is about the error of the
    coefficients. Otherwise it bounds the objective's distance from its least value, as a share.
    """

    _handled = "alpha fit_intercept copy_X max_iter tol solver random_state"

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        if np.size(self.alpha) != 1 or self.solver == "lbfgs":
            raise Doubtful("alpha must be one number, and the solver cannot be lbfgs")
        if issparse(rows.X) and not self.__sklearn_tags__().input_tags.sparse:
            raise Doubtful(f"the {self.solver} solver does not take these sparse rows")
        return {"regularizer": np.asarray(self.alpha).item()}

    def _tolerance(self, rows: Labelled) -> float:
        is_exact = self.solver in ("auto", "cholesky", "svd") and not issparse(rows.X)
        return float(self.tol**2 if is_exact else super()._tolerance(rows))

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_iter_ = np.array([self.n_iter_], dtype=np.int32)

    def _finish(self, run: Run, model: Any, rows: Labelled) -> None:
        super()._finish(run, model, rows)
        # scikit-learn's solver that ours has stood in for.
        usual = "sparse_cg" if issparse(rows.X) else "cholesky"
        self.solver_ = usual if self.solver == "auto" else self.solver

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        alpha = np.nan if saved["mean_loss"] else saved["regularizer"]
        return saved | {"alpha": alpha, "solver": "auto"}


class _Net(_LeastSquares):
    _handled = """alpha l1_ratio fit_intercept precompute max_iter copy_X tol warm_start
        random_state selection"""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        offset: Any = None,
        callback: Callback | None = None,
        communicator: Any = None,
    ) -> Self:
        """As for the other linear models. The input is always checked."""
        return super().fit(
            X, y, sample_weight, offset=offset, callback=callback, communicator=communicator
        )

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        if not isinstance(self.precompute, bool | np.bool_):
            raise Unsupported("a Gram matrix in precompute is not supported natively")
        penalty = "l1" if self.l1_ratio == 1 else "elasticnet"
        own = {"regularizer": self.alpha, "penalty": penalty, "l1_ratio": self.l1_ratio}
        return own | {"mean_loss": True}

    def _finish(self, run: Run, model: Any, rows: Labelled) -> None:
        super()._finish(run, model, rows)
        weight = len(rows.y) if rows.weights is None else rows.weights.sum()
        self.dual_gap_ = model.gap / (weight if run.ranks is None else run.ranks.total(weight))

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """Beside a summed loss, alpha cannot be told without the rows."""
        alpha = saved["regularizer"] if saved["mean_loss"] else np.nan
        share = {"l1": 1.0, "l2": 0.0}.get(saved["penalty"], saved["l1_ratio"])
        return saved | {"alpha": alpha, "l1_ratio": share}


@drop_in
class ElasticNet(_Net, linear_model.ElasticNet):
    """Minimises mean(squared error) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2).

    ``tol`` bounds the objective's distance from its least value, as a share of itself.
    """


@drop_in
class Lasso(_Net, linear_model.Lasso):
    """Minimises mean(squared error) / 2 + alpha |w|_1.

    ``tol`` bounds the objective's distance from its least value, as a share of itself.
    """
