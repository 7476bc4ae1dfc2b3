"""What holds for every estimator."""

import pickle
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pysnapml
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import CLASSES, DROP_INS, assert_same, make, named, outputs, problem_for

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("cls", DROP_INS, ids=named)
@pytest.mark.parametrize("convert", [np.float64, np.float32, sparse.csr_array])
def test_has_scikit_learns_parameters_attributes_and_types(cls, convert):
    assert cls._theirs().get_params().items() <= cls().get_params().items()
    ours, theirs = make(cls), make(cls._theirs)
    X, y = problem_for(ours)
    X = convert(X)
    ours.fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y)
    for name, expected in vars(theirs).items():
        if name.endswith("_") and not name.startswith("_"):
            actual = getattr(ours, name)
            if isinstance(expected, np.ndarray) and name != "n_iter_":
                assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
    actual = outputs(ours, X)
    for name, expected in outputs(theirs, X).items():
        assert actual[name].shape == expected.shape, name
        assert actual[name].dtype == expected.dtype or name == "kneighbors", name


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_one_row_and_every_layout_give_what_a_batch_does(cls):
    model = make(cls)
    X, y = problem_for(model)
    expected = outputs(model.fit(X, y), X)
    for convert in (np.asfortranarray, sparse.csr_array, sparse.csc_matrix, np.ndarray.tolist):
        assert_same(outputs(model, convert(X)), expected, 1e-6)
        if cls is not pysnapml.DBSCAN:
            first = {name: values[:1] for name, values in expected.items()}
            assert_same(outputs(model, convert(X[:1])), first, 1e-6)
    assert_same(outputs(model, np.float32(X)), expected, 1e-3)
    assert_same(outputs(model, X.astype(">f8")), expected)


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_pickles_and_files_keep_the_model(cls, tmp_path):
    model = make(cls)
    X, y = problem_for(model)
    frame = pd.DataFrame(X, columns=list("abcde"))
    expected = outputs(model.fit(frame, y), frame)
    assert_same(outputs(pickle.loads(pickle.dumps(model)), frame), expected)
    if cls is pysnapml.NearestNeighbors:
        return
    model.save(tmp_path / "model")
    assert_same(outputs(pysnapml.load_model(tmp_path / "model"), frame), expected)
    loaded = cls.load(tmp_path / "model")
    assert loaded.feature_names_in_.tolist() == list("abcde")
    assert_same(outputs(clone(loaded).fit(frame, y), frame), expected, 1e-6)


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_a_fit_that_fails_leaves_the_model(cls):
    model = make(cls)
    X, y = problem_for(model)
    expected = outputs(model.fit(X, y), X)
    with pytest.raises(ValueError, match=r"NaN|nan"):
        model.fit(np.full((len(y), 2), np.nan), y * np.nan)
    assert_same(outputs(model, X), expected)


@pytest.mark.parametrize(
    ("name", "keywords", "reason"),
    [
        ("LinearRegression", {"positive": True}, "positive=True"),
        ("Lasso", {"positive": True}, "positive=True"),
        ("LinearSVC", {"multi_class": "crammer_singer", "C": 0.01}, "multi_class"),
        ("LinearSVC", {"class_weight": "balanced"}, "class_weight"),
        ("DecisionTreeClassifier", {"ccp_alpha": 0.01}, "ccp_alpha"),
        ("DecisionTreeClassifier", {"splitter": "random"}, "splitter"),
        ("DecisionTreeRegressor", {"criterion": "absolute_error"}, "criterion"),
        ("DecisionTreeRegressor", {"monotonic_cst": [1, 0, 0, 0, 0]}, "monotonic_cst"),
        ("RandomForestRegressor", {"max_leaf_nodes": 4}, "max_leaf_nodes"),
        ("RandomForestRegressor", {"max_samples": 500}, "max_samples"),
        ("RandomForestClassifier", {"class_weight": "balanced_subsample"}, "class_weight"),
        ("PCA", {"n_components": "mle"}, "n_components"),
        ("DBSCAN", {"metric": "manhattan"}, "metric"),
        ("NearestNeighbors", {"p": 3}, "p=3"),
    ],
)
def test_falls_back_with_one_warning(name, keywords, reason):
    cls = getattr(pysnapml, name)
    model = make(cls, **keywords)
    X, y = problem_for(model)
    with pytest.warns(pysnapml.FallbackWarning, match=reason) as caught:
        model.fit(X, y)
    assert [each.filename for each in caught] == [__file__]
    assert_same(outputs(model, X), outputs(make(cls._theirs, **keywords).fit(X, y), X))

    model.set_params(**make(cls).get_params()).fit(X, y)
    assert_same(outputs(model, X), outputs(make(cls).fit(X, y), X))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("Ridge", lambda y: {"y": np.c_[y, -y]}),
        (
            "DecisionTreeRegressor",
            lambda y: {"y": y, "sample_weight": np.r_[-0.1, np.ones(len(y) - 1)]},
        ),
        ("RandomForestClassifier", lambda y: {"y": np.c_[y, y]}),
        ("DecisionTreeClassifier", lambda y: {"y": 0 * y}),
        ("DecisionTreeClassifier", lambda y: {"y": y + 2**60}),
        ("DecisionTreeClassifier", lambda y: {"y": y, "sample_weight": y > 0}),
    ],
)
def test_falls_back_for_input(name, spoil):
    cls = getattr(pysnapml, name)
    X, y = problem_for(cls())
    with pytest.warns(pysnapml.FallbackWarning) as caught:
        model = make(cls).fit(X, **spoil(y))
    assert len(caught) == 1
    np.testing.assert_array_equal(model.predict(X), make(cls._theirs).fit(X, **spoil(y)).predict(X))


def test_what_scikit_learn_lacks_is_not_dropped_in_a_fallback(tmp_path):
    X, y = problem_for(pysnapml.Ridge())
    with pytest.raises(ValueError, match=r"positive=True.*no offset"):
        pysnapml.Ridge(positive=True).fit(X, y, offset=y)
    with pytest.warns(pysnapml.FallbackWarning):
        model = pysnapml.Ridge(positive=True).fit(X, y)
    with pytest.raises(ValueError, match="no offset"):
        model.predict(X, offset=y)
    with pytest.raises(ValueError, match="needs a native model"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "attribute"),
    [
        ("Ridge", "coef_"),
        ("LogisticRegression", "intercept_"),
        ("KMeans", "cluster_centers_"),
        ("PCA", "mean_"),
        ("TruncatedSVD", "components_"),
    ],
)
@pytest.mark.parametrize("in_place", [False, True])
def test_predictions_follow_changed_attributes(name, attribute, in_place):
    cls = getattr(pysnapml, name)
    X, y = problem_for(cls())
    model, theirs = make(cls).fit(X, y), make(cls._theirs).fit(X, y)
    if not in_place:
        setattr(model, attribute, getattr(model, attribute).copy())
    getattr(model, attribute)[0] += 5
    vars(theirs).update({key: value for key, value in vars(model).items() if key[-1] == "_"})
    assert_same(outputs(model, X), outputs(theirs, X))


def test_repeated_sparse_entries_are_summed():
    X = sparse.csr_array(([1.0, 2, 5, 4], [0, 0, 1, 0], [0, 2, 4]), shape=(2, 2))
    np.testing.assert_allclose(pysnapml.PCA(1).fit(X).mean_, [3.5, 2.5])


def test_a_pipeline_is_tuned_in_other_processes():
    steps = StandardScaler(), pysnapml.PCA(), pysnapml.LogisticRegression()
    search = GridSearchCV(make_pipeline(*steps), {"pca__n_components": [1, 5]}, n_jobs=2)
    assert search.fit(*problem_for(steps[-1])).best_params_ == {"pca__n_components": 5}


def test_transformers_give_frames_on_request():
    X, _ = problem_for(pysnapml.PCA())
    for model in pysnapml.PCA(2), pysnapml.KMeans(2):
        frame = model.set_output(transform="pandas").fit_transform(X)
        assert frame.columns.tolist() == model.get_feature_names_out().tolist()


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_a_notebook_can_show_it(cls):
    model = make(cls)
    assert cls.__name__ in model.fit(*problem_for(model))._repr_html_()


@pytest.mark.parametrize("make_column", [pd.Series, pd.Categorical])
def test_booleans_mean_the_same_with_and_without_missing_ones(make_column):
    frame = pd.DataFrame({"g": make_column([True, False] * 20 + [None])})
    model = pysnapml.DecisionTreeRegressor().fit(frame, [1, 0] * 20 + [0.5])
    assert model.predict(frame[-3:]).tolist() == [1, 0, 0.5]
    assert model.predict(pd.DataFrame({"g": [True, False]})).tolist() == [1, 0]


def test_objects_that_are_numbers_are_no_categories():
    frame = pd.DataFrame({"price": [Decimal(1), Decimal("2.5"), Decimal(4)]})
    assert pysnapml.LinearRegression().fit(frame, [2, 5, 8]).coef_ == pytest.approx([2])
    gaps = pd.DataFrame({"a": [1.5, pd.NA, 2]})
    assert pysnapml.DecisionTreeRegressor().fit(gaps, [1, 2, 3]).predict(gaps).tolist() == [1, 2, 3]


def test_a_fallback_changes_the_meaning_of_nothing():
    frame = pd.DataFrame({"g": pd.Categorical([1, 2, 3])})
    with pytest.raises(ValueError, match=r"positive=True.*no categories"):
        pysnapml.Ridge(positive=True).fit(frame, [0, 1, 0])
    with pytest.raises(ValueError, match="hist_nbins is 512"):
        pysnapml.DecisionTreeRegressor(hist_nbins=512).fit([[0], [1]], [0, 1])


def test_a_subclass_keeps_its_attributes_and_overrides():
    class Eager(pysnapml.LogisticRegression):
        def fit(self, X, y):
            self.bonus_ = 1000
            return super().fit(X, y)

        def decision_function(self, X):
            return super().decision_function(X) + self.bonus_

    X, y = problem_for(Eager(), classes=2)
    model = Eager().fit(X, y)
    assert model.predict(X).all()
    assert model.predict_proba(X)[:, 1].min() == 1
