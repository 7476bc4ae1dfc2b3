"""What the linear models share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from . import _data
from ._drop_in import DropIn
from ._estimator import Run
from ._fallback import warn
from ._progress import Callback
from ._supervised import Labelled, Supervised


class Linear(Supervised):
    objective_: float
    gap_: float

    @property
    def coef_names_(self) -> list[str]:
        """What each coefficient is for: a column, or column=category."""
        if self._model is None:
            raise AttributeError("only a native model has coef_names_")
        return list(self._model.feature_names())

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        dtype = np.float32 if self._keeps_floats else np.float64
        self.coef_ = model.coef().astype(dtype, copy=False)
        if self._is_classifier:
            self.intercept_: Any = np.array(model.intercept, dtype=dtype)
        else:
            self.coef_, self.intercept_ = self.coef_[0], dtype(model.intercept[0])
        self.n_iter_: Any = max(model.iterations, 1)
        self.objective_ = model.objective
        self.gap_ = model.gap

    def _warn_if_short(self, model: Any) -> None:
        if model.shortfall and model.gap > self.tol * model.objective:
            warn(model.shortfall, ConvergenceWarning)


def _with_column(features: _data.Features, value: float) -> _data.Features:
    X, names, categories = features
    column = np.full((X.shape[0], 1), value, dtype=X.dtype)
    wider = (
        sparse.hstack([X, column], format="csr") if sparse.issparse(X) else np.hstack([X, column])
    )
    # No column of the user's can have the longest name with more on its end.
    name = max(names, key=len, default="") + " "
    return _data.Features(wider, names and [*names, name], categories and [*categories, []])


def _has_several_classes(y: Any) -> bool:
    """More than two, without sorting the labels."""
    others = y[y != y[0]]
    return bool(len(others) and (others != others[0]).any())


class LinearDropIn(Linear, DropIn):
    _watched = ("coef_", "intercept_")
    _transient = (*DropIn._transient, "objective_", "gap_")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        callback: Callback | None = None,
        communicator: Any = None,
    ) -> Self:
        """Train on X and y, and warn if the solver ends short of ``tol``.

        Offsets are added to the raw scores. ``callback`` is given the progress after each
        iteration, and ends the fit by returning False. With a ``communicator``, each rank passes
        its own rows.
        """
        earlier = self._model if getattr(self, "warm_start", False) else None

        def learn(run: Run) -> None:
            features = self._features(run, X)
            scaling = self._penalised_intercept() if self.fit_intercept else None
            if scaling is not None:
                features = _with_column(features, scaling)
            rows = self._labelled(run, features, y, sample_weight, offset)
            if run.ranks is None:
                self._check_classes(lambda: _has_several_classes(rows.y))
            values = {
                "fit_intercept": self.fit_intercept and scaling is None,
                "tol": min(max(self._tolerance(rows), 1e-15), 1),
                "max_iter": getattr(self, "max_iter", None),
                # The seed cannot move the optimum, so None leaves NumPy's generator alone.
                "random_state": getattr(self, "random_state", None),
                "class_weight": self._class_weight(),
            }
            model = self._solve(run, values | self._objective(rows), rows, earlier)
            # Only now are the other ranks' classes known.
            self._check_classes(lambda: len(model.classes) > 2)
            self._warn_if_short(model)
            if scaling is not None:
                model = model.without_last_column(scaling)
            self._keeps_floats = self._has_float_results() and rows.X.dtype == np.float32
            self._finish(run, model, rows)
            self._shape_attributes(y)

        return self._fit_or_fall_back(learn, (X, y, sample_weight), callback, communicator, offset)

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        """The C++ parameters that give this class's objective."""
        raise NotImplementedError

    def _has_float_results(self) -> bool:
        """Whether scikit-learn's class keeps to floats if the rows are in floats."""
        return True

    def _check_classes(self, are_several: Callable[[], bool]) -> None:
        """Raises if the parameters are not native for more than two classes, and there are."""

    def _penalised_intercept(self) -> float | None:
        """If the intercept is penalised, the value of the column whose coefficient it is."""
        return None

    def _tolerance(self, rows: Labelled) -> float:
        """Coefficients err as the root of the gap, and a patched script expects them to tol."""
        return float(self.tol**2 if self._is_patch else self.tol)

    def _solve(self, run: Run, values: dict[str, Any], rows: Labelled, earlier: Any) -> Any:
        return self._train(run, values, rows.data, earlier, False)[0]

    def _shape_attributes(self, y: Any) -> None:
        """Gives them the shapes that scikit-learn's have after a fit to these targets."""
