"""Races boosted trees at predicting: batches through Python, and single rows through C."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import boosters, datasets
from .boosters import THREADS, Predictor
from .datasets import Task
from .forests import named_columns
from .races import Results, Scores, available, in_turns, log, median_seconds

ROUNDS = 100
TIME_ROW = Path("build/benchmarks/time_row")


def yggdrasil(task: Task, rounds: int) -> Predictor:
    import ydf

    model = ydf.GradientBoostedTreesLearner(
        label="y",
        num_trees=rounds,
        max_depth=boosters.DEPTH + 1,
        early_stopping="NONE",
        validation_ratio=0.0,
        num_threads=THREADS,
    ).train(named_columns(task.X[:20_000]) | {"y": task.y[:20_000]}, verbose=0)
    return lambda X: np.asarray(model.predict(named_columns(X), num_threads=THREADS))


DEPTH_SIX: dict[str, Callable[[Task, int], Predictor]] = {
    name: boosters.MATCHED[name]
    for name in ("snapml", "CatBoost", "oneDAL", "XGBoost", "LightGBM", "IBM snapml")
} | {"YDF": yggdrasil}


def time_batch(predictors: dict[str, Predictor], X: np.ndarray) -> Scores:
    def seconds(predict: Predictor) -> dict[str, float]:
        return {"seconds": median_seconds(partial(predict, X), runs=3)}

    return in_turns({who: partial(seconds, predict) for who, predict in predictors.items()})


def like_our_default(task: Task) -> dict[str, Predictor]:
    """As many trees as our default model has, over the same range of depths."""
    import daal4py
    import xgboost as xgb
    from snapml import BoostingMachineClassifier

    ours = boosters.default_model("snapml", task).fit(task.X, task.y)
    trees = ours.apply(task.X[:1]).shape[1]
    nodes = sum(ours.export_text(tree).count("\n") for tree in range(trees))
    data = xgb.QuantileDMatrix(task.X, task.y, nthread=THREADS)
    theirs = xgb.Booster(boosters.xgboost_parameters(task) | {"eta": 0.05}, [data])
    for tree in range(trees):
        theirs.set_param({"max_depth": 3 + tree % 8})
        theirs.update(data, tree)
    log(f"{trees} trees: {nodes} nodes, and XGBoost's {''.join(theirs.get_dump()).count(':')}")
    ibm = BoostingMachineClassifier(
        num_round=trees, min_max_depth=3, max_max_depth=10, learning_rate=0.05, n_jobs=THREADS
    )
    return {
        "snapml": ours.predict_proba,
        "oneDAL": daal4py.mb.convert_model(theirs).predict_proba,
        "XGBoost": theirs.inplace_predict,
        "IBM snapml": boosters.fitted(ibm, task),
    }


def time_single_rows(task: Task, folder: Path) -> Scores:
    import lightgbm as lgb
    import pysnapml
    import xgboost as xgb

    shape: dict[str, Any] = {"max_depth": boosters.DEPTH, "n_jobs": THREADS}
    paths = {who: str(folder / f"{who}.ubj") for who in ("snapml", "XGBoost", "LightGBM")}
    rows = (task.X, task.y)
    pysnapml.SnapBoostClassifier(num_round=ROUNDS, **shape).fit(*rows).save(paths["snapml"])
    xgb.XGBClassifier(n_estimators=ROUNDS, **shape).fit(*rows).save_model(paths["XGBoost"])
    light = lgb.LGBMClassifier(n_estimators=ROUNDS, num_leaves=64, verbose=-1, **shape)
    light.fit(*rows).booster_.save_model(paths["LightGBM"])
    libraries = {
        "snapml": "-",
        "XGBoost": xgb.libpath.find_lib_path()[0],
        "LightGBM": next(Path(lgb.__file__).parent.rglob("lib_lightgbm.so")),
    }
    task.X_test[:10_000].tofile(folder / "rows")

    def seconds(who: str) -> dict[str, float]:
        command = [TIME_ROW, who, libraries[who], paths[who], folder / "rows", task.X.shape[1]]
        return {"seconds": float(subprocess.check_output(list(map(str, command))).split()[0])}

    return in_turns({who: partial(seconds, who) for who in paths})


def prediction() -> Results:
    tall = datasets.split(*datasets.generated(250_000), classify=True)
    results: Results = {}
    for name, task in available(
        {"250k x 28": lambda: tall, "Fashion-MNIST": datasets.fashion_mnist}
    ):
        predictors = {who: train(task, ROUNDS) for who, train in DEPTH_SIX.items()}
        X = np.vstack([task.X, task.X_test])
        results[f"Depth 6, {name}"] = time_batch(predictors, X)
        results[f"Depth 6, {name} by column"] = time_batch(predictors, np.asfortranarray(X))
    results["Default SnapBoost, 50k x 28"] = time_batch(like_our_default(tall), tall.X_test)
    with tempfile.TemporaryDirectory() as folder:
        results["Depth 6, one row of 28"] = time_single_rows(tall, Path(folder))
    return results
