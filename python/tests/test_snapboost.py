import pickle

import numpy as np
import pandas as pd
import pytest
from pysnapml import SnapBoostClassifier, SnapBoostRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

EXACT = {"subsample": 1, "colsample_bynode": 1}


def problem(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(-20, 20, (rows, 4)) * (rng.random((rows, 4)) < 0.6) / 4
    return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=rows)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_equals_scikit_learns_booster(loss):
    X, y = problem()
    y = np.exp(y / 10)
    X[::7, 1] = np.nan
    shared = {"max_depth": 3, "learning_rate": 0.2}
    ours = SnapBoostRegressor(
        num_round=8, objective=loss, lambda_l2=2, max_delta_step=0, **shared, **EXACT
    )
    theirs = HistGradientBoostingRegressor(
        loss=loss, max_iter=8, l2_regularization=2, min_samples_leaf=1, **shared
    )
    np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), rtol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.float32,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_matrix,
        pd.DataFrame,
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.tolist(),
    ],
)
def test_every_layout_gives_the_same_predictions(convert):
    X, y = problem()
    expected = SnapBoostRegressor(num_round=5).fit(X, y).predict(X)
    model = SnapBoostRegressor(num_round=5).fit(convert(X), y)
    np.testing.assert_array_equal(model.predict(convert(X)), expected)


@pytest.mark.parametrize("labels", [[False, True], [3, 70], ["no", "yes"], [-1.0, 1.0]])
def test_predictions_are_the_users_labels(labels):
    X, _ = problem()
    y = np.array(labels)[(X[:, 0] > 0).astype(int)]
    model = SnapBoostClassifier(num_round=20).fit(X, y)
    assert model.classes_.tolist() == labels
    assert model.predict(X).dtype == y.dtype
    np.testing.assert_array_equal(model.predict(X), y)


def test_categories_are_matched_by_name():
    frame = pd.DataFrame({"z": pd.Categorical([1, 2, 10, 20] * 10), "t": ["a", "b"] * 20})
    model = SnapBoostRegressor(num_round=1, learning_rate=1, lambda_l2=0, **EXACT)
    model.fit(frame, frame["z"].astype(int))
    for z in ([20, 10], pd.Categorical([20.0, 10.0]), ["20", "10"]):
        np.testing.assert_allclose(model.predict(pd.DataFrame({"z": z, "t": ["b", "a"]})), [20, 10])
    with pytest.raises(ValueError, match="must be a pandas frame"):
        model.predict([[1, 0]])


def test_class_weights_shift_probabilities():
    model = SnapBoostClassifier(num_round=1, class_weight={"b": 9}, **EXACT)
    assert model.fit([[0]] * 4, list("aaab")).predict_proba([[0]])[0, 1] == pytest.approx(0.75)


def test_validation_data_stops_early():
    (X, y), (X_val, y_val) = problem(100), problem(100, seed=1)
    model = SnapBoostRegressor(num_round=5000, early_stopping_rounds=5)
    model.fit(X, y, X_val=X_val.astype(np.float32), y_val=y_val)
    assert len(model.validation_history_) == model.n_rounds_ + 5
    assert model.validation_history_.min() == pytest.approx(
        np.mean((model.predict(X_val) - y_val) ** 2)
    )


def test_offsets_are_added():
    X, y = problem()
    model = SnapBoostRegressor(num_round=3).fit(X, y, offset=y)
    np.testing.assert_allclose(model.predict(X, offset=y), y)


def test_a_callback_can_stop_the_fit():
    model = SnapBoostRegressor(num_round=50).fit(*problem(), callback=lambda at: at.round < 4)
    assert model.n_rounds_ == 4


def test_pickles_and_files_keep_the_model(tmp_path):
    X, y = problem()
    model = SnapBoostClassifier(num_round=5, categorical_features=[3]).fit(
        abs(4 * X), np.sign(y).astype(int)
    )
    model.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), SnapBoostClassifier.load(tmp_path / "model")):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.get_params() == model.get_params()
    with pytest.raises(OSError, match="not a 'snapboost-regressor'"):
        SnapBoostRegressor.load(tmp_path / "model")


def test_grid_search_tunes_it():
    search = GridSearchCV(SnapBoostRegressor(), {"num_round": np.array([1, 60])}, cv=2).fit(
        *problem()
    )
    assert clone(search.best_estimator_).num_round == 60


def test_errors_name_the_cause():
    with pytest.raises(ValueError, match="subsample is 2; it must be above 0 and at most 1"):
        SnapBoostRegressor(subsample=2).fit(*problem())
    with pytest.raises(TypeError, match="no parameter 'depth'"):
        SnapBoostRegressor(depth=2)
    with pytest.raises(NotFittedError):
        SnapBoostRegressor().predict([[1]])
