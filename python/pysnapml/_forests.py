from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, metrics

from . import _core, _parameters
from ._cart import SHARED, Cart, Leaves
from ._drop_in import drop_in
from ._estimator import Run
from ._fallback import Unsupported, warn
from ._progress import Callback
from ._supervised import ProbabilisticClassifier, Regressor
from ._trees import DecisionTreeClassifier, DecisionTreeRegressor

_OWN = ("n_estimators", "bootstrap", "max_samples")
_OUT_OF_BAG = ("oob_score_", "oob_prediction_", "oob_decision_function_")


class _Forest(Cart):
    _handled = (
        f"{SHARED} {' '.join(_OWN)} oob_score n_jobs random_state verbose class_weight warm_start"
    )
    _watched = ("estimators_",)
    _transient = (*Cart._transient, "estimators_", "_member_models", *_OUT_OF_BAG)
    _member: ClassVar[Any]

    _member_models: list[Any] | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
        communicator: Any = None,
    ) -> Self:
        """Train on X and y.

        ``callback`` is given the progress after each tree, and ends the fit by returning False.
        With a ``communicator``, each rank passes its own rows.
        """
        is_warm = self.warm_start and (self._model is not None or "estimators_" in self.__dict__)
        earlier, leaves = self._model if is_warm and self._is_native() else None, self._leaves

        def learn(run: Run) -> None:
            if is_warm and earlier is None:
                raise Unsupported("the trees to go on from are not native")
            if self._class_weight() == "balanced_subsample":
                raise Unsupported("class_weight='balanced_subsample' is not supported natively")
            if callable(self.oob_score) and run.ranks is not None:
                raise ValueError("over ranks, oob_score must be True or False")
            rows = self._training_rows(run, X, y, sample_weight)
            values = {name: getattr(self, name) for name in _OWN}
            values["random_state"] = self._seed(run, draws=self.n_estimators)
            if earlier is not None:
                # The seed says which rows the earlier trees drew.
                values["random_state"] = _parameters.of_model(earlier)["random_state"]
                if len(earlier.tree_starts()) == self.n_estimators + 1:
                    warn("n_estimators has not grown, so the warm start adds no tree", UserWarning)
            values |= {"weighted_bootstrap": True, "oob_score": bool(self.oob_score)}
            self._n_samples, self._sample_weight, scores = self._grow(run, rows, values, earlier)
            if earlier is not None:
                # A forest from a file has no survey of its leaves, and then the rest is of no use.
                joined = map(np.concatenate, zip(leaves, self._leaves, strict=True))
                self._leaves = Leaves(*joined) if len(leaves.rows) else leaves
            if self.oob_score:
                self._score_out_of_bag(run, rows.y, scores)

        return self._fit_or_fall_back(learn, (X, y, sample_weight), callback, communicator)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row and tree, the number of its leaf in that tree's ``tree_``."""
        return self._numbered_leaves(X) if self._is_native() else self._in_sklearn(None).apply(X)

    @cached_property
    def estimators_(self) -> list[Any]:
        """The trees as estimators of their own, which are made at their first use."""
        if self._model is None:
            raise AttributeError("the forest is not fitted")
        self._member_models = self._model.members()
        members = [self._member._from_model(model) for model in self._member_models]
        # A tree of n nodes has (n + 1) / 2 leaves.
        starts = (self._model.tree_starts().astype(np.intp) + np.arange(len(members) + 1)) // 2
        for member, first, end in zip(members, starts, starts[1:], strict=False):
            member._leaves = Leaves(*(each[first:end] for each in self._leaves))
            if self._is_classifier:
                member.classes_ = np.arange(len(member.classes_), dtype=np.float64)
        self.__dict__["estimators_"] = members
        self._start_watch()
        return members

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew."""
        if self._model is None:
            return list(super().estimators_samples_)
        if not hasattr(self, "_n_samples") or not self._is_native():
            raise AttributeError("the rows that a loaded or changed forest drew are not known")
        drawn = self._model.drawn_rows(self._n_samples, self._sample_weight)
        return [rows.astype(np.int32) for rows in drawn]

    def _is_native(self) -> bool:
        if not super()._is_native():
            return False
        members = self.__dict__.get("estimators_")
        return members is None or (
            [getattr(member, "_model", None) for member in members] == self._member_models
            and all(member._is_native() for member in members)
        )

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.estimator_ = self.estimator
        if self.oob_score:
            self.oob_score_ = model.oob_score

    def _score_out_of_bag(self, run: Run, y: NDArray[Any], scores: NDArray[np.float64]) -> None:
        """As in scikit-learn, rows are not weighted, and one that every tree drew predicts 0."""
        if self._is_classifier and scores.shape[1] == 1:
            scores = np.hstack([1 - scores, scores])
        if np.isnan(scores).any():
            warn("Some inputs do not have OOB scores, because every tree drew them", UserWarning)
        scores = np.nan_to_num(scores)
        if self._is_classifier:
            self.oob_decision_function_ = scores
            y, predicted = np.searchsorted(self.classes_, y), scores.argmax(axis=1)
        else:
            self.oob_prediction_ = predicted = scores[:, 0]
        if callable(self.oob_score):
            self.oob_score_ = self.oob_score(y, predicted)
        elif run.ranks is None:
            usual = metrics.accuracy_score if self._is_classifier else metrics.r2_score
            self.oob_score_ = usual(y, predicted)

    def _warm_attributes(self) -> dict[str, Any]:
        kept = super()._warm_attributes()
        if self.oob_score and any(hasattr(tree, "_leaves") for tree in kept.get("estimators_", [])):
            raise ValueError(
                "scikit-learn cannot find the oob_score of trees that were grown natively"
            )
        if self._model is None:
            kept |= {name: value for name, value in self.__dict__.items() if name in _OUT_OF_BAG}
        return kept


@drop_in
class RandomForestRegressor(_Forest, Regressor, ensemble.RandomForestRegressor):
    """A random forest for regression. It takes missing values and categories.

    With ``n_jobs`` None it takes all the threads that the process is allowed.
    """

    _native = _core.RandomForestRegressor
    _member = DecisionTreeRegressor


@drop_in
class RandomForestClassifier(_Forest, ProbabilisticClassifier, ensemble.RandomForestClassifier):
    """A random forest for classes. It takes missing values and categories.

    With ``n_jobs`` None it takes all the threads that the process is allowed.
    """

    _native = _core.RandomForestClassifier
    _member = DecisionTreeClassifier
