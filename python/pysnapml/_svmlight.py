import os
from typing import Any

import numpy as np
import sklearn.datasets
from scipy.sparse import csr_matrix

from . import _core
from ._fallback import warn_of_fallback

_READERS = {
    np.dtype(np.float32): _core.load_svmlight_float32,
    np.dtype(np.float64): _core.load_svmlight_float64,
}


def _why_not_native(f: Any, dtype: Any, wants_extras: bool, wants_part: bool) -> str | None:
    if not isinstance(f, str | os.PathLike):
        return "only paths are read natively"
    if os.fspath(f).endswith((".gz", ".bz2")):
        return "compressed files are not read natively"
    if np.dtype(dtype) not in _READERS:
        return f"dtype {np.dtype(dtype)} is not read natively"
    if wants_extras:
        return "multilabel and query_id are not supported natively"
    return "offset and length are not supported natively" if wants_part else None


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
    if reason := _why_not_native(f, dtype, multilabel or query_id, offset != 0 or length >= 0):
        warn_of_fallback(reason)
        return tuple(
            sklearn.datasets.load_svmlight_file(
                f,
                n_features=n_features,
                dtype=dtype,
                multilabel=multilabel,
                zero_based=zero_based,
                query_id=query_id,
                offset=offset,
                length=length,
            )
        )
    if zero_based not in (True, False, "auto"):
        raise ValueError(f"zero_based is {zero_based!r}; it must be True, False or 'auto'")
    os.stat(f)  # Raises the usual FileNotFoundError.
    base = None if zero_based == "auto" else int(not zero_based)
    read = _READERS[np.dtype(dtype)]
    values, indices, starts, columns, labels = read(os.fspath(f), base, max(n_jobs or 0, 0))
    if n_features is not None and n_features < columns:
        raise ValueError(f"n_features is {n_features}, but the file has {columns} features")
    shape = (len(labels), n_features or max(columns, 1))
    return csr_matrix((values, indices, starts), shape=shape), labels
