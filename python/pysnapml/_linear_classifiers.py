from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn import linear_model, svm
from sklearn.base import BaseEstimator
from sklearn.linear_model._logistic import _check_solver
from sklearn.svm._base import _get_liblinear_solver_type

from . import _core
from ._drop_in import drop_in
from ._estimator import NativelyNamed, Run, natively_named
from ._fallback import Doubtful, Unsupported, warn
from ._linear import Linear, LinearDropIn
from ._progress import Callback
from ._supervised import Labelled, ProbabilisticClassifier, ScoringClassifier


def _inverse_strength(saved: dict[str, Any]) -> float:
    """C, from the C++ parameters. Beside a mean loss it cannot be told without the rows."""
    if saved["penalty"] == "none" or saved["regularizer"] == 0:
        return np.inf
    return np.nan if saved["mean_loss"] else float(1 / saved["regularizer"])


@drop_in
class LogisticRegression(
    LinearDropIn, ProbabilisticClassifier, ScoringClassifier, linear_model.LogisticRegression
):
    """Minimises C sum(log loss) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2.

    ``solver`` says only whether the intercept is penalised, as liblinear's is. ``tol`` bounds the
    objective's distance from its least value, as a share of itself. ``n_jobs`` is the threads.
    """

    _native = _core.LogisticRegression
    _handled = """penalty C l1_ratio dual tol fit_intercept intercept_scaling class_weight
        random_state solver max_iter verbose warm_start n_jobs"""

    def _l1_share(self) -> float | None:
        """None if there is no penalty."""
        if self.penalty == "deprecated" and self.l1_ratio is not None:
            return None if np.isinf(self.C) else float(self.l1_ratio)
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise Doubtful("penalty is elasticnet, but l1_ratio is None")
        shares = {"l1": 1.0, "l2": 0.0, "deprecated": 0.0, "elasticnet": self.l1_ratio}
        return shares.get(self.penalty)

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        share = self._l1_share()
        if self._is_patch or self.dual or self.solver == "liblinear":
            kind = None if share is None else {0: "l2", 1: "l1"}.get(share, "elasticnet")  # type: ignore[call-overload]
            _check_solver(
                self.solver, "elasticnet" if self.penalty == "elasticnet" else kind, self.dual
            )
        strength = 0 if share is None else 1 / self.C
        return {"regularizer": strength, "penalty": "elasticnet", "l1_ratio": share}

    def _check_classes(self, are_several: Callable[[], bool]) -> None:
        if self.solver == "liblinear" and are_several():
            raise Doubtful("liblinear takes only two classes")

    def _has_float_results(self) -> bool:
        return bool(self.solver != "liblinear")

    def _penalised_intercept(self) -> float | None:
        return self.intercept_scaling if self.solver == "liblinear" else None

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_iter_ = np.array([self.n_iter_], dtype=np.int32)

    def _finish(self, run: Run, model: Any, rows: Labelled) -> None:
        super()._finish(run, model, rows)
        if self.penalty != "deprecated":
            message = "'penalty' was deprecated in version 1.8 of scikit-learn; set l1_ratio and C"
            warn(message, FutureWarning)
            if (self.l1_ratio or 0) != (self._l1_share() or 0):
                warn(f"penalty={self.penalty!r} overrides l1_ratio={self.l1_ratio}", UserWarning)
            if self.penalty is None and self.C != 1:
                warn(f"penalty=None overrides C={self.C}", UserWarning)
        elif self.l1_ratio is None:
            warn("'l1_ratio=None' was deprecated in version 1.8 of scikit-learn", FutureWarning)

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        share = {"l1": 1.0, "elasticnet": saved["l1_ratio"]}.get(saved["penalty"], 0.0)
        solver = "saga" if share else "lbfgs"
        own = {"C": _inverse_strength(saved), "l1_ratio": share, "solver": solver}
        return saved | own | {"penalty": "deprecated", "dual": False}


@drop_in
class LinearSVC(LinearDropIn, ScoringClassifier, svm.LinearSVC):
    """Minimises C sum(hinge or squared hinge) + |w|^2 / 2, or + |w|_1, for each class in turn.

    The intercept is not penalised unless ``intercept_scaling`` is set. ``tol`` bounds the
    objective's distance from its least value, as a share of itself.
    """

    _native = _core.SupportVectorMachine
    _handled = """penalty loss dual tol C fit_intercept intercept_scaling class_weight verbose
        random_state max_iter"""

    def _has_float_results(self) -> bool:
        return False

    def _objective(self, rows: Labelled) -> dict[str, Any]:
        if self.dual != "auto":
            _get_liblinear_solver_type("ovr", self.penalty, self.loss, self.dual)
        return {"regularizer": 1 / self.C, "penalty": self.penalty, "loss": self.loss}

    def _check_classes(self, are_several: Callable[[], bool]) -> None:
        # liblinear weighs a class's rows only while that class is the one against the rest.
        if self.class_weight is not None and are_several():
            raise Unsupported("class_weight with more than two classes is not supported natively")

    def _penalised_intercept(self) -> float | None:
        return self.intercept_scaling if self._is_patch or self.intercept_scaling != 1 else None

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        own = {"C": _inverse_strength(saved), "loss": saved["loss"] or "hinge", "dual": "auto"}
        return saved | own


@natively_named
class SupportVectorMachine(Linear, ScoringClassifier, NativelyNamed, BaseEstimator):
    """A linear or random-feature SVM."""

    _native = _core.SupportVectorMachine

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

        def learn(run: Run) -> None:
            rows = self._labelled(run, self._features(run, X), y, sample_weight, offset)
            values = self._values() | {"class_weight": self._class_weight()}
            model, _ = self._train(run, values, rows.data, None, False)
            self._finish(run, model, rows)
            self._warn_if_short(model)

        return self._fit_natively(learn, callback, communicator)

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        # Predictions would not follow a change.
        self.coef_.flags.writeable = self.intercept_.flags.writeable = False
