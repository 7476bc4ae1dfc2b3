import numpy as np
import pytest
import sklearn.datasets
from pysnapml import FallbackWarning, load_svmlight_file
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
