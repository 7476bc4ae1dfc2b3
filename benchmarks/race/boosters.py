"""Each booster behind one call: train on a task, and return a function that predicts."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from .datasets import Task, Unavailable

THREADS = 2
DEPTH = 6
RATE = 0.1
BINS = 256
# XGBoost's defaults, given to every booster that has the parameter.
LAMBDA = 1.0
MIN_CHILD_WEIGHT = 1.0

Predictor = Callable[[Any], np.ndarray]


def dense_only(task: Task) -> None:
    if issparse(task.X):
        raise Unavailable("takes no sparse input")


def fitted(model: Any, task: Task) -> Predictor:
    model.fit(task.X, task.y)
    predictor: Predictor = model.predict_proba if task.classes else model.predict
    return predictor


def snapml(task: Task, rounds: int) -> Predictor:
    import pysnapml

    model = pysnapml.SnapBoostClassifier(
        num_round=rounds,
        min_max_depth=DEPTH,
        max_max_depth=DEPTH,
        learning_rate=RATE,
        hist_nbins=BINS,
        lambda_l2=LAMBDA,
        min_child_weight=MIN_CHILD_WEIGHT,
        subsample=1.0,
        colsample_bynode=1.0,
        n_jobs=THREADS,
    )
    return fitted(model, task)


def xgboost_parameters(task: Task) -> dict[str, Any]:
    objective: dict[str, Any] = {"objective": "binary:logistic"}
    if task.classes > 2:
        objective = {"objective": "multi:softprob", "num_class": task.classes}
    return objective | {"max_depth": DEPTH, "eta": RATE, "max_bin": BINS, "nthread": THREADS}


def xgboost(task: Task, rounds: int) -> Predictor:
    import xgboost as xgb

    data = xgb.QuantileDMatrix(task.X, task.y, max_bin=BINS, nthread=THREADS)
    model = xgb.train(xgboost_parameters(task), data, rounds)
    return lambda X: np.asarray(model.inplace_predict(X))


def hessboost(task: Task, rounds: int, **extra: Any) -> Predictor:
    import hessboost as hb

    model = hb.train(xgboost_parameters(task) | extra, hb.DMatrix(task.X, label=task.y), rounds)
    return lambda X: np.asarray(model.predict(X))


def lightgbm(task: Task, rounds: int, **extra: Any) -> Predictor:
    import lightgbm as lgb

    parameters: dict[str, Any] = {
        "objective": "multiclass" if task.classes > 2 else "binary",
        "num_class": task.classes if task.classes > 2 else 1,
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "learning_rate": RATE,
        "max_bin": BINS - 1,
        "lambda_l2": LAMBDA,
        "min_sum_hessian_in_leaf": MIN_CHILD_WEIGHT,
        "num_threads": THREADS,
        "verbose": -1,
    }
    model = lgb.train(parameters | extra, lgb.Dataset(task.X, task.y), rounds)
    return lambda X: np.asarray(model.predict(X))


def catboost(task: Task, rounds: int) -> Predictor:
    import catboost as cb

    model = cb.CatBoostClassifier(
        iterations=rounds,
        depth=DEPTH,
        learning_rate=RATE,
        border_count=BINS - 2,
        l2_leaf_reg=LAMBDA,
        bootstrap_type="No",
        leaf_estimation_iterations=1,
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
    )
    return fitted(model, task)


def onedal(task: Task, rounds: int) -> Predictor:
    import daal4py

    dense_only(task)
    daal4py.daalinit(THREADS)
    trainer = daal4py.gbt_classification_training(
        nClasses=task.classes,
        fptype="float",
        maxIterations=rounds,
        maxTreeDepth=DEPTH,
        shrinkage=RATE,
        lambda_=LAMBDA,
        maxBins=BINS,
    )
    model = trainer.compute(task.X, task.y.astype(np.float32).reshape(-1, 1)).model
    scorer = daal4py.gbt_classification_prediction(
        nClasses=task.classes, fptype="float", resultsToEvaluate="computeClassProbabilities"
    )
    return lambda X: np.asarray(scorer.compute(X, model).probabilities)


def ibm_snapml(task: Task, rounds: int) -> Predictor:
    from snapml import BoostingMachineClassifier

    dense_only(task)
    model = BoostingMachineClassifier(
        num_round=rounds,
        max_depth=DEPTH,
        learning_rate=RATE,
        hist_nbins=BINS,
        lambda_l2=LAMBDA,
        n_jobs=THREADS,
    )
    return fitted(model, task)


MATCHED: dict[str, Callable[[Task, int], Predictor]] = {
    "snapml": snapml,
    "XGBoost": xgboost,
    "LightGBM": lightgbm,
    "LightGBM quantized": lambda task, rounds: lightgbm(task, rounds, use_quantized_grad=True),
    "CatBoost": catboost,
    "oneDAL": onedal,
    "IBM snapml": ibm_snapml,
    "hessboost": hessboost,
    "hessboost quantized": lambda task, rounds: hessboost(task, rounds, use_quantized_grad=True),
}


def default_model(booster: str, task: Task) -> Any:
    """The booster as it comes, told only the threads and which columns are categories."""
    kind = "Classifier" if task.classes else "Regressor"
    if booster == "snapml":
        import pysnapml

        return getattr(pysnapml, f"SnapBoost{kind}")(n_jobs=THREADS)
    if booster == "XGBoost":
        import xgboost as xgb

        return getattr(xgb, f"XGB{kind}")(n_jobs=THREADS, enable_categorical=True)
    if booster == "LightGBM":
        import lightgbm as lgb

        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return getattr(lgb, f"LGBM{kind}")(n_jobs=THREADS, verbose=-1)
    import catboost as cb

    is_frame = isinstance(task.X, pd.DataFrame)
    return getattr(cb, f"CatBoost{kind}")(
        cat_features=list(task.X.select_dtypes("category")) if is_frame else None,
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
    )


def test_loss(predictor: Predictor, task: Task) -> float:
    """Log loss for classes, mean squared error otherwise."""
    predicted = np.asarray(predictor(task.X_test), dtype=np.float64)
    if not task.classes:
        return float(np.mean((predicted - task.y_test) ** 2))
    if predicted.ndim == 1:
        predicted = np.column_stack([1 - predicted, predicted])
    of_truth = predicted[np.arange(len(task.y_test)), task.y_test]
    return float(-np.mean(np.log(np.clip(of_truth, 1e-15, 1))))
