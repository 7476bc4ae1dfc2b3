import pickle
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pysnapml
import pytest
import sklearn.ensemble
import sklearn.tree
from support import DROP_INS, assert_same, make, named, outputs, problem_for

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def patch():
    pysnapml.patch_sklearn()
    pysnapml.patch_sklearn()
    yield
    pysnapml.unpatch_sklearn()


def in_sklearn(cls):
    return getattr(import_module(cls._theirs.__module__.rpartition(".")[0]), cls.__name__)


@pytest.mark.parametrize("cls", DROP_INS, ids=named)
def test_a_script_keeps_its_results(patch, cls):
    patched = in_sklearn(cls)
    assert issubclass(patched, cls)
    assert patched().get_params() == cls._theirs().get_params()
    # Trees repeat only without ties and draws, and scikit-learn's solvers only if they converge.
    keywords = {"min_samples_leaf": 40, "max_features": None, "bootstrap": False, "C": 0.01}
    keywords = {name: keywords[name] for name in keywords.keys() & cls._get_param_names()}
    exact = {"tol": 1e-12} if hasattr(cls, "coef_names_") else {}
    X, y = problem_for(cls(), rows=1000)
    weights = (
        {"sample_weight": np.random.default_rng(0).uniform(1, 2, 1000)}
        if hasattr(cls, "predict")
        else {}
    )
    frame = pd.DataFrame(X).assign(codes=pd.Categorical(np.arange(1000) % 7)).rename(columns=str)
    ours = make(patched, **keywords).fit(frame, y, **weights)
    theirs = make(cls._theirs, **keywords, **exact).fit(frame, y, **weights)
    # Rounding makes scikit-learn split some pure nodes, which renumbers the rest.
    actual, expected = (outputs(model, frame) | {"apply": np.zeros(0)} for model in (ours, theirs))
    assert_same(actual, expected, 1e-3)


def test_it_can_be_undone(patch):
    pysnapml.unpatch_sklearn()
    assert all(in_sklearn(cls) is cls._theirs for cls in DROP_INS)
    assert sklearn.datasets.load_svmlight_file.__module__.startswith("sklearn")


def test_scikit_learns_own_objects_are_still_instances(patch):
    boosted = sklearn.ensemble.GradientBoostingRegressor(n_estimators=1).fit([[0], [1]], [0, 1])
    assert isinstance(boosted.estimators_[0, 0], sklearn.tree.DecisionTreeRegressor)
    assert not isinstance(boosted.estimators_[0, 0], sklearn.tree.DecisionTreeClassifier)


def test_a_pickle_loads_without_the_patch(patch):
    model = sklearn.tree.DecisionTreeRegressor().fit([[0], [1]], [5, 7])
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([[1]]))"
    assert (
        subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(model))
        == b"[7.]\n"
    )
