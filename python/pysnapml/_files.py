"""Data files."""

import os
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.datasets import load_svmlight_file as their_load_svmlight_file
from sklearn.utils import column_or_1d

from . import _core, _data
from ._estimator import Path
from ._fallback import NOT_NATIVE, Doubtful, Unsupported, fall_back, refuse_others


def _csr(arrays: Any, shape: tuple[int, int]) -> Any:
    kind = csr_matrix if get_config()["sparse_interface"] == "spmatrix" else csr_array
    values, indices, starts = arrays
    # SciPy would widen the indices to match.
    return kind(
        (values, indices, starts.astype(np.int32) if len(values) < 2**31 else starts), shape=shape
    )


def _read_svmlight(f: Any, n_features: Any, dtype: Any, zero_based: Any, n_jobs: int | None) -> Any:
    if not isinstance(f, str | os.PathLike):
        raise Unsupported("only paths are read natively")
    if os.fspath(f).endswith((".gz", ".bz2")):
        raise Unsupported("compressed files are not read natively")
    if np.dtype(dtype) not in _data.FLOATS:
        raise Unsupported(f"dtype {np.dtype(dtype)} is not read natively")
    if zero_based not in (True, False, "auto"):
        raise Doubtful(f"zero_based is {zero_based!r}")
    os.stat(f)  # Raises the usual FileNotFoundError.
    base = None if zero_based == "auto" else int(not zero_based)
    parts = _core.load_svmlight(os.fspath(f), np.dtype(dtype) == np.float32, base, n_jobs)
    rows, columns = parts["shape"]
    if parts["class_names"] or parts["dropped_rows"] or len(parts["targets"]) != rows:
        raise Doubtful(f"{f} has a label that is missing or is not a number")
    if n_features is not None and n_features < columns:
        raise ValueError(f"n_features is {n_features}, but the file has {columns} features")
    return _csr(parts["features"], (rows, n_features or max(columns, 1))), parts["targets"]


def load_svmlight_file(
    f: Any,
    *,
    n_features: int | None = None,
    dtype: Any = np.float64,
    multilabel: bool = False,
    zero_based: bool | str = "auto",
    query_id: bool = False,
    offset: int = 0,
    length: int = -1,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """Read an svmlight file in parallel, as ``sklearn.datasets.load_svmlight_file`` does.

    Returns a CSR matrix and the labels. Indices need not be sorted.
    """
    others = {"multilabel": multilabel, "query_id": query_id, "offset": offset, "length": length}
    own = {"n_features": n_features, "dtype": dtype, "zero_based": zero_based}
    try:
        refuse_others(their_load_svmlight_file, others)
        return tuple(_read_svmlight(f, n_features, dtype, zero_based, n_jobs))
    except NOT_NATIVE as error:
        why = error
    try:
        return tuple(fall_back(why, lambda: their_load_svmlight_file(f, **own, **others)))
    except ValueError:
        # The core's message has the line.
        if isinstance(why, _core.InputError):
            raise why from None
        raise


def _as_frame(X: Any, names: list[str], categories: list[list[str]]) -> Any:
    import pandas as pd

    frame = pd.DataFrame(X if isinstance(X, np.ndarray) else X.toarray(), columns=names or None)
    for position, known in enumerate(categories):
        if known:
            codes = frame.iloc[:, position].fillna(-1).astype(np.int32)
            frame.isetitem(position, pd.Categorical.from_codes(codes, known))
    return frame


def load_snap_file(
    f: Path, *, as_frame: bool | None = None, with_extras: bool = False, n_jobs: int | None = None
) -> tuple[Any, ...]:
    """Read a snap file, in our layout or IBM's. Returns X, and y or None.

    X is an array or a CSR matrix. With ``as_frame`` it is a data frame, as it is by default if it
    has categories. ``with_extras`` adds a dict of the file's ``sample_weight`` and ``offset``, to
    pass to ``fit``; a file that has either needs it.
    """
    os.stat(f)  # Raises the usual FileNotFoundError.
    parts = _core.load_snap(os.fspath(f), n_jobs)
    X, y = parts["features"], parts["targets"]
    if isinstance(X, tuple):
        X = _csr(X, parts["shape"])
    if as_frame or (as_frame is None and any(parts["categories"])):
        X = _as_frame(X, parts["column_names"], parts["categories"])
    if parts["class_names"]:
        y = np.array(parts["class_names"])[y.astype(np.intp)]
    extras = {name: parts[name] for name in ("sample_weight", "offset") if len(parts[name])}
    if extras and not with_extras:
        raise ValueError(f"{f} has {' and '.join(extras)}, so it needs with_extras=True")
    if len(extras.get("offset", ())) > X.shape[0]:
        extras["offset"] = extras["offset"].reshape(X.shape[0], -1)
    found = (X, y if len(y) == X.shape[0] else None)
    return (*found, extras) if with_extras else found


def dump_snap_file(
    X: Any, y: Any, f: Path, *, sample_weight: Any = None, offset: Any = None, ibm: bool = False
) -> None:
    """Write a snap file, with a data frame's names and categories. y may be text, or None.

    With ``ibm`` it has IBM's layout, which holds only floats and numeric labels.
    """
    names: list[str] = []
    categories: list[list[str]] = []
    if _data.is_frame(X):
        names = [str(name) for name in X.columns]
        X, categories = _data.encode_frame(X)
    rows = _data.matrix(X, "X", may_be_empty=True)
    data = _data.Features(rows, names, categories).dataset()
    targets = None
    class_names: list[str] = []
    if y is not None:
        y = column_or_1d(y)
        are_text = (
            {isinstance(label, str) for label in y.tolist()} if y.dtype.kind in "OU" else {False}
        )
        if len(are_text) > 1:
            raise ValueError("y has text, and also numbers or missing labels")
        if True not in are_text:
            targets = _data.doubles(y)
        else:
            class_names, targets = _data.sorted_names(y)
    data.label(
        targets,
        class_names,
        _data.weights(sample_weight, rows),
        _data.offsets(offset, rows.shape[0]),
    )
    _core.save_snap(data, os.fspath(f), ibm)
