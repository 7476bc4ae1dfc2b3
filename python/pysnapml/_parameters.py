"""Python keywords from the parameters that the C++ library declares."""

import inspect
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _core

HEADING = "Parameters\n----------\n"

_READERS: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "real": float,
    "amount": lambda text: (
        int(text) if text.isdigit() else text if text[0].isalpha() else float(text)
    ),
    "boolean": lambda text: text == "true",
    "integers": lambda text: [int(item) for item in text.split(",")],
}

_COMMON: dict[str, tuple[str, Any, str]] = {
    "n_jobs": ("int or None", None, "Threads. None or -1 takes all that the process is allowed."),
    "device": ("str", "cpu", "'cpu', 'cuda', or 'cuda:' and the numbers of GPUs."),
    "verbose": ("int", 0, "If it is above 0, a fit prints its progress."),
}


def from_text(parameter: _core.Parameter) -> Any:
    if parameter.value in ("auto", ""):
        return None
    return _READERS.get(parameter.kind, str)(parameter.value)


def of_model(model: Any) -> dict[str, Any]:
    """The C++ parameters that a native model was trained with. None is "auto"."""
    return {each.name: from_text(each) for each in model.parameters}


def to_text(value: Any) -> str:
    if type(value) in (int, float, str, bool) or isinstance(value, (str, np.bool_, Integral)):
        return str(value)
    if isinstance(value, Real):
        return repr(float(value))
    return ",".join(map(to_text, value)) if hasattr(value, "__iter__") else str(value)


def settings(values: dict[str, Any]) -> dict[str, str]:
    """C++ parameters as the core takes them. None is left to its default."""
    return {name: to_text(value) for name, value in values.items() if value is not None}


def _keywords(defaults: dict[str, Any]) -> list[inspect.Parameter]:
    kind = inspect.Parameter.KEYWORD_ONLY
    return [inspect.Parameter(name, kind, default=value) for name, value in defaults.items()]


def _stores_nothing(self: Any) -> None:
    pass


def add_keywords(
    cls: Any,
    parameters: Iterable[_core.Parameter],
    inherited: Callable[..., None] = _stores_nothing,
) -> None:
    """Gives a class a constructor that also stores C++ parameters and the common keywords."""
    own = inspect.signature(inherited).parameters
    added = {
        each.name: (each.allowed, from_text(each), each.help.replace("auto", "None"))
        for each in parameters
    }
    added |= {name: entry for name, entry in _COMMON.items() if name not in own}
    defaults = {name: default for name, (_, default, _) in added.items()}

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        if unknown := keywords.keys() - defaults.keys() - own.keys():
            raise TypeError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        stored = {name: keywords.pop(name, default) for name, default in defaults.items()}
        inherited(self, *arguments, **keywords)
        self.__dict__.update(stored)

    # scikit-learn finds an estimator's parameters in this signature.
    vars(__init__)["__signature__"] = inspect.Signature([*own.values(), *_keywords(defaults)])
    cls.__init__ = __init__
    cls.__module__ = "pysnapml"
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "") + "\n\n" + HEADING
    for name, (allowed, default, meaning) in added.items():
        cls.__doc__ += f"{name} : {allowed}, default={default!r}\n    {meaning}\n"
