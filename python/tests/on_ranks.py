"""test_ranks.py runs this under mpirun. The middle one of three ranks has no rows."""

import warnings

import numpy as np
import pandas as pd
import pysnapml
import pytest
from mpi4py import MPI
from support import CLASSES, assert_same, make, outputs, problem_for

warnings.simplefilter("error")
world = MPI.COMM_WORLD
own = [slice(0, 70), slice(0, 0), slice(70, 200)][world.rank]

for cls in CLASSES:
    if cls is pysnapml.DBSCAN:
        continue
    X, y = problem_for(cls())
    order = np.argsort(y)
    X, y = X[order], y[order]
    if y.dtype.kind == "i":
        y = np.array(["a", "bb", "ccc"])[y]
    start = {"init": X[:8]} if cls is pysnapml.KMeans else {}
    alone = make(cls, **start).fit(X, y)
    together = make(cls, **start).fit(X[own], y[own], communicator=world)
    assert_same(outputs(together, X), outputs(alone, X), 1e-3)

X, y = problem_for(pysnapml.Ridge())
assert pysnapml.r2_score(y[own], X[own, 0], communicator=world) == pysnapml.r2_score(y, X[:, 0])
histograms = abs(X), abs(X[:4])
np.testing.assert_allclose(
    pysnapml.word_movers_distance(X[:5], histograms[0][own], histograms[1], communicator=world),
    pysnapml.word_movers_distance(X[:5], *histograms),
)

weights = pd.Series(np.arange(200.0))
together = pysnapml.Ridge().fit(X[own], y[own], weights[own], offset=X[own, 0], communicator=world)
np.testing.assert_allclose(together.coef_, pysnapml.Ridge().fit(X, y - X[:, 0], weights).coef_)
with pytest.raises(ValueError, match="more than two classes"):
    pysnapml.LinearSVC(class_weight={0: 5}).fit(X, np.full(200, world.rank), communicator=world)

# An error on one rank, in Python or in the core, is one on all. Nothing falls back.
with pytest.raises(ValueError, match="inconsistent numbers"):
    pysnapml.Ridge().fit(X, y[: 199 if world.rank == 2 else 200], communicator=world)
with pytest.raises(ValueError, match="NaN"):
    pysnapml.PCA().fit(X * (np.nan if world.rank == 1 else 1), communicator=world)
with pytest.raises(ValueError, match="positive=True"):
    pysnapml.Ridge(positive=True).fit(X, y, communicator=world)
with pytest.raises(RuntimeError):
    pysnapml.Ridge(device="cpu" if world.rank else "cuda:99").fit(X, y, communicator=world)
print("passed", flush=True)
