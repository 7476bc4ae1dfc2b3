"""scikit-learn's check_estimator, for every class, as it is imported and as the patch has it."""

import pysnapml
import pytest
from pysnapml import _patch
from sklearn.base import BaseEstimator
from sklearn.utils._test_common.instance_generator import _get_expected_failed_checks
from sklearn.utils.estimator_checks import check_estimator

CLASSES = [
    cls
    for cls in map(vars(pysnapml).get, pysnapml.__all__)
    if isinstance(cls, type) and issubclass(cls, BaseEstimator)
]
PATCHED = [getattr(_patch, cls.__name__) for cls in CLASSES if hasattr(cls, "_theirs")]


def excused(estimator):
    """What scikit-learn's own counterpart is excused from."""
    return _get_expected_failed_checks(estimator._theirs()) if hasattr(estimator, "_theirs") else {}


@pytest.mark.parametrize(
    "cls", CLASSES + PATCHED, ids=lambda cls: f"{cls.__module__}.{cls.__name__}"
)
@pytest.mark.filterwarnings("ignore")
def test_passes_with_default_parameters(cls):
    estimator = cls()
    results = check_estimator(estimator, expected_failed_checks=excused(estimator), on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert not failed
    assert sum(each["status"] == "passed" for each in results) > 30
