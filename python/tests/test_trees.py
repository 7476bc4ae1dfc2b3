import pickle

import numpy as np
import pysnapml
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks


def excused(estimator):
    """As scikit-learn's own forests are: a bootstrap of repeated rows is another draw."""
    if not hasattr(estimator, "bootstrap"):
        return {}
    kinds = ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": "bootstrap" for kind in kinds}


@parametrize_with_checks(
    [
        pysnapml.DecisionTreeClassifier(),
        pysnapml.DecisionTreeRegressor(),
        pysnapml.RandomForestClassifier(n_estimators=10),
        pysnapml.RandomForestRegressor(n_estimators=10),
    ],
    expected_failed_checks=excused,
)
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
@pytest.mark.parametrize("kind", ["dense", "sparse", "missing"])
def test_exact_tree_equals_scikit_learns(criterion, kind):
    rng = np.random.default_rng(0)
    X, unseen = rng.standard_normal((2, 3000, 6), dtype=np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=3000)
    # Real weights and large leaves leave no ties.
    weights = rng.uniform(0.5, 2, 3000).astype(np.float32)
    if kind == "sparse":
        X = sparse.csr_matrix(X * (rng.random(X.shape) < 0.5))
    if kind == "missing":
        X[rng.random(X.shape) < 0.2] = np.nan
    name = "DecisionTreeRegressor" if criterion == "squared_error" else "DecisionTreeClassifier"
    if criterion != "squared_error":
        y = np.digitize(y, [-1, 0, 1])
    shared = {"criterion": criterion, "min_samples_leaf": 12, "min_impurity_decrease": 1e-4}
    ours = getattr(pysnapml, name)(use_histograms=False, **shared).fit(X, y, weights)
    theirs = getattr(tree, name)(**shared).fit(X, y, weights)

    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    method = "predict" if criterion == "squared_error" else "predict_proba"
    for rows in (X, unseen):
        expected = getattr(theirs, method)(rows)
        np.testing.assert_allclose(getattr(ours, method)(rows), expected, atol=1e-9)
    assert len(set(zip(ours.apply(X), theirs.apply(X), strict=True))) == ours.get_n_leaves()
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_forest_is_as_accurate_as_scikit_learns_in_half_the_bytes():
    X, y = load_digits(return_X_y=True)
    ours = pysnapml.RandomForestClassifier(oob_score=True).fit(X, y)
    theirs = ensemble.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.01)
    assert np.corrcoef(ours.feature_importances_, theirs.feature_importances_)[0, 1] > 0.97
    assert ours.apply(X).shape == (len(X), 100)
    assert len(pickle.dumps(ours)) < len(pickle.dumps(theirs)) / 2


def test_forest_keeps_its_parameters_in_a_file(tmp_path):
    X, y = load_digits(return_X_y=True)
    labels = np.array(list("abcdefghij"))[y]
    forest = pysnapml.RandomForestClassifier(n_estimators=3, max_features=None, max_samples=0.5)
    forest.fit(X, labels).save(tmp_path / "model")
    loaded = pysnapml.RandomForestClassifier.load(tmp_path / "model")
    assert loaded.get_params() == forest.get_params() | {"max_features": 1.0}
    np.testing.assert_array_equal(loaded.predict(X), forest.predict(X))
    assert loaded.export_text(2) == forest.export_text(2)
    assert loaded.export_graphviz().startswith("digraph")
