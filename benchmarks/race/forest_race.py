"""Races trees and forests: training, prediction and memory, each contestant in a new process."""

import faulthandler
import multiprocessing
import pickle
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from . import datasets
from .forests import GROWERS, TREES
from .races import Results, available, log, median_seconds, resident_megabytes

# A contestant is stopped after this long on one fit.
LIMIT = 25

TASKS: dict[str, Callable[[], datasets.Task]] = {
    "200k x 28": lambda: datasets.split(*datasets.generated(250_000), classify=True),
    "Fashion-MNIST": partial(datasets.fashion_mnist, 10),
    "covertype": partial(datasets.numeric, "covertype.csv", 54),
    "hflights": datasets.numeric_hflights,
    "one tree, 1M x 28": lambda: datasets.split(*datasets.generated(1_250_000), classify=True),
}


def measure(who: str, path: Path, depth: int | None, trees: int) -> dict[str, float]:
    with path.open("rb") as file:
        task = pickle.load(file)
    grow = GROWERS[who]
    grow(datasets.split(*datasets.generated(200), classify=True), 2, 2)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_megabytes("VmRSS")
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 5:
        # It ends the process even while native code runs.
        faulthandler.dump_traceback_later(LIMIT, exit=True)
        start = time.perf_counter()
        grown = grow(task, depth, trees)
        seconds.append(time.perf_counter() - start)
        faulthandler.cancel_dump_traceback_later()
        if len(seconds) == 1:
            kept, peak = resident_megabytes("VmRSS"), resident_megabytes("VmHWM")
    rows = grown.prepare(task.X_test)
    errors = grown.predict(rows) - task.y_test
    return {
        "seconds": median(seconds),
        "quality": float(np.mean(errors == 0) if task.classes else np.mean(errors**2)),
        "predict": median_seconds(partial(grown.predict, rows)),
        "kept": kept - before,
        "peak": peak - before,
        "file": grown.saved_bytes() / 2**20 if who in ("snapml", "scikit-learn") else 0,
    }


def forests() -> Results:
    results: Results = {}
    for name, task in available(TASKS):
        trees = 1 if name.startswith("one tree") else TREES
        with tempfile.NamedTemporaryFile() as file:
            pickle.dump(task, file)
            file.flush()
            for depth in (8, None):
                scores = results[f"{name}, {'depth 8' if depth else 'full'}"] = {}
                for who in GROWERS:
                    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                        start = time.perf_counter()
                        job = pool.submit(measure, who, Path(file.name), depth, trees)
                        try:
                            scores[who] = job.result()
                        except BrokenProcessPool:
                            if time.perf_counter() < start + LIMIT:
                                raise
                log(name, depth, scores)
    return results
