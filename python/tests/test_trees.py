import pickle

import numpy as np
import pandas as pd
import pysnapml
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.datasets import load_digits
from support import problem_for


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
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    for name in [
        "children_right",
        "feature",
        "n_node_samples",
        "weighted_n_node_samples",
        "impurity",
        "value",
    ]:
        np.testing.assert_allclose(
            getattr(ours.tree_, name), getattr(theirs.tree_, name), 1e-5, 1e-6
        )
    np.testing.assert_array_equal(ours.tree_.apply(unseen), ours.apply(unseen))
    assert f"{ours.apply(X)[0]}) " in ours.export_text()
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_forest_is_as_accurate_as_scikit_learns_in_half_the_bytes():
    X, y = load_digits(return_X_y=True)
    ours = pysnapml.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    theirs = ensemble.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.01)
    assert np.corrcoef(ours.feature_importances_, theirs.feature_importances_)[0, 1] > 0.97
    assert ours.apply(X).shape == (len(X), 100)
    assert len(pickle.dumps(ours)) < len(pickle.dumps(theirs)) / 2


def test_forest_keeps_its_parameters_in_a_file(tmp_path):
    X, y = load_digits(return_X_y=True)
    labels = np.array(list("abcdefghij"))[y]
    forest = pysnapml.RandomForestClassifier(
        n_estimators=3, max_features=None, max_samples=0.5, random_state=4
    )
    forest.fit(X, labels).save(tmp_path / "model")
    loaded = pysnapml.RandomForestClassifier.load(tmp_path / "model")
    assert loaded.get_params() == forest.get_params() | {"max_features": 1.0}
    np.testing.assert_array_equal(loaded.predict(X), forest.predict(X))
    assert loaded.export_text(2) == forest.export_text(2)
    assert loaded.export_graphviz().startswith("digraph")


@pytest.mark.parametrize("classes", [2, 4])
def test_a_forest_is_its_trees_and_scores_by_their_draws(classes):
    forest = pysnapml.RandomForestClassifier(30, min_samples_leaf=3, oob_score=True, random_state=0)
    X, y = problem_for(forest, classes=classes)
    forest.fit(X, y)
    shares = np.array([member.tree_.predict(np.float32(X)) for member in forest.estimators_])
    np.testing.assert_allclose(shares.mean(axis=0), forest.predict_proba(X))
    np.testing.assert_array_equal(forest.apply(X)[:, 7], forest[7].apply(X))
    importances = [member.feature_importances_ for member in forest]
    np.testing.assert_allclose(np.mean(importances, axis=0), forest.feature_importances_)

    is_out = np.array([~np.isin(np.arange(len(y)), rows) for rows in forest.estimators_samples_])
    assert [member.tree_.n_node_samples[0] for member in forest] == list((~is_out).sum(axis=1))
    expected = np.einsum("trk,tr->rk", shares, is_out / is_out.sum(axis=0))
    np.testing.assert_allclose(forest.oob_decision_function_, expected)
    assert forest.oob_score_ == np.mean(expected.argmax(axis=1) == y)


def test_weights_are_the_chances_of_being_drawn():
    weights = np.tile([0, 0.5, 1, 8.5], 50)
    forest = pysnapml.RandomForestRegressor(200, random_state=0)
    forest.fit(*problem_for(forest), weights)
    shares = np.bincount(np.concatenate(forest.estimators_samples_) % 4) / (200 * 150)
    np.testing.assert_allclose(shares, [0, 0.05, 0.1, 0.85], atol=0.006)
    assert forest[0].tree_.weighted_n_node_samples[0] == 150


def test_predictions_follow_changes_to_the_trees():
    forest = pysnapml.RandomForestRegressor(4, random_state=0)
    X, y = problem_for(forest)
    each = [member.predict(X) for member in forest.fit(X, y).estimators_]
    forest[0].tree_.value[:] = 0
    np.testing.assert_allclose(forest.predict(X), sum(each[1:]) / 4)
    forest.fit(X, y).estimators_.pop()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(forest)).predict(X), sum(each[:3]) / 3)


def test_categories_are_split_but_not_shown_as_numbers():
    frame = pd.DataFrame({"town": list("abcd") * 10, "size": np.arange(40.0)})
    y = frame["town"].isin(["a", "c"])
    model = pysnapml.DecisionTreeClassifier().fit(frame, y)
    assert model.get_depth() == 1
    assert not hasattr(model, "tree_")
    forest = pysnapml.RandomForestClassifier(5, random_state=0).fit(frame, y)
    members = [member.predict_proba(frame.set_axis([0, 1], axis=1)) for member in forest]
    np.testing.assert_allclose(np.mean(members, axis=0), forest.predict_proba(frame))


@pytest.mark.filterwarnings("error::pysnapml.FallbackWarning")
def test_a_warm_start_grows_the_forest_of_one_fit():
    whole = pysnapml.RandomForestRegressor(40, oob_score=True, random_state=3)
    X, y = problem_for(whole)
    grown = clone(whole).set_params(n_estimators=25, warm_start=True).fit(X, y)
    grown.set_params(n_estimators=40).fit(X, y)
    np.testing.assert_array_equal(grown.oob_prediction_, whole.fit(X, y).oob_prediction_)
    np.testing.assert_allclose(grown.feature_importances_, whole.feature_importances_)
    np.testing.assert_array_equal(grown[30].tree_.impurity, whole[30].tree_.impurity)
    with pytest.raises(ValueError, match="n_estimators=9 must be larger"):
        grown.set_params(n_estimators=9, oob_score=False).fit(X, y)
