"""The snapml program under mpirun: its speed on two ranks, and its traffic and memory on more."""

import json
import math
import os
import statistics
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer

from . import boosters, datasets, workers
from .report import table

PROGRAM = os.environ.get("SNAPML_PROGRAM", "build/snapml")
ROUNDS = 100
RANKS = (2, 4, 8, 16)
NODES = 64
# The seconds that a message takes, and the bytes in a second.
NETWORKS = {"InfiniBand": (2e-6, 12.5e9), "Ethernet": (30e-6, 1.25e9)}

BOOSTING = (
    f"snapboost-classifier --num-round {ROUNDS} --max-depth {boosters.DEPTH} --subsample 1 "
    f"--colsample-bynode 1 --learning-rate {boosters.RATE} --lambda-l2 {boosters.LAMBDA} "
    f"--min-child-weight {boosters.MIN_CHILD_WEIGHT}"
)
TALL_FITS = {
    "SnapBoost": BOOSTING,
    "logistic": "logistic-regression",
    "forest": "random-forest-classifier --n-estimators 32 --max-depth 10",
}
LASSO = "logistic-regression --penalty l1 --regularizer 0.1"
SPARSE_FITS = {
    "sparse logistic": "logistic-regression",
    "the same by dual CoCoA": "logistic-regression --dual true",
    "sparse SVM, by dual CoCoA": "svm",
    "sparse L1 logistic": LASSO,
    "the same by primal CoCoA": f"{LASSO} --solver coordinate_descent",
}

Report = dict[str, Any]


def snapml(*arguments: Any, ranks: int = 1) -> Report:
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, PROGRAM, *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return dict(json.loads(printed or "{}"))


def train(fit: str, data: Path, ranks: int = 1, threads: int = 1) -> Report:
    estimator, *flags = fit.split()
    model = data.with_suffix(".model")
    return snapml(
        "train", estimator, data, *flags, "-o", model, "--threads", threads, "--json", ranks=ranks
    )


def save_dense(X: np.ndarray, y: np.ndarray, path: Path) -> Path:
    """By way of IBM's layout, which is a header and the two arrays."""
    header = np.array([(0, 0, *X.shape)], "u4,u1,u4,u4")
    path.with_suffix(".ibm").write_bytes(header.tobytes() + y.astype("f4").tobytes() + X.tobytes())
    snapml("convert", path.with_suffix(".ibm"), path)
    return path


def save_news20(path: Path) -> Path:
    task = datasets.news20()
    text = path.with_suffix(".svm")
    dump_svmlight_file(TfidfTransformer().fit_transform(task.X), task.y % 2, str(text))
    snapml("convert", text, path, "--precision", "float")
    return path


def medians(runs: dict[str, Callable[[], tuple[float, float]]], repeats: int) -> list[list[str]]:
    """The runs take turns, as the machine's speed drifts. The first two are ours."""
    outcomes = list(zip(*([run() for run in runs.values()] for _ in range(repeats)), strict=True))
    seconds = [statistics.median(each for each, _ in own) for own in outcomes]
    return [
        [name, f"{own:.3g}", f"{own / seconds[1]:.2f}", f"{outcome[0][1]:.4f}"]
        for name, own, outcome in zip(runs, seconds, outcomes, strict=True)
    ]


def speed(task: datasets.Task, data: Path, test: Path) -> str:
    def ours(name: str) -> dict[str, Callable[[], tuple[float, float]]]:
        def run(ranks: int) -> tuple[float, float]:
            seconds = train(TALL_FITS[name], data, ranks, 2 // ranks)["train_seconds"]
            return seconds, snapml("evaluate", data.with_suffix(".model"), test, "--json")[
                "log_loss"
            ]

        return {f"{name}, one process": lambda: run(1), f"{name}, two ranks": lambda: run(2)}

    peers = {
        "XGBoost, two workers": lambda: workers.time_xgboost(task, ROUNDS),
        "LightGBM, two workers": lambda: workers.time_lightgbm(task, ROUNDS, False),
        "LightGBM quantized, two workers": lambda: workers.time_lightgbm(task, ROUNDS, True),
    }
    rows = (
        medians(ours("SnapBoost") | peers, 5)
        + medians(ours("logistic"), 15)
        + medians(ours("forest"), 5)
    )
    return table(["", "Seconds", "Over our two ranks", "Test loss"], rows)


def extrapolate(counts: list[float]) -> float:
    """A sum costs each rank the same on any number of ranks, and a roll call grows with them."""
    terms = np.array([[1, 1 / ranks, ranks] for ranks in (*RANKS, NODES)])
    weights = np.linalg.lstsq(terms[:-1], counts, rcond=None)[0]
    return max(float(terms[-1] @ weights), counts[-1])


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size > 1e7 else 2}f}"


def traffic(reports: dict[str, list[Report]]) -> str:
    def cell(report: Report) -> str:
        return f"{report['traffic']['rounds']:,} / {megabytes(report['traffic']['bytes'])}"

    header = ["Rounds / MB", *(f"{ranks} ranks" for ranks in RANKS)]
    return table(header, ([name, *map(cell, own)] for name, own in reports.items()))


def projection(reports: dict[str, list[Report]], data: Path) -> str:
    rows = []
    for name in ("SnapBoost", "logistic"):
        rounds, size = (
            extrapolate([report["traffic"][key] for report in reports[name]])
            for key in ("rounds", "bytes")
        )
        work = statistics.median(
            train(TALL_FITS[name], data, 1, 2)["train_seconds"] for _ in range(5)
        )
        times = [
            work + rounds * math.log2(NODES) * latency + size / rate
            for latency, rate in NETWORKS.values()
        ]
        rows.append(
            [
                name,
                f"{rounds:,.0f} / {megabytes(size)}",
                *(f"{each:.3g}" for each in (work, *times)),
            ]
        )
    return table(
        [
            f"Projected on {NODES} nodes",
            "Rounds / MB",
            "Computing, s",
            *(f"{name}, s" for name in NETWORKS),
        ],
        rows,
    )


def memory(reports: dict[str, list[Report]], data: Path) -> str:
    rows = [
        [
            name,
            *(f"{report['peak_memory_mb']:.0f}" for report in (train(fit, data), *reports[name])),
        ]
        for name, fit in TALL_FITS.items()
    ]
    estimates = [
        snapml("info", data, "--ranks", ranks, "--threads", 1, "--json") for ranks in (1, *RANKS)
    ]
    rows += [
        [f"`info`'s estimate, {family}", *(str(each["memory_mb"][family]) for each in estimates)]
        for family in ("snapboost", "linear")
    ]
    return table(["Peak MiB of a rank", "Alone", *(f"{ranks} ranks" for ranks in RANKS)], rows)


def clusters() -> str:
    task = datasets.split(*datasets.generated(1_250_000), classify=True)
    with TemporaryDirectory() as name:
        folder = Path(name)
        tall = save_dense(task.X, task.y, folder / "tall.snap")
        test = save_dense(task.X_test, task.y_test, folder / "test.snap")
        reports = {
            name: [train(fit, tall, ranks) for ranks in RANKS] for name, fit in TALL_FITS.items()
        }
        with suppress(datasets.Unavailable):
            sparse = save_news20(folder / "sparse.snap")
            reports |= {
                name: [train(fit, sparse, ranks) for ranks in RANKS]
                for name, fit in SPARSE_FITS.items()
            }
        tables = (
            speed(task, tall, test),
            memory(reports, tall),
            traffic(reports),
            projection(reports, tall),
        )
        return "\n\n".join(tables)
