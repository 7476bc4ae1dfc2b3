"""What all estimators share: scikit-learn's manners around a native model."""

import os
import time
from abc import ABCMeta
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _core, _data, _parameters, _ranks
from ._progress import Callback, Reporter

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as _Base
else:
    _Base = object

Path = str | os.PathLike[str]


class Run(NamedTuple):
    """What belongs to one fit rather than to the estimator."""

    callback: Callback | None
    ranks: _core.Communicator | None


class Estimator(_Base, metaclass=ABCMeta):
    """BaseEstimator, or a class of scikit-learn's, is the last base of each class that is used."""

    _native: ClassVar[Any]
    # Whether a data frame's text and categorical columns are categories.
    _has_categories: ClassVar[bool] = False
    # What a fit may leave and the next may not replace. A subclass's attributes are left alone.
    _transient: ClassVar[tuple[str, ...]] = ("_model", "_watch")
    # Which of the methods that scikit-learn's predictions call a user's subclass has replaced.
    _overridden: ClassVar[tuple[str, ...]] = ()

    n_jobs: int | None = None
    device: str = "cpu"
    verbose: int = 0
    _model: Any = None
    # Whether rows of floats get their results in floats.
    _keeps_floats = False

    def _is_native(self) -> bool:
        """Whether the native model is the one to ask."""
        if self._model is None:
            check_is_fitted(self)
        return True

    def _start_watch(self) -> None:
        """Called once the fitted attributes are those of the native model."""

    def _native_model(self) -> Any:
        if not self._is_native():
            check_is_fitted(self)
            raise ValueError(
                "this needs a native model, but scikit-learn has fitted this one, or its "
                "attributes have been changed. It can still be pickled"
            )
        return self._model

    def _forget(self) -> None:
        for name in self._transient:
            self.__dict__.pop(name, None)

    def _fit_natively(
        self, learn: Callable[[Run], None], callback: Callback | None, communicator: Any
    ) -> Self:
        """If ``learn`` raises, the estimator is left as it was."""
        before = self.__dict__.copy()
        try:
            self._forget()
            if communicator is None:
                learn(Run(callback, None))
            else:
                with _ranks.joined(communicator) as ranks:
                    learn(Run(callback, ranks))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _features(self, run: Run, X: Any, **options: Any) -> _data.Features:
        """A rank may have no rows."""
        options = {"reset": True, "categorical": () if self._has_categories else None} | options
        return _data.features(self, X, may_be_empty=run.ranks is not None, **options)

    def _train(self, run: Run, values: dict[str, Any], *arguments: Any, by: Any = None) -> Any:
        """The result of the core's fit, or of ``by``. ``values`` are the C++ parameters."""
        if isinstance(values.get("random_state"), np.random.RandomState):
            values["random_state"] = values["random_state"].randint(2**31 - 1)
        prints = self.verbose and (run.ranks is None or run.ranks.rank == 0)
        reporter = None
        if prints or run.callback:
            reporter = Reporter(type(self).__name__ if prints else None, run.callback)
        place = _core.Place(self.n_jobs, self.device)
        start = time.perf_counter()
        fit = _core.Fit(_parameters.settings(values), place, run.ranks, reporter)
        result = (by or self._native.fit)(fit, *arguments)
        if reporter:
            reporter.finish(time.perf_counter() - start)
        return result

    def _rows(self, X: Any, offset: Any = None) -> _core.Data:
        """Rows to predict for, checked against those of the fit."""
        categorical = self._model.categorical
        if categorical and not _data.is_frame(X):
            raise ValueError("the model has columns of categories, so X must be a pandas frame")
        features = _data.features(
            self, X, reset=False, categorical=categorical if self._has_categories else None
        )
        data = features.dataset()
        if categorical:
            data.describe([], features.categories)
        if offset is not None:
            data.label(offsets=_data.offsets(offset, features.matrix.shape[0]))
        return data

    def _apply(self, method: Any, X: Any, offset: Any, *arguments: Any) -> Any:
        """The result of one of the model's methods, which takes plain arrays as they are."""
        try:
            result = method(X, self.n_jobs, self.device, *arguments) if offset is None else None
            if result is None:
                result = method(self._rows(X, offset), self.n_jobs, self.device, *arguments)
        except _core.InputError:
            self._explain_refusal(X)
            raise
        return result

    def _explain_refusal(self, X: Any) -> None:
        """May raise a more familiar error for rows that the core has refused."""


def open_model(path: Path) -> _core.ModelFile:
    os.stat(path)  # Raises the usual FileNotFoundError.
    return _core.ModelFile(os.fspath(path))


class Saved(Estimator):
    """An estimator that has a model file."""

    def save(self, path: Path) -> None:
        """Write a model file, which C++ and the snapml program read too."""
        self._native_model().save(os.fspath(path))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model that was saved from Python, C++ or the snapml program."""
        return cls._from_model(cls._native.load(open_model(path)))

    @classmethod
    def _from_model(cls, model: Any) -> Self:
        keywords = cls._keywords_for(_parameters.of_model(model))
        estimator = cls(
            **{name: keywords[name] for name in keywords.keys() & cls._get_param_names()}
        )
        estimator.n_features_in_ = model.columns
        if model.column_names:
            estimator.feature_names_in_ = np.array(model.column_names, dtype=object)
        estimator._adopt(model)
        estimator._start_watch()
        return estimator

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """From the C++ parameters. Those that the class does not have are left out later.

        What a file leaves to "auto" gets the class's default.
        """
        return {name: value for name, value in saved.items() if value is not None}

    def _adopt(self, model: Any) -> None:
        """Sets the fitted attributes that follow from a model."""
        self._model = model


class NativelyNamed(Saved):
    """An estimator that scikit-learn does not have. Its keywords are the C++ parameters."""

    _parameter_names: ClassVar[list[str]]

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameter_names}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


Class = TypeVar("Class", bound=type[NativelyNamed])


def natively_named(cls: Class) -> Class:
    """Completes such a class with its constructor and its docstring."""
    parameters = cls._native.defaults()
    cls._parameter_names = [each.name for each in parameters]
    _parameters.add_keywords(cls, parameters)
    return cls
