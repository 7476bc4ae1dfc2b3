from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from pysnapml import FallbackWarning, dump_snap_file, load_snap_file, load_svmlight_file
from scipy import sparse


@pytest.fixture(params=[True, False])
def path(request, tmp_path):
    X = sparse.random(3000, 50, density=0.2, random_state=0)
    name = str(tmp_path / "data.svm")
    rows = np.arange(3000)
    sklearn.datasets.dump_svmlight_file(X, rows / 7, name, zero_based=request.param, query_id=rows)
    return name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", [{}, {"dtype": np.float32}, {"zero_based": True}, {"n_features": 99}]
)
def test_equals_scikit_learn(path, options):
    X, y = load_svmlight_file(path, **options)
    expected_X, expected_y = sklearn.datasets.load_svmlight_file(path, **options)
    assert X.dtype == expected_X.dtype
    np.testing.assert_array_equal(X.toarray(), expected_X.toarray())
    np.testing.assert_array_equal(y, expected_y)


def test_falls_back_with_a_warning(path):
    with pytest.warns(FallbackWarning, match="query_id"):
        _, _, queries = load_svmlight_file(path, query_id=True)
    assert queries[-1] == 2999


def test_errors_name_the_cause(tmp_path):
    (tmp_path / "bad.svm").write_bytes(b"1 1:1\n1 2:\xff\n")
    with pytest.raises(ValueError, match="line 2"):
        load_svmlight_file(tmp_path / "bad.svm")
    with pytest.raises(FileNotFoundError):
        load_svmlight_file(tmp_path / "absent.svm")


@pytest.mark.parametrize("convert", [np.float32, np.float64, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("ibm", [False, True])
def test_snap_files_keep_the_numbers(tmp_path, convert, ibm):
    X = np.arange(12.0).reshape(4, 3) % 5
    dump_snap_file(convert(X), [1, 0, 0, 2.5], tmp_path / "data", ibm=ibm)
    loaded, y = load_snap_file(tmp_path / "data")
    assert loaded.dtype == (np.float32 if ibm else convert(X).dtype)
    loaded *= 2
    np.testing.assert_array_equal(sparse.csr_array(loaded).toarray(), 2 * X)
    assert y.tolist() == [1, 0, 0, 2.5]


@pytest.mark.parametrize("layout", ["dense", "dense-by-column", "sparse", "sparse-by-column"])
def test_files_that_ibm_wrote_are_read(layout):
    X, y = load_snap_file(Path(__file__).parents[2] / f"tests/data/ibm-{layout}.snap")
    assert sparse.csr_array(X).toarray().tolist() == [[1, 0, 2], [0, 3, 0]]
    assert y.tolist() == [1, -1]


def test_snap_files_keep_names_categories_and_weights(tmp_path):
    frame = pd.DataFrame({"town": pd.Categorical(["Rome", None, "Oslo"]), "size": [1, 2, np.nan]})
    dump_snap_file(frame, ["no", "yes", "no"], tmp_path / "data", sample_weight=[1, 2, 3])
    X, y, extras = load_snap_file(tmp_path / "data", with_extras=True)
    pd.testing.assert_frame_equal(X, frame)
    assert (y.tolist(), extras["sample_weight"].tolist()) == (["no", "yes", "no"], [1, 2, 3])
    with pytest.raises(ValueError, match="has sample_weight"):
        load_snap_file(tmp_path / "data")
    dump_snap_file([[1]], None, tmp_path / "data")
    assert load_snap_file(tmp_path / "data")[1] is None
