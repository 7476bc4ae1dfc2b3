"""Writes pysnapml/__init__.pyi, which shows editors and type checkers the constructors' keywords.

Those are put together when the package is imported. Run this after changing a parameter, with the
package installed.
"""

import inspect
import subprocess
from numbers import Integral
from pathlib import Path
from typing import Any

import pysnapml
from sklearn.utils._param_validation import Hidden, Interval, StrOptions

STUB = Path(__file__).parents[1] / "python" / "pysnapml" / "__init__.pyi"

_SEED = "int | RandomState | None"
_BY_NAME = {
    "n_jobs": "int | None",
    "device": "str",
    "verbose": "int",
    "random_state": _SEED,
    "penalty": "str | None",
}
_BY_KIND = {
    "integer": "int",
    "real": "float",
    "amount": "float | str",
    "boolean": "bool",
    "integers": "Sequence[int]",
    "text": "str | dict[Any, float]",
}
_BY_CONSTRAINT = {
    None: "None",
    "boolean": "bool",
    "array-like": "ArrayLike",
    callable: "Callable[..., Any]",
    dict: "dict[Any, Any]",
    list: "list[Any]",
}


def _literal(words: Any) -> str:
    """Long lists would not help."""
    return f"Literal{sorted(words)!r}" if len(words) < 10 else "str"


def _of_constraint(constraint: Any) -> str:
    if isinstance(constraint, Interval):
        return "int" if constraint.type is Integral else "float"
    if isinstance(constraint, StrOptions):
        return _literal(constraint.options)
    return _BY_CONSTRAINT.get(constraint, "Any")


def _type_of(cls: Any, name: str) -> str:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if constraints := getattr(cls, "_parameter_constraints", {}).get(name):
        shown = (_of_constraint(each) for each in constraints if not isinstance(each, Hidden))
        return " | ".join(sorted(dict.fromkeys(shown), key="None".__eq__))
    native = next(each for each in cls._native.defaults() if each.name == name)
    choices = native.allowed.removeprefix("one of ").split(", ")
    own = _literal(choices) if native.kind == "choice" else _BY_KIND[native.kind]
    return own + " | None" if native.value in ("auto", "") else own


def _class_stub(cls: Any, module: str) -> str:
    parameters = ["self"]
    for each in inspect.signature(cls).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        parameters.append(f"{each.name}: {_type_of(cls, each.name)} = {each.default!r}")
    name = cls.__name__
    return f"class {name}({module}.{name}):\n    def __init__({', '.join(parameters)}) -> None: ..."


def stub() -> str:
    modules = dict(inspect.getmembers(pysnapml, inspect.ismodule))
    imports, classes = [], []
    for name in sorted(set(pysnapml.__all__) - {"__version__"}):
        item = getattr(pysnapml, name)
        source = Path(inspect.getfile(item)).stem if inspect.isfunction(item) else None
        if inspect.isclass(item) and hasattr(item, "_native"):
            module = next(key for key in modules if f"class {name}(" in _text_of(modules[key]))
            imports.append(f"from . import {module}")
            classes.append(_class_stub(item, module))
        else:
            module = source or {"Progress": "_core", "FallbackWarning": "_fallback"}[name]
            imports.append(f"from .{module} import {name} as {name}")
    head = """# Written by scripts/write_stub.py.
from collections.abc import Callable, Sequence
from typing import Any, Literal
from numpy.random import RandomState
from numpy.typing import ArrayLike"""
    text = "\n".join(
        [head, *imports, "__version__: str", f"__all__ = {pysnapml.__all__!r}", *classes]
    )
    for step in (["check", "--fix-only", "--quiet"], ["format"]):
        command = ["ruff", *step, "--stdin-filename", str(STUB)]
        text = subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout
    return text


def _text_of(module: Any) -> str:
    return inspect.getsource(module) if module.__file__.endswith(".py") else ""


if __name__ == "__main__":
    STUB.write_text(stub())
