"""NumPy, SciPy and pandas input as the core's datasets, without a copy where a view will do."""

from collections.abc import Container
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import _check_sample_weight, check_array, validate_data

from . import _core

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Features(NamedTuple):
    """Checked rows. A category is its position among its column's names."""

    matrix: Any
    names: list[str]
    categories: list[list[str]]

    def dataset(self) -> _core.Data:
        data = dataset(self.matrix)
        if self.names or self.categories:
            data.describe(self.names, self.categories)
        return data


def dataset(matrix: Any) -> _core.Data:
    """Of an array, or of CSR or CSC, of floats or doubles."""
    if isinstance(matrix, np.ndarray):
        return _core.Data.dense(matrix if matrix.flags.aligned else matrix.copy())
    arrays = map(np.ascontiguousarray, (matrix.indptr, matrix.indices, matrix.data))
    data = _core.Data.sparse(matrix.format == "csr", matrix.shape[0], matrix.shape[1], *arrays)
    try:
        if not matrix.has_canonical_format:
            data.check_entries()
    except _core.InputError:
        # SciPy reads repeated entries as their sum.
        summed = matrix.copy()
        summed.check_format()
        summed.sum_duplicates()
        return dataset(summed)
    return data


def doubles(values: NDArray[Any]) -> NDArray[np.float64]:
    """Contiguous and aligned. They are copied only if they are not."""
    same = np.ascontiguousarray(values, dtype=np.float64)
    return same if same.flags.aligned else same.copy()


def sorted_names(values: Any) -> tuple[list[str], NDArray[np.float64]]:
    """The distinct texts of some values, sorted, and the position of each value among them."""
    texts = list(map(str, values.tolist()))
    names = sorted(set(texts))
    positions = {name: position for position, name in enumerate(names)}
    return names, np.fromiter(map(positions.__getitem__, texts), np.float64, len(texts))


def is_frame(X: Any) -> bool:
    return hasattr(X, "isetitem")


def encode_frame(frame: Any, known: Container[int] = ()) -> tuple[Any, list[list[str]]]:
    """Replaces categorical and text columns by codes, and objects that are numbers by those.

    ``known`` are the positions that hold categories in a model, whatever these rows look like.
    """
    categories: list[list[str]] = [[] for _ in frame.columns]
    encoded = frame
    for position, dtype in enumerate(frame.dtypes):
        # The core itself finds a number among a model's categories.
        if dtype.kind not in ("OUb" if position in known else "OU"):
            continue
        codes, values = frame.iloc[:, position].factorize()
        are_numbers = all(isinstance(value, Number | np.bool_) for value in values.tolist())
        if are_numbers and dtype.name != "category" and position not in known:
            cells = np.array(values.tolist(), dtype=np.float64)
        else:
            categories[position], cells = sorted_names(values)
        encoded = frame.copy(deep=False) if encoded is frame else encoded
        encoded.isetitem(position, np.append(cells, np.nan)[codes])
    return encoded, categories if any(categories) else []


def _plain_matrix(X: Any, dtypes: tuple[np.dtype[Any], ...]) -> Any:
    """X as the core takes it, if it is of a common kind and has nothing to complain of, or None.

    scikit-learn's checks take longer than a small fit, or than thousands of predictions.
    """
    if type(X) is list:
        X = np.asarray(X)
    elif is_frame(X):
        X = None if hasattr(X, "sparse") else X.to_numpy()
    if not (type(X) is np.ndarray or (issparse(X) and X.format in ("csr", "csc"))):
        return None
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        return None
    if X.dtype in dtypes:
        return X
    return X.astype(dtypes[0]) if X.dtype.kind != "f" else None


def _checks(dtypes: tuple[np.dtype[Any], ...], may_be_empty: bool) -> dict[str, Any]:
    return {
        "accept_sparse": ["csr", "csc"],
        "dtype": list(dtypes),
        "ensure_all_finite": False,
        "ensure_min_samples": 0 if may_be_empty else 1,
    }


def matrix(X: Any, name: str, *, may_be_empty: bool = False) -> Any:
    """X checked as scikit-learn does, but for its cells, which the core looks at."""
    plain = _plain_matrix(X, FLOATS)
    return (
        check_array(X, input_name=name, **_checks(FLOATS, may_be_empty)) if plain is None else plain
    )


def features(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    dtypes: tuple[np.dtype[Any], ...] = FLOATS,
    categorical: Container[int] | None = None,
    may_be_empty: bool = False,
) -> Features:
    """The same for an estimator, whose columns X must have or, with ``reset``, gives.

    Unless ``categorical`` is None, a frame may have categories, and has them at those positions.
    """
    categories: list[list[str]] = []
    # A frame takes longer to list its types than one row of numbers takes to convert and predict.
    if (
        categorical is not None
        and is_frame(X)
        and (reset or categorical or len(X) > 1 or X.to_numpy().dtype.kind == "O")
    ):
        X, categories = encode_frame(X, categorical)
    own = vars(estimator)
    names = X.columns.tolist() if is_frame(X) else []
    are_all_text = all(type(name) is str for name in names) and len(set(names)) == len(names)
    if reset and are_all_text and (plain := _plain_matrix(X, dtypes)) is not None:
        own.pop("feature_names_in_", None)
        own["n_features_in_"] = plain.shape[1]
        if names:
            own["feature_names_in_"] = np.array(names, dtype=object)
        return Features(plain, names, categories)
    known = np.asarray(own["feature_names_in_"]).tolist() if "feature_names_in_" in own else []
    plain = None if reset or names != known else _plain_matrix(X, dtypes)
    if plain is None or plain.shape[1] != own["n_features_in_"]:
        plain = validate_data(estimator, X, reset=reset, **_checks(dtypes, may_be_empty))
    return Features(plain, list(own.get("feature_names_in_", [])) if reset else [], categories)


def weights(values: Any, X: Any) -> NDArray[np.float64] | None:
    """Sample weights as contiguous doubles."""
    if values is None:
        return None
    if X.shape[0] == 0 == np.size(values):
        return None
    is_plain = type(values) is np.ndarray and values.dtype.kind in "biuf"
    if not (is_plain and values.shape == X.shape[:1]):
        values = _check_sample_weight(values, X, allow_all_zero_weights=True)
    return doubles(values)


def offsets(values: Any, rows: int) -> NDArray[np.float64] | None:
    """Offsets as contiguous doubles. A single number stands for every row."""
    if values is None or rows == 0 == np.size(values):
        return None
    if np.isscalar(values):
        return np.full(rows, values, dtype=np.float64)
    array = check_array(values, ensure_2d=False, dtype=np.float64, order="C", input_name="offset")
    if len(array) != rows:
        raise ValueError(f"offset has {len(array)} rows, but X has {rows}")
    return doubles(array)
