import pickle
import platform

import numpy as np
import pandas as pd
import pysnapml
import pytest
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

TIGHT = {"tol": 1e-12}


def problem(classes=0, rows=300):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 8)) * (rng.random((rows, 8)) < 0.7) + np.arange(8) // 6
    y = X @ rng.standard_normal(8) + rng.standard_normal(rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y, rng.random(rows) * 2


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "classes", "shared", "theirs"),
    [
        ("Ridge", 0, {"alpha": 30}, {}),
        ("Lasso", 0, {"alpha": 0.3}, {}),
        ("ElasticNet", 0, {"alpha": 0.3, "l1_ratio": 0.7}, {}),
        ("LinearRegression", 0, {}, {}),
        ("LogisticRegression", 2, {"C": 0.1, "class_weight": "balanced"}, {}),
        ("LogisticRegression", 4, {"C": 0.5}, {"solver": "newton-cholesky"}),
        ("LogisticRegression", 3, {"C": 0.05, "l1_ratio": 0.6}, {"solver": "saga"}),
        ("LinearSVC", 3, {"C": 0.2, "fit_intercept": False}, {}),
        ("LinearSVC", 2, {"C": 0.02, "penalty": "l1", "fit_intercept": False}, {}),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_equals_scikit_learn(name, classes, shared, theirs, convert):
    X, y, weights = problem(classes)
    limit = {} if name == "LinearRegression" else {"max_iter": 3000}
    peer = getattr(svm if name == "LinearSVC" else linear_model, name)
    expected = peer(**shared, **theirs, **limit, tol=1e-10).fit(X, y, weights)
    ours = getattr(pysnapml, name)(**shared, **TIGHT).fit(convert(X), y, weights)
    np.testing.assert_allclose(ours.coef_, expected.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.predict(convert(X)), expected.predict(X), atol=1e-4)


def test_hinge_equals_libsvm_whose_intercept_is_free():
    X, y, weights = problem(2)
    expected = svm.SVC(kernel="linear", C=0.5, tol=1e-9).fit(X, y, weights)
    ours = pysnapml.SupportVectorMachine(regularizer=2).fit(X, y, weights)
    np.testing.assert_allclose(ours.decision_function(X), expected.decision_function(X), atol=2e-3)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="IBM's wheel is for x86-64")
@pytest.mark.parametrize(
    ("name", "keywords", "ours"),
    [
        ("LinearRegression", {}, pysnapml.Ridge(alpha=20)),
        ("LinearRegression", {"penalty": "l1", "dual": False}, pysnapml.Lasso(alpha=20 / 300)),
        ("LogisticRegression", {}, pysnapml.LogisticRegression(C=1 / 20)),
        ("SupportVectorMachine", {}, pysnapml.SupportVectorMachine(regularizer=20)),
    ],
)
def test_equals_ibms_package(name, keywords, ours):
    ibm = pytest.importorskip("snapml")
    X, y, _ = problem(0 if name == "LinearRegression" else 2)
    X, y = X.astype(np.float32), y.astype(np.float32)
    expected = getattr(ibm, name)(regularizer=20, tol=1e-7, max_iter=50_000, **keywords).fit(X, y)
    ours.set_params(fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(ours.coef_.ravel(), np.ravel(expected.coef_), atol=2e-3)


def test_running_out_warns_and_a_warm_start_goes_on():
    X, y, _ = problem(2)
    model = pysnapml.LogisticRegression(max_iter=1, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        first = model.fit(X, y).objective_
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert model.fit(X, y).objective_ < first
    assert model.set_params(max_iter=50).fit(X, y).gap_ <= 1e-4 * model.objective_


def test_frames_pickles_and_files(tmp_path):
    frame = pd.DataFrame({"town": ["Oslo", "Rome", None] * 5, "size": np.arange(15.0)})
    labels = ["a", "b", "c"] * 5
    model = pysnapml.SupportVectorMachine(fit_intercept=False).fit(frame, labels)
    assert model.coef_.shape == (3, 3)
    assert model.coef_names_ == ["town=Oslo", "town=Rome", "size"]
    model.save(tmp_path / "model")
    loaded = pysnapml.SupportVectorMachine.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.decision_function(frame), model.decision_function(frame))


@pytest.mark.parametrize("shape", [(50, 4), (20_000, 40), (30, 80), (100, 5000)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("repeats", [False, True])
def test_least_squares_is_the_shortest_and_knows_its_rank(shape, weighted, repeats):
    rng = np.random.default_rng(0)
    X, y = 3 + rng.standard_normal(shape) * rng.uniform(1, 5, shape[1]), rng.normal(size=shape[0])
    X[:, 1] = X[:, 0] if repeats else 7
    weights = rng.uniform(0.5, 2, len(y)) if weighted else None
    expected = linear_model.LinearRegression().fit(X, y, weights)
    ours = pickle.loads(pickle.dumps(pysnapml.LinearRegression().fit(X, y, weights)))
    np.testing.assert_allclose(ours.coef_, expected.coef_, atol=1e-5 * abs(expected.coef_).max())
    np.testing.assert_allclose(
        ours.singular_, expected.singular_, atol=1e-7 * expected.singular_[0]
    )
    assert ours.rank_ == expected.rank_


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    ("name", "keywords"), [("LinearSVC", {}), ("LogisticRegression", {"solver": "liblinear"})]
)
def test_an_intercept_is_penalised_on_request(name, keywords, convert):
    X, y, _ = problem(2)
    keywords = keywords | {"C": 0.01, "intercept_scaling": 0.5, "tol": 1e-12}
    ours = getattr(pysnapml, name)(**keywords).fit(convert(X), y)
    expected = ours._theirs(**keywords).fit(X, y)
    np.testing.assert_allclose(
        ours.decision_function(convert(X)), expected.decision_function(X), atol=1e-5
    )


def test_least_squares_drops_small_directions_only_on_request():
    X, y, _ = problem()
    scales = np.array([1] * 7 + [1e-7])
    expected = pysnapml.LinearRegression().fit(X, y).coef_ / scales
    np.testing.assert_allclose(pysnapml.LinearRegression().fit(X * scales, y).coef_, expected)
    ours = pysnapml.LinearRegression(tol=1e-2).fit(X * scales, y)
    theirs = linear_model.LinearRegression(tol=1e-2).fit(X * scales, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert ours.rank_ == theirs.rank_ == 7
