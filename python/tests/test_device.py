"""Skipped unless the package was built with CUDA, and finds a GPU or runs on the emulator."""

import pysnapml
import pytest
from support import CLASSES, assert_same, make, named, outputs, problem_for

try:
    pysnapml.Ridge(device="cuda").fit([[0], [1]], [0, 1])
except RuntimeError as error:
    pytest.skip(str(error), allow_module_level=True)


@pytest.mark.parametrize("cls", CLASSES, ids=named)
def test_a_gpu_gives_the_cpus_results(cls):
    X, y = problem_for(cls())
    # Small nodes have equally good splits, between which rounding decides.
    shallow = {"max_depth": 2} if hasattr(cls, "export_text") else {}
    expected = outputs(make(cls, **shallow).fit(X, y), X)
    model = make(cls, device="cuda", **shallow).fit(X, y)
    assert_same(outputs(model, X), expected, 1e-3)
    assert_same(outputs(model.set_params(device="cpu"), X), expected, 1e-3)
