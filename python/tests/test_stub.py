import runpy
import subprocess
import sys
from pathlib import Path

import pysnapml


def test_the_stub_is_up_to_date():
    writer = runpy.run_path(Path(__file__).parents[2] / "scripts" / "write_stub.py")
    assert writer["STUB"].read_text() == writer["stub"](), "run scripts/write_stub.py"


def test_a_type_checker_knows_the_keywords(tmp_path):
    program = "import pysnapml\npysnapml.Ridge(0.5, n_jobs=2).save('a')\npysnapml.PCA(whiten='no')"
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "-c", program]
    errors = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    assert errors.startswith('<string>:3: error: Argument "whiten"')
    assert "Found 1 error" in errors


def test_everything_has_a_docstring():
    assert all(getattr(pysnapml, name).__doc__ for name in pysnapml.__all__)
