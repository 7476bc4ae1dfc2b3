"""The snapml program against scikit-learn and POT. SNAPML_TOOL names it, if it is not in build/."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import dump_svmlight_file, load_digits, make_moons
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.neighbors import NearestNeighbors

TOOL = Path(os.environ.get("SNAPML_TOOL", "build/snapml")).resolve()
DIGITS = load_digits().data
# Without ties, which scikit-learn breaks by its rounding.
NOISY = DIGITS + np.random.default_rng(0).random(DIGITS.shape) * (DIGITS > 0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def snapml(*arguments):
    return subprocess.run([TOOL, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def numbers(*arguments):
    return np.loadtxt(io.BytesIO(snapml(*arguments)), delimiter=",", skiprows=1)


def saved(name, X):
    if name.endswith(".svm"):
        dump_svmlight_file(X, np.zeros(len(X)), name, zero_based=False)
    else:
        np.savetxt(name, X, delimiter=",")
    return name


def trained(estimator, data, *flags):
    snapml("train", estimator, data, "-o", "model", *flags)
    return json.loads(snapml("info", "model", "--json"))


@pytest.mark.parametrize("name", ["rows.csv", "rows.svm"])
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_kmeans(name, tol):
    start = saved("start.csv", NOISY[:10])
    ours = trained(
        "kmeans", saved(name, NOISY), "--centers", start, "--tol", tol, "--labels", "labels"
    )
    theirs = KMeans(10, init=NOISY[:10], n_init=1, tol=tol).fit(NOISY)
    assert ours["n_iter"] == theirs.n_iter_
    assert ours["inertia"] == pytest.approx(theirs.inertia_)
    np.testing.assert_allclose(ours["cluster_centers"], theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(np.loadtxt("labels", skiprows=1), theirs.labels_)
    np.testing.assert_allclose(numbers("transform", "model", name), theirs.transform(NOISY))


def test_seeding_is_as_good():
    data = saved("rows.csv", NOISY)
    ours = [
        trained("kmeans", data, "--n-clusters", 40, "--max-iter", 1, "--random-state", seed)[
            "inertia"
        ]
        for seed in range(10)
    ]
    theirs = [KMeans(40, max_iter=1, random_state=seed).fit(NOISY).inertia_ for seed in range(10)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.015)


@pytest.mark.parametrize(
    ("X", "eps", "metric"),
    [
        (make_moons(2000, noise=0.1, random_state=0)[0], 0.04, "euclidean"),
        (NOISY, 20, "euclidean"),
        (NOISY, 0.04, "cosine"),
    ],
)
def test_dbscan(X, eps, metric):
    weights = np.random.default_rng(1).integers(3, size=len(X))
    data = saved("rows.csv", np.column_stack([weights, X]))
    ours = trained("dbscan", data, "--eps", eps, "--metric", metric, "--weight", 0)
    theirs = DBSCAN(eps=eps, metric=metric).fit(X, sample_weight=weights)
    assert ours["n_clusters"] > 5
    assert ours["labels"] == list(theirs.labels_)
    assert ours["core_sample_indices"] == list(theirs.core_sample_indices_)


@pytest.mark.parametrize("name", ["rows.csv", "rows.svm"])
@pytest.mark.parametrize(
    ("estimator", "theirs", "flags"),
    [
        ("pca", PCA(0.9, whiten=True), ["--n-components", 0.9, "--whiten"]),
        ("truncated-svd", TruncatedSVD(12, algorithm="arpack"), ["--n-components", 12]),
    ],
)
def test_projections(name, estimator, theirs, flags):
    ours = trained(estimator, saved(name, DIGITS), *flags)
    transformed = theirs.fit_transform(DIGITS)
    for field in "components", "explained_variance", "explained_variance_ratio", "singular_values":
        np.testing.assert_allclose(ours[field], getattr(theirs, field + "_"), atol=1e-8)
    np.testing.assert_allclose(numbers("transform", "model", name), transformed, atol=1e-8)
    restored = numbers("transform", "model", saved("back.csv", transformed), "--inverse")
    np.testing.assert_allclose(restored, theirs.inverse_transform(transformed), atol=1e-8)


@pytest.mark.parametrize("extension", ["csv", "svm"])
@pytest.mark.parametrize(("metric", "radius"), [("euclidean", 22), ("cosine", 0.05)])
def test_search(extension, metric, radius):
    files = saved(f"rows.{extension}", NOISY[50:]), saved(f"queries.{extension}", NOISY[:50])
    theirs = NearestNeighbors(metric=metric).fit(NOISY[50:])
    for flags, (distances, indices) in [
        (["-k", 7], theirs.kneighbors(NOISY[:50], 7)),
        (["--radius", radius], theirs.radius_neighbors(NOISY[:50], radius, sort_results=True)),
    ]:
        ours = numbers("search", *files, "--metric", metric, *flags)
        np.testing.assert_array_equal(ours[:, 1], np.concatenate(indices))
        np.testing.assert_allclose(ours[:, 2], np.concatenate(distances))


@pytest.mark.parametrize("flag", ["--vectors", "--costs"])
def test_bounds_rise_towards_the_exact_cost(flag):
    places = np.indices((8, 8)).reshape(2, -1).T
    costs = cdist(places, places)
    masses = DIGITS / DIGITS.sum(axis=1, keepdims=True)
    exact = np.array(
        [[ot.emd2(row, query, costs) for row in masses[10:50]] for query in masses[:10]]
    )
    files = saved("rows.csv", DIGITS[10:50]), saved("queries.csv", DIGITS[:10])
    ground = saved("ground.csv", places if flag == "--vectors" else costs)
    lower = np.zeros_like(exact)
    for act in 0, 1, 3, 63:
        found = numbers("search", *files, "-k", 40, flag, ground, "--act", act)
        bounds = np.zeros_like(exact)
        bounds[found[:, 0].astype(int), found[:, 1].astype(int)] = found[:, 2]
        assert np.all((lower <= bounds + 1e-12) & (bounds <= exact + 1e-12))
        assert bounds.sum() > lower.sum()
        lower = bounds
    assert lower.sum() > 0.5 * exact.sum()
