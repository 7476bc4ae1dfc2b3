"""The races. Each returns, for every task, what every contestant scored."""

import multiprocessing
import pickle
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import numpy as np

from . import boosters, datasets, readers
from .datasets import Task, Unavailable

Scores = dict[str, dict[str, float]]
Results = dict[str, Scores]
Made = TypeVar("Made")

# A contestant is run again, up to five times, until it has had this long. The median counts.
SECONDS_EACH = 8
TIME_LOAD = Path("build/benchmarks/time_load")


def log(*words: Any) -> None:
    print(*words, file=sys.stderr, flush=True)


def available(makers: Mapping[str, Callable[[], Made]]) -> Iterator[tuple[str, Made]]:
    for name, make in makers.items():
        try:
            yield name, make()
        except Unavailable as reason:
            log(f"{name}: skipped, because {reason}")


def median_seconds(work: Callable[[], Any], runs: int = 5) -> float:
    return median(timeit.repeat(work, number=1, repeat=runs))


def timed_fit(fit: Callable[[], boosters.Predictor], task: Task) -> dict[str, float]:
    start = time.perf_counter()
    predictor = fit()
    return {"seconds": time.perf_counter() - start, "loss": boosters.test_loss(predictor, task)}


def in_turns(contestants: dict[str, Callable[[], dict[str, float]]]) -> Scores:
    """Taking turns spreads the machine's slow spells over all the contestants."""
    runs = {name: [first] for name, first in available(contestants)}
    for _ in range(4):
        for name, done in runs.items():
            if sum(run["seconds"] for run in done) < SECONDS_EACH:
                done.append(contestants[name]())
    return {
        name: done[0] | {"seconds": median(run["seconds"] for run in done)}
        for name, done in runs.items()
    }


def training_tasks() -> Iterator[tuple[str, Task, int]]:
    for name, task in available({name: make for name, (make, _) in datasets.TRAINING.items()}):
        yield name, task, datasets.TRAINING[name][1]


def training() -> Results:
    results = {}
    for name, task, rounds in training_tasks():
        fits = {who: partial(train, task, rounds) for who, train in boosters.MATCHED.items()}
        results[name] = in_turns({who: partial(timed_fit, fit, task) for who, fit in fits.items()})
        log(name, results[name])
    return results


def resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def memory_of_fit(booster: str, path: Path, rounds: int) -> float:
    """Runs in a new process, whose heap has no freed blocks for the fit to hide in."""
    with path.open("rb") as file:
        task = pickle.load(file)
    train = boosters.MATCHED[booster]
    train(datasets.split(*datasets.generated(200), classify=True), 1)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_megabytes("VmRSS")
    train(task, rounds)
    return resident_megabytes("VmHWM") - before


def memory() -> Results:
    results: Results = {}
    for name, task, rounds in training_tasks():
        results[name] = {}
        with tempfile.NamedTemporaryFile() as file:
            pickle.dump(task, file)
            file.flush()
            for booster in ("snapml", "XGBoost", "LightGBM"):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    used = pool.apply(memory_of_fit, (booster, Path(file.name), rounds))
                results[name][booster] = {"megabytes": used}
        log(name, results[name])
    return results


def defaults() -> Results:
    results: Results = {}
    for name, first in available(
        {name: partial(make, 0) for name, make in datasets.TABLES.items()}
    ):
        # One split of a small table says little.
        seeds = range(1, 5 if len(first.y) < 10_000 else 1)
        tasks = [first, *map(datasets.TABLES[name], seeds)]
        results[name] = {}
        for booster in ("snapml", "XGBoost", "LightGBM", "CatBoost"):
            runs = [
                timed_fit(
                    partial(boosters.fitted, boosters.default_model(booster, task), task), task
                )
                for task in tasks
            ]
            means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
            results[name][booster] = means | {"rows": len(first.y)}
        log(name, results[name])
    return results


def timed_read(read: readers.Reader, path: Path) -> dict[str, float]:
    return {"seconds": read(path), "megabytes": path.stat().st_size / 1e6}


def reading() -> Results:
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        makers = {name: partial(make, Path(folder, name)) for name, make in readers.FILES.items()}
        for name, _ in available(makers):
            contestants = readers.for_file(name, TIME_LOAD).items()
            path = Path(folder, name)
            results[name] = in_turns(
                {who: partial(timed_read, read, path) for who, read in contestants}
            )
            log(name, results[name])
    return results


RACES = {"training": training, "memory": memory, "defaults": defaults, "reading": reading}
