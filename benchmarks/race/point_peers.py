"""The peers' clusters, projections and searches. Each returns the number that time_points does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn import cluster, decomposition
from sklearn.neighbors import NearestNeighbors

from .boosters import THREADS

Peers = dict[str, Callable[[], float]]


def kmeans(X: np.ndarray, k: int, start: np.ndarray | None) -> Peers:
    """Twenty steps over all the rows. superkmeans always draws its own start, at random."""
    import faiss
    from sklearnex.cluster import KMeans
    from superkmeans import SuperKMeans

    def like_sklearn(kind: Any) -> float:
        init = "k-means++" if start is None else start
        return float(
            kind(k, init=init, n_init=1, max_iter=20, tol=0, random_state=0).fit(X).inertia_
        )

    def with_faiss() -> float:
        model = faiss.Kmeans(X.shape[1], k, niter=20, max_points_per_centroid=len(X))
        if start is None:
            model.cp.init_method = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
        return float(model.train(X, init_centroids=start))

    def with_superkmeans() -> float:
        whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X), "hierarchical": False}
        SuperKMeans(k, X.shape[1], iters=20, early_termination=False, **whole).train(X)
        return float("nan")

    return {
        "scikit-learn": lambda: like_sklearn(cluster.KMeans),
        "oneDAL": lambda: like_sklearn(KMeans),
        "faiss": with_faiss,
    } | ({"superkmeans": with_superkmeans} if start is not None else {})


def dbscan(X: np.ndarray, eps: float, least: int) -> Peers:
    """The dbscan package takes at most 20 dimensions."""
    from dbscan import DBSCAN as parallel_dbscan
    from sklearnex.cluster import DBSCAN

    def cores(kind: Any) -> float:
        return len(kind(eps=eps, min_samples=least, n_jobs=THREADS).fit(X).core_sample_indices_)

    peers: Peers = {"scikit-learn": lambda: cores(cluster.DBSCAN), "oneDAL": lambda: cores(DBSCAN)}
    if X.shape[1] <= 20:
        doubles = X.astype(np.float64)
        peers["dbscan"] = lambda: parallel_dbscan(doubles, eps, least)[1].sum()
    return peers


def neighbors(X: np.ndarray, queries: np.ndarray, k: int) -> Peers:
    """faiss has no exact search but brute force, which in few dimensions would take minutes."""
    import faiss
    from sklearnex import neighbors as onedal

    def total(kind: Any) -> float:
        found = kind(n_neighbors=k, n_jobs=THREADS).fit(X).kneighbors(queries)
        return float(found[0].sum(dtype=np.float64))

    peers: Peers = {
        "scikit-learn": lambda: total(NearestNeighbors),
        "oneDAL": lambda: total(onedal.NearestNeighbors),
    }
    if X.shape[1] > 20:
        peers["faiss"] = lambda: np.sqrt(faiss.knn(queries, X, k)[0]).sum(dtype=np.float64)
    return peers


def pca(X: np.ndarray, count: int) -> Peers:
    import faiss
    from sklearnex.decomposition import PCA

    def with_faiss() -> float:
        model = faiss.PCAMatrix(X.shape[1], count)
        model.max_points_per_d = len(X)
        model.train(X)
        return float(faiss.vector_to_array(model.eigenvalues)[:count].sum() / (len(X) - 1))

    return {
        "scikit-learn": lambda: decomposition.PCA(count).fit(X).explained_variance_.sum(),
        "oneDAL": lambda: PCA(count).fit(X).explained_variance_.sum(),
        "faiss": with_faiss,
    }


def truncated_svd(X: Any, count: int) -> Peers:
    """The others have none for sparse rows."""
    model = decomposition.TruncatedSVD(count, random_state=0)
    return {"scikit-learn": lambda: model.fit(X).singular_values_.sum()}


def exact_transport(pairs: list[tuple[Any, Any]], places: np.ndarray) -> float:
    """POT's network simplex, on the bins that each two rows have."""
    import ot

    def entries(row: Any) -> tuple[np.ndarray, np.ndarray]:
        bins = row.indices if issparse(row) else np.flatnonzero(row)
        masses = np.asarray(row.data if issparse(row) else row[bins], dtype=np.float64)
        return places[bins], masses / masses.sum()

    total = 0.0
    for pair in pairs:
        (origins, supply), (destinations, demand) = map(entries, pair)
        total += ot.emd2(supply, demand, cdist(origins, destinations), numItermax=10**7)
    return total
