"""Estimators that derive from scikit-learn's, and leave to it whatever is not native."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.validation import validate_data

from . import _core, _data, _parameters
from ._estimator import Estimator, Run
from ._fallback import NOT_NATIVE, Unsupported, defaults_of, fall_back, refuse_others
from ._progress import Callback


class DropIn(Estimator):
    _theirs: ClassVar[Any]
    # Their parameters that are honoured natively, or that cannot change the result. Any other one,
    # such as one from a later scikit-learn, falls back unless it has its default.
    _handled: ClassVar[str]
    # C++ parameters that it takes besides.
    _extras: ClassVar[tuple[str, ...]] = ()
    # The fitted attributes from which scikit-learn predicts.
    _watched: ClassVar[tuple[str, ...]] = ()
    # True for the classes that patch_sklearn puts in place.
    _is_patch: ClassVar[bool] = False

    _watch: Any = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._overridden = tuple(
            name
            for name in ("decision_function", "_decision_function", "predict_proba")
            for base in cls.__mro__
            if name in vars(base) and base.__module__.split(".")[0] not in ("pysnapml", "sklearn")
        )

    def _is_native(self) -> bool:
        return self._watch is not None and self._watch.finds_no_change(self.__dict__)

    def _start_watch(self) -> None:
        self._watch = _core.Watch()
        for name in self._watched:
            self._watch.add_name(self.__dict__, name)
            if isinstance(value := self.__dict__.get(name), np.ndarray):
                self._watch.add_array(value)

    def _fit_or_fall_back(
        self,
        learn: Callable[[Run], None],
        arguments: tuple[Any, ...],
        callback: Callback | None = None,
        communicator: Any = None,
        offset: Any = None,
    ) -> Self:
        """``arguments`` are those of scikit-learn's fit."""

        def check_and_learn(run: Run) -> None:
            self._check_parameters()
            learn(run)
            self._start_watch()

        try:
            return self._fit_natively(check_and_learn, callback, communicator)
        except NOT_NATIVE as error:
            why = error.with_traceback(None)
        self._check_extras()
        ours = {"callback": callback, "communicator": communicator, "offset": offset}
        ours["categorical_features"] = getattr(self, "categorical_features", None)
        ours["categories"] = self._has_text(arguments[0]) or None
        for name, value in ours.items():
            if value is not None:
                raise ValueError(f"{why}; and scikit-learn cannot take over, as it has no {name}")
        fall_back(why, lambda: self._fit_in_sklearn(*arguments))
        return self

    def _check_extras(self) -> None:
        """scikit-learn would not notice that one of our own keywords is wrong."""
        _core.Place(self.n_jobs, self.device)
        if self._extras:
            self._native.check(
                _parameters.settings({name: getattr(self, name) for name in self._extras})
            )

    def _has_text(self, X: Any) -> bool:
        return self._has_categories and _data.is_frame(X) and bool(_data.encode_frame(X)[1])

    def _check_parameters(self) -> None:
        values = [getattr(self, name) for name in defaults_of(self._theirs)]
        try:
            hash(tuple(values))
        except TypeError:
            _check_values.__wrapped__(type(self), *values)
        else:
            _check_values(type(self), *values)
        if getattr(self, "_skl_callbacks", None):
            raise Unsupported("set_callbacks is not supported natively")
        if get_config()["array_api_dispatch"]:
            raise Unsupported("array_api_dispatch is not supported natively")

    def _fit_in_sklearn(self, *arguments: Any) -> None:
        before = self.__dict__.copy()
        try:
            kept = self._warm_attributes() if getattr(self, "warm_start", False) else {}
            self._forget()
            self.__dict__.update(kept)
            self._their_fit(*arguments)
        except BaseException:
            self.__dict__ = before
            raise

    def _their_fit(self, *arguments: Any) -> None:
        self._theirs.fit(self, *arguments)

    def _warm_attributes(self) -> dict[str, Any]:
        """Those from which scikit-learn's warm start goes on."""
        return {name: getattr(self, name) for name in self._watched if hasattr(self, name)}

    def _seed(self, run: Run, draws: int = 1) -> int:
        """None stands for NumPy's global generator, which ranks do not share.

        A generator is moved on by as many ``draws`` as scikit-learn makes.
        """
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        if self.random_state is None and run.ranks is not None:
            return 0
        return int(check_random_state(self.random_state).randint(2**31 - 1, size=draws)[0])

    def _explain_refusal(self, X: Any) -> None:
        if not self._has_text(X):
            validate_data(self, X, reset=False, accept_sparse=["csr", "csc"])

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_watch", None)
        if not self._is_native():
            state.pop("_model", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._model is not None:
            self._start_watch()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags


@lru_cache(maxsize=256, typed=True)
def _check_values(cls: Any, *values: Any) -> None:
    """Cached, because scikit-learn's validation takes longer than a small fit."""
    given = dict(zip(defaults_of(cls._theirs), values, strict=True))
    validate_parameter_constraints(cls._parameter_constraints, given, cls.__name__)
    handled = cls._handled.split()
    refuse_others(cls._theirs, {name: given[name] for name in given if name not in handled})


Class = TypeVar("Class", bound=type[DropIn])


def drop_in(cls: Class) -> Class:
    """Completes a class whose last base is scikit-learn's with its constructor and docstring."""
    theirs: Any = cls.__bases__[-1]
    cls._theirs = theirs
    extras = [each for each in cls._native.defaults() if each.name in cls._extras]
    _parameters.add_keywords(cls, extras, theirs.__init__)
    # scikit-learn's display of an estimator reads this, and allows one section of parameters.
    summary, heading, added = str(cls.__doc__).partition(_parameters.HEADING)
    inherited = inspect.cleandoc(theirs.__doc__ or heading).replace(heading, heading + added, 1)
    cls.__doc__ = f"{summary}The rest is as in scikit-learn, which says:\n\n{inherited}"
    return cls
