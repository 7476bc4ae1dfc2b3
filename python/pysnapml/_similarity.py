"""Word and Earth Mover's Distance. Rows are histograms over bins, and are scaled to sum to 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _data, _ranks

Found = tuple[NDArray[np.float64], NDArray[np.int64]]


def _found(lists: Any, k: int) -> Found:
    _, distances, indices = lists
    return distances.reshape(-1, k), indices.view(np.int64).reshape(-1, k)


def _transport(
    bins: Any,
    metric: str | None,
    X: Any,
    Y: Any,
    k: int | None,
    act: int,
    symmetric: bool,
    n_jobs: int | None,
    device: str,
    communicator: Any,
) -> Any:
    with _ranks.joined(communicator) as ranks:
        ground = _data.dataset(_data.matrix(bins, "W" if metric else "costs"))
        rows, queries = (
            _data.dataset(_data.matrix(given, name, may_be_empty=ranks is not None))
            for given, name in ((X, "X"), (Y, "Y"))
        )
        place = _core.Place(n_jobs, device)
        result = _core.transport(ground, metric, rows, queries, k, act, symmetric, place, ranks)
    return result if k is None else _found(result, k)


def compute_ground_distances(
    W: Any, metric: str = "euclidean", *, n_jobs: int | None = None, device: str = "cpu"
) -> NDArray[np.float64]:
    """The "euclidean" or "cosine" distance between each two rows of W, as costs between bins."""
    vectors = _data.dataset(_data.matrix(W, "W"))
    return _core.ground_distances(vectors, metric, _core.Place(n_jobs, device))


def word_movers_distance(
    W: Any,
    X: Any,
    Y: Any,
    *,
    act: int = 0,
    symmetric: bool = True,
    metric: str = "euclidean",
    n_jobs: int | None = None,
    device: str = "cpu",
    communicator: Any = None,
) -> NDArray[np.float64]:
    """Lower bounds on the cost of moving each row of X onto each query of Y, as rows x queries.

    W has a vector for each column of X and Y. With ``act`` 0 this is the relaxed distance, and more
    come nearer to the exact one. If ``symmetric``, the dearer direction counts. With a
    ``communicator``, each rank's queries meet the rows of all.
    """
    return _transport(W, str(metric), X, Y, None, act, symmetric, n_jobs, device, communicator)


def earth_movers_distance(
    costs: Any,
    X: Any,
    Y: Any,
    *,
    act: int = 0,
    symmetric: bool = True,
    n_jobs: int | None = None,
    device: str = "cpu",
    communicator: Any = None,
) -> NDArray[np.float64]:
    """As ``word_movers_distance``, given the cost from each bin of X to each of Y."""
    return _transport(costs, None, X, Y, None, act, symmetric, n_jobs, device, communicator)


def word_movers_neighbors(
    W: Any,
    X: Any,
    Y: Any,
    k: int,
    *,
    act: int = 0,
    symmetric: bool = True,
    metric: str = "euclidean",
    n_jobs: int | None = None,
    device: str = "cpu",
    communicator: Any = None,
) -> Found:
    """The distances and numbers of each query's nearest k rows. It does not hold all pairs."""
    return _transport(W, str(metric), X, Y, k, act, symmetric, n_jobs, device, communicator)


def earth_movers_neighbors(
    costs: Any,
    X: Any,
    Y: Any,
    k: int,
    *,
    act: int = 0,
    symmetric: bool = True,
    n_jobs: int | None = None,
    device: str = "cpu",
    communicator: Any = None,
) -> Found:
    """As ``word_movers_neighbors``, given the cost from each bin of X to each of Y."""
    return _transport(costs, None, X, Y, k, act, symmetric, n_jobs, device, communicator)


def _numbered(row_labels: Any, query_labels: Any) -> list[NDArray[np.float64]]:
    _, numbers = np.unique(np.concatenate([row_labels, query_labels]), return_inverse=True)
    return np.split(numbers.astype(np.float64), [len(row_labels)])


def evaluate_topk(
    distances: Any, row_labels: Any, query_labels: Any, k: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], float]:
    """From rows x queries, the distances and numbers of each one's nearest k, and precision."""
    table = np.ascontiguousarray(distances, dtype=np.float64)
    if table.shape != (wanted := (len(row_labels), len(query_labels))):
        raise ValueError(f"distances has shape {table.shape}; for these labels it must be {wanted}")
    rows, queries = _numbered(row_labels, query_labels)
    lists, precision = _core.top_k(table, rows, queries, k)
    return *_found(lists, k), precision


def precision_at_k(indices: Any, row_labels: Any, query_labels: Any, k: int | None = None) -> float:
    """The mean share of a query's first k neighbours, or of all, that have its label."""
    found = np.ascontiguousarray(indices, dtype=np.uint64)
    if found.ndim != 2:
        raise ValueError("indices must have a row for each query")
    rows, queries = _numbered(row_labels, query_labels)
    return _core.precision_at_k(found, rows, queries, found.shape[1] if k is None else k)
