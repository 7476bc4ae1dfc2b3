"""The files that readers are raced on, and each reader behind one call."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn.datasets

from . import datasets
from .boosters import THREADS

Reader = Callable[[Path], float]


def generated_table(path: Path, digits: str | None) -> None:
    X, y = datasets.generated(500_000)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format=digits)


def generated_svmlight(path: Path) -> None:
    X, y = datasets.generated(200_000)
    sklearn.datasets.dump_svmlight_file(X.astype(np.float64), y, str(path), zero_based=False)


def published(path: Path) -> None:
    path.write_bytes(datasets.published(path.name))


FILES: dict[str, Callable[[Path], None]] = {
    "five-digits.csv": lambda path: generated_table(path, "%.5g"),
    "full-floats.csv": lambda path: generated_table(path, None),
    "covertype.csv": published,
    "hflights.csv": published,
    "bank.csv": published,
    "full-doubles.svm": generated_svmlight,
    "news20-counts.svm": published,
    "a9a-train.svm": published,
}


def timed(read: Callable[[Path], Any]) -> Reader:
    def seconds(path: Path) -> float:
        start = time.perf_counter()
        _kept = read(path)
        return time.perf_counter() - start

    return seconds


def snapml_table(program: Path) -> Reader:
    """The table reader has no Python binding, so a benchmark program times it."""

    def seconds(path: Path) -> float:
        command = [str(program), str(path), str(THREADS)]
        return float(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))

    return seconds


def polars(path: Path) -> Any:
    import polars as pl

    if path.name == "rows.csv":
        # Its first rows may hold only whole numbers.
        with path.open() as lines:
            schema = dict.fromkeys(next(lines).strip().split(","), pl.Float64)
        return pl.read_csv(path, null_values="NA", schema=schema)
    return pl.read_csv(
        path,
        separator=";" if path.name == "bank.csv" else ",",
        has_header=path.name != "covertype.csv",
        null_values="NA" if path.name == "hflights.csv" else None,
        schema_overrides={"nr.employed": pl.Float64} if path.name == "bank.csv" else None,
    )


def pyarrow(path: Path) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    pa.set_cpu_count(THREADS)
    return csv.read_csv(
        path,
        csv.ReadOptions(autogenerate_column_names=path.name == "covertype.csv"),
        csv.ParseOptions(delimiter=";" if path.name == "bank.csv" else ","),
    )


def for_file(name: str, program: Path) -> dict[str, Reader]:
    if name.endswith(".csv"):
        return {"snapml": snapml_table(program), "Polars": timed(polars), "pyarrow": timed(pyarrow)}
    import pysnapml

    return {
        "snapml": timed(lambda path: pysnapml.load_svmlight_file(path, n_jobs=THREADS)),
        "scikit-learn": timed(sklearn.datasets.load_svmlight_file),
    }
