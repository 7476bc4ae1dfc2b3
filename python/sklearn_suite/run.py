"""Runs scikit-learn's installed tests of the estimators that patch_sklearn replaces, with it on.

The tests in differences.txt are expected to fail. Arguments go to pytest.
"""

import sys
from pathlib import Path
from typing import Any

import pysnapml
import pytest

MODULES = {
    "cluster": "dbscan k_means",
    "datasets": "svmlight_format",
    "decomposition": "pca truncated_svd",
    "ensemble": "forest",
    "linear_model": "base coordinate_descent logistic ridge sparse_coordinate_descent",
    "neighbors": "neighbors",
    "svm": "sparse svm",
    "tree": "export monotonic_tree tree",
}


def differences() -> dict[str, str]:
    """For each test, the line of comment above it."""
    reasons, reason = {}, ""
    for line in Path(__file__).with_name("differences.txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line.lstrip("# ")
        elif line:
            reasons[line] = reason
    return reasons


def pytest_configure(config: Any) -> None:
    pysnapml.patch_sklearn()


def pytest_collection_modifyitems(items: list[Any]) -> None:
    reasons = differences()
    for item in items:
        if reason := reasons.get(f"{item.path.stem}::{item.originalname}"):
            item.add_marker(pytest.mark.xfail(reason=reason))


if __name__ == "__main__":
    modules = [
        f"sklearn.{package}.tests.test_{name}"
        for package, names in MODULES.items()
        for name in names.split()
    ]
    options = ["-p", "run", "-p", "no:cacheprovider", "-c", "/dev/null", "--pyargs"]
    sys.exit(pytest.main([*options, *modules, *sys.argv[1:]]))
