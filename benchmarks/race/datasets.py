"""The data that the races run on: generated, from Debian, or from SNAPML_DATA_DIR."""

import gzip
import io
import lzma
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_svmlight_file
from sklearn.model_selection import train_test_split

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


class Unavailable(Exception):
    """The data is not on this machine, so its race is skipped."""


@dataclass
class Task:
    X: Any
    X_test: Any
    y: np.ndarray
    y_test: np.ndarray
    classes: int  # 0 for regression


def published(name: str) -> bytes:
    folder = os.environ.get("SNAPML_DATA_DIR")
    if not folder:
        raise Unavailable("SNAPML_DATA_DIR is not set")
    return lzma.decompress((Path(folder) / f"{name}.xz").read_bytes())


def table(name: str, **options: Any) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(published(name)), **options)


def split(X: Any, y: Any, classify: bool, seed: int = 0) -> Task:
    classes = 0
    if classify:
        names, y = np.unique(np.asarray(y), return_inverse=True)
        classes = len(names)
    parts = train_test_split(X, np.asarray(y), test_size=0.2, random_state=seed)
    return Task(parts[0], parts[1], parts[2], parts[3], classes)


def generated(rows: int, columns: int = 28) -> tuple[np.ndarray, np.ndarray]:
    """Noisy labels from products, waves and steps of normal features."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    signal = X @ (rng.standard_normal(columns) / np.sqrt(columns))
    for j in range(0, min(columns, 28) - 3, 4):
        signal += 0.6 * X[:, j] * X[:, j + 1] + np.sin(2 * X[:, j + 2]) * (X[:, j + 3] > 0)
    return X, (signal + rng.logistic(size=rows) * 0.7 > 0).astype(np.int64)


def fashion_mnist(classes: int = 2) -> Task:
    """All ten classes, or two: garments worn on the upper body, and the rest."""
    if not FASHION_MNIST.exists():
        raise Unavailable("the dataset-fashion-mnist package is not installed")

    def read(name: str, header: int) -> np.ndarray:
        raw = gzip.decompress((FASHION_MNIST / f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    def images(part: str) -> np.ndarray:
        return read(f"{part}-images-idx3", 16).reshape(-1, 784).astype(np.float32)

    def labels(part: str) -> np.ndarray:
        kinds = read(f"{part}-labels-idx1", 8)
        return (np.isin(kinds, [0, 2, 4, 6]) if classes == 2 else kinds).astype(np.int64)

    return Task(images("train"), images("t10k"), labels("train"), labels("t10k"), classes)


def bundled(loader: Callable[..., Any], classify: bool, seed: int) -> Task:
    X, y = loader(return_X_y=True)
    return split(X, y, classify, seed)


def numeric(name: str, target: int, seed: int = 0, rows: int | None = None, **options: Any) -> Task:
    cells = table(name, header=None, nrows=rows, **options).to_numpy(np.float32)
    X = np.ascontiguousarray(np.delete(cells, target, axis=1))
    return split(X, cells[:, target], True, seed)


def news20() -> Task:
    X, y = load_svmlight_file(io.BytesIO(published("news20-counts.svm")), dtype=np.float32)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return split(X, y, True)


def from_frame(frame: pd.DataFrame, target: Any, classify: bool, seed: int) -> Task:
    frame = frame.dropna(subset=[target])
    X = frame.drop(columns=[target]).rename(columns=lambda name: f"x{name}".replace(" ", "_"))
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].fillna("none").astype("category")
    return split(X, frame[target], classify, seed)


def adult(seed: int) -> Task:
    parts = [table(f"adult-{part}.csv", header=None) for part in ("train", "test")]
    frame = pd.concat(parts, ignore_index=True)
    frame[14] = frame[14].str.rstrip(".")
    return from_frame(frame, 14, True, seed)


def hflights(seed: int) -> Task:
    leaks = ["ArrTime", "ActualElapsedTime", "AirTime", "TaxiIn"]
    return from_frame(table("hflights.csv").drop(columns=leaks), "ArrDelay", False, seed)


def numeric_hflights() -> Task:
    """Its columns of numbers, as every library takes them."""
    task = hflights(0)
    X, X_test = (
        np.ascontiguousarray(part.select_dtypes("number").fillna(0), dtype=np.float32)
        for part in (task.X, task.X_test)
    )
    return Task(X, X_test, task.y, task.y_test, 0)


def bike(seed: int) -> Task:
    frame = table("bike-hour.csv").drop(columns=["casual", "registered"])
    return from_frame(frame, "cnt", False, seed)


def a9a(seed: int) -> Task:
    X, y = load_svmlight_file(io.BytesIO(published("a9a-train.svm")), dtype=np.float32)
    return split(X.toarray(), y, True, seed)


# Each with the rounds that it is raced at.
TRAINING: dict[str, tuple[Callable[[], Task], int]] = {
    "tall": (lambda: split(*generated(1_250_000), classify=True), 100),
    "wide": (fashion_mnist, 100),
    "one-hot": (lambda: numeric("covertype.csv", 54), 30),
    "sparse": (news20, 10),
    "small": (lambda: numeric("higgs-train.tsv", 0, rows=6250, sep="\t"), 100),
}

# Each takes the seed of its split into training and test rows.
TABLES: dict[str, Callable[[int], Task]] = {
    "diabetes": lambda seed: bundled(load_diabetes, False, seed),
    "breast-cancer": lambda seed: bundled(load_breast_cancer, True, seed),
    "digits": lambda seed: bundled(load_digits, True, seed),
    "wine": lambda seed: from_frame(table("wine-white.csv", sep=";"), "quality", False, seed),
    "higgs": lambda seed: numeric("higgs-train.tsv", 0, seed, sep="\t"),
    "bike": bike,
    "letter": lambda seed: from_frame(table("letter.csv"), "letter", True, seed),
    "a9a": a9a,
    "bank": lambda seed: from_frame(table("bank.csv", sep=";"), "y", True, seed),
    "adult": adult,
    "hflights": hflights,
    "covertype": lambda seed: numeric("covertype.csv", 54, seed),
}
