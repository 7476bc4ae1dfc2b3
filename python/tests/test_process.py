"""How the package behaves as a guest: memory, threads, signals and output."""

import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pandas as pd
import pysnapml
import pytest
from scipy import sparse
from support import CLASSES, make, named, problem_for


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls is not pysnapml.DBSCAN], ids=named)
@pytest.mark.parametrize(
    "convert", [np.float32, np.asfortranarray, sparse.csr_array, sparse.csc_array, pd.DataFrame]
)
def test_python_makes_no_copy(cls, convert):
    rng = np.random.default_rng(0)
    X = convert(rng.integers(1, 4, (5000, 40)).astype(np.float64))
    model, y = make(cls), rng.integers(2, size=5000)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 40 * 2


def long_fits():
    X = np.random.default_rng(0).standard_normal((400_000, 64), dtype=np.float32)
    yield lambda: pysnapml.SnapBoostRegressor(num_round=10**6).fit(X[:9999], X[:9999, 0])
    yield lambda: pysnapml.DecisionTreeRegressor(use_histograms=False).fit(X[:, 1:], X[:, 0])
    yield lambda: pysnapml.RandomForestRegressor(10_000).fit(X[:, 1:], X[:, 0])
    yield lambda: pysnapml.KMeans(2000, n_init=100).fit(X)
    yield lambda: pysnapml.DBSCAN(6.0, algorithm="brute").fit(X)
    yield lambda: pysnapml.NearestNeighbors().fit(X).kneighbors()


def test_a_signal_interrupts_any_work():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for fit in long_fits():
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt) as caught:
            fit()
        # Had it waited for the core to return, the work would have taken minutes.
        assert caught.traceback[-1].name in ("_train", "_search")
    signal.signal(signal.SIGALRM, previous)


def test_other_threads_run_during_a_fit():
    model = pysnapml.RandomForestRegressor(20, n_jobs=1)
    fit = threading.Thread(target=model.fit, args=problem_for(model, rows=30_000))
    fit.start()
    turns = 0
    while fit.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 20


@pytest.mark.parametrize(("limit", "n_jobs", "started"), [(1, None, 0), (1, 3, 2), (2, -2, 0)])
def test_threads_follow_n_jobs_and_threadpoolctl(limit, n_jobs, started):
    program = f"""
import os, numpy, pysnapml, threadpoolctl
X = numpy.random.rand(20_000, 5)
with threadpoolctl.threadpool_limits({limit}):
    before = len(os.listdir("/proc/self/task"))
    pysnapml.RandomForestRegressor(8, n_jobs={n_jobs}).fit(X, X[:, 0]).predict(X)
    print(len(os.listdir("/proc/self/task")) - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) == started


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_only_verbose_prints(cls, capfd):
    X, y = problem_for(cls())
    make(cls).fit(X, y)
    assert capfd.readouterr() == ("", "")
    make(cls, verbose=1).fit(X, y)
    printed = capfd.readouterr().out
    assert f"[{cls.__name__}] fitted in" in printed
    assert "round" in printed or not hasattr(cls, "predict")


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"device": "gpu"}, ValueError, "device is 'gpu'"),
        ({"device": "cuda:99"}, RuntimeError, "CUDA|device 99"),
        ({"n_jobs": 0}, ValueError, "n_jobs is 0"),
        ({"alpha": -1}, ValueError, "'alpha' parameter"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_cannot_be_done_is_an_error_and_no_fallback(keywords, kind, message):
    with pytest.raises(kind, match=message):
        pysnapml.Ridge(**keywords).fit([[0], [1]], [0, 1])
