import numpy as np
import pysnapml
from sklearn.base import BaseEstimator, is_classifier

CLASSES = [
    cls
    for cls in map(vars(pysnapml).get, pysnapml.__all__)
    if isinstance(cls, type) and issubclass(cls, BaseEstimator)
]
DROP_INS = [cls for cls in CLASSES if hasattr(cls, "_theirs")]
METHODS = ("predict", "predict_proba", "decision_function", "transform", "apply", "kneighbors")


def named(cls):
    return cls.__name__


def make(cls, **keywords):
    """Quick to fit, and seeded."""
    wanted = {"n_estimators": 5, "num_round": 5, "random_state": 0, "eps": 2.0}
    return cls(**{name: wanted[name] for name in wanted.keys() & cls._get_param_names()} | keywords)


def problem_for(model, rows=200, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 5), dtype=np.float32).astype(np.float64) * [8, 4, 2, 1, 1]
    y = X[:, 0] + X[:, 1] + rng.standard_normal(rows)
    if is_classifier(model):
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y


def outputs(model, X):
    """All that a model says of some rows."""
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    if "kneighbors" in found:
        found["kneighbors"], found["indices"] = found["kneighbors"]
    return found or {"labels": model.labels_}


def assert_same(actual, expected, tolerance=0):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], values, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], values, err_msg=name)
