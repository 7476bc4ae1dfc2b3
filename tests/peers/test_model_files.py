"""Models and data pass between Python and the snapml program. SNAPML_TOOL names it, if need be."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pysnapml
import pytest

TOOL = Path(os.environ.get("SNAPML_TOOL", "build/snapml")).resolve()


@pytest.mark.parametrize(
    ("name", "flags", "model"),
    [
        ("snapboost-classifier", "--num-round 5", pysnapml.SnapBoostClassifier(num_round=5)),
        ("logistic-regression", "", pysnapml.LogisticRegression()),
        ("svm", "--loss squared_hinge", pysnapml.LinearSVC()),
        ("linear-regression", "--penalty l1 --mean-loss --regularizer 0.1", pysnapml.Lasso(0.1)),
        ("decision-tree-regressor", "", pysnapml.DecisionTreeRegressor(random_state=0)),
        ("random-forest-classifier", "", pysnapml.RandomForestClassifier(random_state=0)),
        ("kmeans", "", pysnapml.KMeans(random_state=0)),
        ("pca", "--n-components 1", pysnapml.PCA(1)),
    ],
)
def test_both_train_and_read_the_same_model(tmp_path, name, flags, model):
    def snapml(words):
        return subprocess.check_output([TOOL, *words.split()], cwd=tmp_path)

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    y = X["a"] + rng.normal(size=300)
    if name not in ("kmeans", "pca"):
        X["town"] = rng.choice(["Oslo", "Rome", "Bern"], 300)
    if name.endswith(("classifier", "logistic-regression", "svm")):
        y = np.where(y > 0, "yes", "no")
    method = "transform" if name == "pca" else "predict"
    expected = getattr(model.fit(X, y), method)(X).ravel()
    model.save(tmp_path / "python.model")
    pysnapml.dump_snap_file(X, y, tmp_path / "rows.snap")
    snapml(f"train {name} rows.snap -o tool.model {flags}")

    printed = pd.read_csv(io.BytesIO(snapml(f"{method} python.model rows.snap"))).iloc[:, 0]
    loaded = getattr(pysnapml.load_model(tmp_path / "tool.model"), method)(X).ravel()
    assert printed.tolist() == pytest.approx(expected.tolist())
    assert loaded.tolist() == pytest.approx(expected.tolist())
