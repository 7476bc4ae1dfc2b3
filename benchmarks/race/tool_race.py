"""The snapml program from a CSV file, the C++ fit inside it, and how both grow with the rows."""

import warnings
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from .boosters import THREADS
from .cluster_race import Report, snapml
from .races import log
from .report import table
from .sweep import Rows, Shape, lead_text, rows_of, seconds
from .sweep_entries import ENTRIES, application, contestants

ROWS = 100_000
COLUMNS = 10


def write_files(rows: Rows, stem: Path) -> None:
    """A table and a snap file, for each of the two targets."""
    import polars as pl

    for target in "labels", "numbers":
        path = f"{stem}-{target}"
        pl.DataFrame(rows.X).with_columns(y=getattr(rows, target)).write_csv(f"{path}.csv")
        snapml("convert", f"{path}.csv", f"{path}.snap", "--target", "y", "--precision", "float")


def peer_seconds(name: str, rows: Rows, csv: Path) -> list[float]:
    """The fastest fit, the fastest from the file, and the fastest prediction from file to file."""
    import polars as pl

    def fit_file(model: Any) -> None:
        frame = pl.read_csv(csv)
        model.fit(frame.drop("y").cast(pl.Float32).to_numpy(), frame["y"].to_numpy())

    def apply_to_file(apply: Any) -> None:
        X = pl.read_csv(csv).drop("y").cast(pl.Float32).to_numpy()
        pl.DataFrame(apply(X)).write_csv(csv.with_name("theirs.csv"))

    times = []
    for _, model in list(contestants(name, THREADS, rows.X))[1:]:
        works = [partial(model.fit, rows.X, rows.target_of(model)), partial(fit_file, model)]
        if apply := application(model):
            works.append(partial(apply_to_file, apply))
        times.append([seconds(work) for work in works])
    return list(np.min(times, axis=0))


def measure(name: str, rows: Rows, folder: Path) -> list[str]:
    _, ours = next(contestants(name, THREADS, rows.X))
    stem = "labels" if is_classifier(ours) else "numbers"
    csv, model = folder / f"some-{stem}.csv", folder / "model"
    estimator, *flags = ENTRIES[name].command.split()
    flags += ["--eps", ours.eps] if name == "DBSCAN" else []

    def train(data: Path, *more: str) -> Report:
        return snapml("train", estimator, data, *flags, *more, "-o", model, "--json", *threads)

    def typical(data: Path, runs: int, *more: str) -> list[float]:
        reports = [train(data, *more) for _ in range(runs)]
        return [median(own[key] for own in reports) for key in ("train_seconds", "peak_memory_mb")]

    threads = ("--threads", THREADS)
    larger = typical(folder / f"many-{stem}.snap", 1 if name == "DBSCAN" else 3)
    fit, memory = typical(csv.with_suffix(".snap"), 5)
    narrow_fit, _ = typical(csv.with_suffix(".snap"), 5, "--instruction-set", "avx2")
    whole = seconds(partial(train, csv, "--target", "y"))
    theirs = peer_seconds(name, rows, csv)
    leads = [theirs[0] / fit, theirs[0] / narrow_fit, theirs[1] / whole]
    if apply := application(ours):
        written = ("-o", folder / "ours.csv", *threads)
        leads.append(theirs[2] / seconds(partial(snapml, apply.__name__, model, csv, *written)))
    cells = [lead_text(lead) for lead in leads]
    growth = [f"{larger[0] / fit:.1f}", f"{larger[1] / memory:.1f}"]
    log(name, *cells, *growth)
    return [name, *cells, *[""] * (4 - len(cells)), *growth]


def run() -> str:
    many, _ = rows_of(Shape(rows=10 * ROWS, columns=COLUMNS))
    some = many(slice(ROWS))
    with TemporaryDirectory() as folder, threadpool_limits(THREADS):
        write_files(some, Path(folder, "some"))
        write_files(many, Path(folder, "many"))
        with warnings.catch_warnings(action="ignore"):
            names = [name for name, entry in ENTRIES.items() if entry.command]
            rows = [measure(name, some, Path(folder)) for name in names]
    leads = ["C++ fit", "With AVX2", "Train from CSV", "Predict to CSV"]
    return table(["Lead", *leads, "Time at 10x", "Memory at 10x"], rows)
