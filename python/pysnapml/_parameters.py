"""Python keywords from the parameters that the C++ library declares."""

import inspect
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _core

_READERS: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "real": float,
    "amount": lambda text: (
        int(text) if text.isdigit() else text if text[0].isalpha() else float(text)
    ),
    "boolean": lambda text: text == "true",
    "integers": lambda text: [int(item) for item in text.split(",")],
}


def from_text(parameter: _core.Parameter) -> Any:
    if parameter.value in ("auto", ""):
        return None
    return _READERS.get(parameter.kind, str)(parameter.value)


def to_text(value: Any) -> str:
    if isinstance(value, str | bool | np.bool_ | Integral):
        return str(value)
    if isinstance(value, Real):
        return repr(float(value))
    return ",".join(map(to_text, value)) if hasattr(value, "__iter__") else str(value)


def constructor(parameters: list[_core.Parameter], **extras: Any) -> Callable[..., None]:
    """An ``__init__`` that stores its keywords, with the signature that scikit-learn inspects."""
    defaults = {parameter.name: from_text(parameter) for parameter in parameters} | extras

    def __init__(self: Any, **keywords: Any) -> None:
        if unknown := keywords.keys() - defaults.keys():
            raise TypeError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(defaults | keywords)

    signature = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for name, default in defaults.items():
        signature.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    vars(__init__)["__signature__"] = inspect.Signature(signature)
    return __init__


def docstring(parameters: list[_core.Parameter], **defaults: Any) -> str:
    """A NumPy-style Parameters section, which ends with n_jobs."""

    def explain(parameter: _core.Parameter) -> str:
        # A default that is spelt out takes the place of what "auto" would choose.
        if parameter.name in defaults:
            return parameter.help.split(" If auto")[0]
        return parameter.help.replace("auto", "None")

    entries = "".join(
        f"{parameter.name} : {parameter.allowed}, "
        f"default={defaults.get(parameter.name, from_text(parameter))!r}\n"
        f"    {explain(parameter)}\n"
        for parameter in parameters
    )
    entries += "n_jobs : int, default=None\n"
    entries += "    Threads. None or -1 takes all that the process is allowed.\n"
    return f"\n\nParameters\n----------\n{entries}"
