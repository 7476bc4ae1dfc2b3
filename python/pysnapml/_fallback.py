"""Handing work to scikit-learn, and saying so."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ._core import InputError

Result = TypeVar("Result")


class FallbackWarning(UserWarning):
    """scikit-learn is doing the work, because something that was asked for is not native."""

    __module__ = "pysnapml"


class Unsupported(ValueError):
    """What was asked for is valid in scikit-learn, and is not native."""


class Doubtful(ValueError):
    """What was asked for is not native, and scikit-learn may refuse it too."""


NOT_NATIVE = (Unsupported, Doubtful, InputError)


def warn(message: str, category: type[Warning]) -> None:
    """The warning points at the caller of this package."""
    frame, level = inspect.currentframe(), 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def fall_back(why: ValueError, theirs: Callable[[], Result]) -> Result:
    """What may be invalid is tried first, so that scikit-learn's error comes with no warning."""
    message = f"falling back to scikit-learn: {why}"
    if isinstance(why, Unsupported):
        warn(message, FallbackWarning)
        return theirs()
    result = theirs()
    warn(message, FallbackWarning)
    return result


@cache
def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def refuse_others(function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """Raises for the first keyword that is not at the function's default."""
    for name, value in given.items():
        if name not in defaults_of(function):
            raise TypeError(f"{function.__name__} has no parameter {name!r}")
        default = defaults_of(function)[name]
        if value is not default and not (np.isscalar(value) and value == default):
            shown = f"{name}={value!r}" if np.isscalar(value) else name
            raise Unsupported(f"{shown} is not supported natively")
