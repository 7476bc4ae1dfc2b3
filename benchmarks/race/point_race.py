"""The race of clusters, projections and searches. Ours run in time_jobs, which keeps its data."""

import io
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from . import datasets, point_peers
from .boosters import THREADS
from .races import Results, Scores, available, in_turns, log
from .report import table

TIME_JOBS = Path("build/benchmarks/time_jobs")


class Ours:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.process = subprocess.Popen(
            [TIME_JOBS, str(THREADS)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def file(self, X: Any, y: Any = None) -> str:
        path = self.folder / str(len(list(self.folder.iterdir())))
        labels = np.zeros(X.shape[0]) if y is None else y
        if issparse(X):
            dump_svmlight_file(X, labels, str(path))
        else:
            cells = np.concatenate([labels, X.ravel()]).astype(np.float32)
            path.write_bytes(struct.pack("=IBII", 0, 0, *X.shape) + cells.tobytes())
        return str(path)

    def run(self, *words: str, pause: float = 0.3, **settings: Any) -> dict[str, float]:
        assert self.process.stdin
        assert self.process.stdout
        # A peer's threads spin for a while after it returns.
        time.sleep(pause)
        pairs = (f"{name}={value}" for name, value in settings.items())
        print(*words, *pairs, file=self.process.stdin, flush=True)
        seconds, result = map(float, self.process.stdout.readline().split())
        return {"seconds": seconds, "result": result}


def timed(work: Callable[[], float]) -> dict[str, float]:
    time.sleep(0.3)
    start = time.perf_counter()
    result = work()
    return {"seconds": time.perf_counter() - start, "result": float(result)}


def race(ours: Callable[[], dict[str, float]], peers: point_peers.Peers) -> Scores:
    return in_turns({"snapml": ours} | {who: partial(timed, work) for who, work in peers.items()})


def blobs(rows: int, columns: int) -> np.ndarray:
    rng = np.random.default_rng(2)
    centres = 3 * rng.standard_normal((20, columns))
    cells = centres[rng.integers(20, size=rows)] + rng.standard_normal((rows, columns))
    return np.asarray(cells, dtype=np.float32)


def word_counts() -> tuple[Any, np.ndarray]:
    text = io.BytesIO(datasets.published("news20-counts.svm"))
    X, y = load_svmlight_file(text, dtype=np.float32)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def dense_tables() -> Iterator[tuple[str, np.ndarray]]:
    yield from available({"Fashion-MNIST": lambda: datasets.fashion_mnist().X})
    yield "1M x 28", datasets.generated(1_000_000)[0]


def clusterings(ours: Ours) -> Iterator[tuple[str, Scores]]:
    for name, X in dense_tables():
        k = 100 if X.shape[1] > 28 else 64
        fit = partial(ours.run, "kmeans", ours.file(X), n_clusters=k, max_iter=20, tol=0)
        given = point_peers.kmeans(X, k, X[:k])
        yield f"KMeans, {name}, from centres", race(partial(fit, ours.file(X[:k])), given)
        yield f"KMeans, {name}, seeded", race(fit, point_peers.kmeans(X, k, None))
    for X, eps in (blobs(300_000, 3), 0.2), (blobs(100_000, 28), 5.0):
        fit = partial(ours.run, "dbscan", ours.file(X), eps=eps, min_samples=10)
        yield f"DBSCAN, {X.shape[1]} dimensions", race(fit, point_peers.dbscan(X, eps, 10))


def searches(ours: Ours) -> Iterator[tuple[str, Scores]]:
    cube = np.random.default_rng(3).random((1_200_000, 3), dtype=np.float32)
    images = available({"Fashion-MNIST": datasets.fashion_mnist})
    tasks = [(name, task.X, task.X_test) for name, task in images]
    for name, X, queries in [*tasks, ("3 dimensions", cube[:1_000_000], cube[1_000_000:])]:
        search = partial(ours.run, "neighbors", ours.file(X), ours.file(queries), n_neighbors=10)
        yield f"10 nearest, {name}", race(search, point_peers.neighbors(X, queries, 10))


def projections(ours: Ours) -> Iterator[tuple[str, Scores]]:
    for name, X in dense_tables():
        count = min(50, X.shape[1] // 2)
        fit = partial(ours.run, "pca", ours.file(X), n_components=count)
        scores = race(fit, point_peers.pca(X, count))
        # The triangle of products, and the reduction to tridiagonal form in doubles.
        operations = X.size * (X.shape[1] + 1) + 8 / 3 * X.shape[1] ** 3
        peak = max(ours.run("peak")["result"] for _ in range(9))
        scores["snapml"]["limit"] = operations / peak
        yield f"PCA, {name}", scores
    for name, (counts, _) in available({"news20": word_counts}):
        fit = partial(ours.run, "truncated-svd", ours.file(counts), n_components=50)
        yield f"TruncatedSVD, {name}", race(fit, point_peers.truncated_svd(counts, 50))


def documents() -> tuple[Any, np.ndarray, np.ndarray]:
    """The news20 messages that have words with vectors, their labels, and those vectors."""
    X, y = word_counts()
    words = datasets.published("news20-words.txt").decode().split()
    columns = {word: column for column, word in enumerate(words)}
    lines = map(str.split, datasets.published("glove-25d.txt").decode().splitlines())
    known = [line for line in lines if line[0] in columns]
    X = X[:, [columns[line[0]] for line in known]].tocsr().sorted_indices()
    kept = X.getnnz(axis=1) > 0
    return X[kept], y[kept], np.array([line[1:] for line in known], dtype=np.float32)


def images() -> tuple[Any, np.ndarray, np.ndarray]:
    task = datasets.fashion_mnist(10)
    return task.X, task.y, np.indices((28, 28), dtype=np.float32).reshape(2, -1).T


def movers(ours: Ours) -> Iterator[tuple[str, Scores]]:
    """Our times are for each pair of 500 queries and all the other rows."""
    for name, (X, y, places) in available({"news20": documents, "Fashion-MNIST": images}):
        files = ours.file(X[500:], y[500:]), ours.file(X[:500], y[:500]), ours.file(places)
        runs = {f"ACT-{act}": partial(ours.run, "movers", *files, act=act) for act in (0, 1, 3)}
        scores = in_turns(dict(runs))
        for score in scores.values():
            score["seconds"] /= 500 * (X.shape[0] - 500)
        pairs = [(X[i], X[500 + i]) for i in range(500)]
        exact = timed(partial(point_peers.exact_transport, pairs, places))
        scores["POT"] = {"seconds": exact["seconds"] / len(pairs) / THREADS}
        yield name, scores


def run(*parts: Callable[[Ours], Iterator[tuple[str, Scores]]]) -> Results:
    results = {}
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            ours = Ours(folder)
            with ours.process:
                for name, scores in part(ours):
                    log(name, scores)
                    results[name] = scores
    return results


def points_table(results: Results) -> str:
    rows = []
    for name, scores in results.items():
        ours = scores["snapml"]
        peers = {who: score for who, score in scores.items() if who != "snapml"}
        ranked = sorted(peers, key=lambda who: peers[who]["seconds"])
        best = next(who for who in ranked if who != "superkmeans")
        limit = f" ({ours['seconds'] / ours['limit']:.2f}x the limit)" if "limit" in ours else ""
        difference = ours["result"] / peers["scikit-learn"]["result"] - 1
        rows.append(
            [
                name,
                f"{ours['seconds']:.3g}{limit}",
                ", ".join(f"{who} {peers[who]['seconds']:.3g}" for who in ranked),
                f"**{peers[best]['seconds'] / ours['seconds']:.1f}x**",
                f"{difference:+.0e}" if difference else "the same",
            ]
        )
    return table(["Work", "Our s", "Peers' s", "Lead", "Result against scikit-learn's"], rows)


def movers_table(results: Results) -> str:
    rows = [
        [
            f"{name}, {bound}",
            f"{score['seconds'] * 1e9:,.0f}",
            f"{scores['POT']['seconds'] * 1e9:,.0f}",
            f"**{scores['POT']['seconds'] / score['seconds']:,.0f}x**",
            f"{score['result']:.3f}",
        ]
        for name, scores in results.items()
        for bound, score in scores.items()
        if bound != "POT"
    ]
    return table(["Data, bound", "Our ns a pair", "POT's", "Lead", "Our precision at 10"], rows)


RACES: dict[str, Callable[[], Results]] = {
    "points": partial(run, clusterings, searches, projections),
    "movers": partial(run, movers),
}
TABLES = {"points": points_table, "movers": movers_table}
