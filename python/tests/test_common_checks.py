"""scikit-learn's check_estimator, for every class, as it is imported and as the patch has it."""

import pytest
from pysnapml import _patch
from sklearn.utils._test_common.instance_generator import _get_expected_failed_checks
from sklearn.utils.estimator_checks import check_estimator
from support import CLASSES, DROP_INS

PATCHED = [getattr(_patch, cls.__name__) for cls in DROP_INS]


def excused(estimator):
    """What scikit-learn's own counterpart is excused from."""
    return _get_expected_failed_checks(estimator._theirs()) if hasattr(estimator, "_theirs") else {}


@pytest.mark.parametrize(
    "cls", CLASSES + PATCHED, ids=lambda cls: f"{cls.__module__}.{cls.__name__}"
)
@pytest.mark.filterwarnings("ignore")
def test_passes(cls):
    estimator = cls()
    # Only to save time.
    for name, value in {"n_estimators": 10, "max_num_round": 200}.items():
        if hasattr(estimator, name):
            estimator.set_params(**{name: value})
    results = check_estimator(estimator, expected_failed_checks=excused(estimator), on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert not failed
    assert sum(each["status"] == "passed" for each in results) > 30
