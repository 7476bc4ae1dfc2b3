import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("mpi4py")
pytest.importorskip("pysnapml._mpi")


def test_three_ranks_get_the_results_of_one():
    settings = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    program = [sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py")]
    printed = subprocess.check_output(
        ["mpiexec", "-n", "3", *program], env=os.environ | settings, timeout=300
    )
    assert printed.count(b"passed") == 3
