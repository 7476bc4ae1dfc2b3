"""NumPy, SciPy and pandas input as the core's datasets, without a copy where a view will do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from . import _core

FLOATS = [np.float64, np.float32]


def sorted_names(values: Any) -> tuple[list[str], NDArray[Any]]:
    """The distinct texts of some values, sorted, and the position of each value among them."""
    texts = [str(value) for value in values]
    names = sorted(set(texts))
    positions = {name: position for position, name in enumerate(names)}
    return names, np.array([positions[text] for text in texts], dtype=np.float64)


def is_frame(X: Any) -> bool:
    return hasattr(X, "isetitem")


def _encode_frame(frame: Any) -> tuple[Any, list[list[str]]]:
    """Replaces a data frame's categorical and text columns by codes."""
    import pandas as pd

    categories: list[list[str]] = [[] for _ in frame.columns]
    encoded = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        column = column.infer_objects()
        if column.dtype.kind != "O":
            continue
        codes, values = pd.factorize(column)
        categories[position], positions = sorted_names(values)
        encoded.isetitem(position, np.append(positions, np.nan)[codes])
    return encoded, categories if any(categories) else []


def features(estimator: Any, X: Any, *, reset: bool, dtype: Any = FLOATS) -> tuple[_core.Data, Any]:
    """Checks X as scikit-learn does. Returns it as a dataset and as an array."""
    categories: list[list[str]] = []
    if is_frame(X):
        X, categories = _encode_frame(X)
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse=["csr", "csc"],
        dtype=dtype,
        ensure_all_finite=False,
    )
    if issparse(X):
        if not X.has_canonical_format:
            # SciPy reads repeated entries as their sum.
            X = X.copy()
            X.sum_duplicates()
        arrays = (np.ascontiguousarray(array) for array in (X.indptr, X.indices, X.data))
        data = _core.Data.sparse(X.format == "csr", X.shape[0], X.shape[1], *arrays)
    else:
        data = _core.Data.dense(np.require(X, requirements="A"))
    data.describe(list(getattr(estimator, "feature_names_in_", [])), categories)
    return data, X


def numbers(values: Any, name: str, rows: int) -> NDArray[Any] | None:
    """Weights or offsets as contiguous doubles. A single number stands for every row."""
    if values is None:
        return None
    if np.isscalar(values):
        return np.full(rows, values, dtype=np.float64)
    array = check_array(values, ensure_2d=False, dtype=np.float64, order="C", input_name=name)
    if len(array) != rows:
        raise ValueError(f"{name} has {len(array)} rows, but X has {rows}")
    return np.ravel(array)
