"""The metrics and the similarity functions."""

import numpy as np
import pysnapml
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
TWO, THREE, NUMBERS = RNG.integers(2, size=99), RNG.integers(3, size=99), RNG.normal(size=99)
SHARES = RNG.dirichlet([1, 1, 1], 99)
WORDS = np.array(["c", "a", "b"])[THREE]


@pytest.mark.parametrize("weights", [None, RNG.random(99)])
@pytest.mark.parametrize(
    ("name", "truth", "predicted", "options"),
    [
        ("accuracy_score", THREE, TWO, {}),
        ("accuracy_score", WORDS, WORDS[::-1].tolist(), {}),
        ("log_loss", TWO, SHARES[:, 0], {}),
        ("log_loss", TWO, np.float32(SHARES[:, 0] > 0.5), {}),
        ("log_loss", WORDS, SHARES, {}),
        ("log_loss", TWO, SHARES, {"labels": [0, 1, 2]}),
        ("hinge_loss", 2 * TWO - 1, NUMBERS, {}),
        ("hinge_loss", WORDS, SHARES, {}),
        ("roc_auc_score", TWO, NUMBERS.round(), {}),
        ("mean_squared_error", NUMBERS, THREE, {}),
        ("r2_score", NUMBERS[:, None], NUMBERS + TWO, {}),
    ],
)
def test_metrics_equal_scikit_learns(name, truth, predicted, options, weights):
    ours, theirs = (
        getattr(package, name)(truth, predicted, sample_weight=weights, **options)
        for package in (pysnapml, metrics)
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("accuracy_score", (THREE, TWO), {"normalize": False}),
        ("roc_auc_score", (THREE, SHARES), {"multi_class": "ovr"}),
        ("mean_squared_error", (SHARES, SHARES[::-1]), {}),
        ("r2_score", ([1, 1], [1, 1]), {}),
    ],
)
def test_metrics_fall_back(name, arguments, options):
    with pytest.warns(pysnapml.FallbackWarning):
        ours = getattr(pysnapml, name)(*arguments, **options)
    assert ours == getattr(metrics, name)(*arguments, **options)


def test_metrics_refuse_what_scikit_learn_does():
    with pytest.raises(ValueError, match="continuous"):
        pysnapml.accuracy_score(TWO, NUMBERS)
    with pytest.raises(ValueError, match="inconsistent"):
        pysnapml.r2_score([1, 2], [1, 2, 3])


def test_movers_distances_equal_brute_force():
    W = RNG.normal(size=(30, 4))
    X, Y = (RNG.random((rows, 30)) * (RNG.random((rows, 30)) < 0.3) for rows in (20, 6))
    costs = pysnapml.compute_ground_distances(W)
    np.testing.assert_allclose(costs, cdist(W, W), atol=1e-7)
    expected = np.array([[x @ costs[:, y > 0].min(axis=1) / x.sum() for y in Y] for x in X])
    for actual in (
        pysnapml.word_movers_distance(W, sparse.csr_array(X), Y, symmetric=False),
        pysnapml.earth_movers_distance(costs, X, Y, symmetric=False),
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-7)

    table = pysnapml.word_movers_distance(W, X, Y, act=1)
    assert np.all(table >= expected - 1e-7)
    distances, nearest, precision = pysnapml.evaluate_topk(table, WORDS[:20], WORDS[-6:], 3)
    np.testing.assert_array_equal(nearest, table.T.argsort(axis=1)[:, :3])
    assert precision == np.mean(WORDS[nearest] == WORDS[-6:, None])
    assert precision == pysnapml.precision_at_k(nearest, WORDS[:20], WORDS[-6:])
    for found in (
        pysnapml.word_movers_neighbors(W, X, Y, 3, act=1),
        pysnapml.earth_movers_neighbors(costs, X, Y, 3, act=1),
    ):
        np.testing.assert_allclose(found, (distances, nearest), atol=1e-7)
