"""Loads the YAML files here with the azure-ai-ml SDK, and checks that they agree with each other.

It needs no account and no network. It cannot tell whether Azure accepts or runs them.
"""

import logging
import re
import sys
from pathlib import Path

from azure.ai.ml import MpiDistribution, load_compute, load_environment, load_job


class Warnings(logging.Handler):
    """Collects the SDK's warnings, as that is all it gives for some misspelt fields."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if "experimental" not in record.getMessage():
            self.messages.append(record.getMessage())


def find_problems(folder: Path) -> list[str]:
    warnings = Warnings()
    logging.getLogger("azure.ai.ml").addHandler(warnings)
    compute = load_compute(folder / "compute.yml")
    environment = load_environment(folder / "environment.yml")
    job = load_job(folder / "job.yml")

    dockerfile = folder / environment.build.path / environment.build.dockerfile_path
    used = set(re.findall(r"\$\{\{(.*?)\}\}", job.command))
    declared = {f"inputs.{name}" for name in job.inputs}
    declared |= {f"outputs.{name}" for name in job.outputs}
    checks = {
        "the job is not an MPI job": isinstance(job.distribution, MpiDistribution),
        "the job names another cluster": job.compute == compute.name,
        "the job names another environment": job.environment == f"{environment.name}@latest",
        "the cluster is too small": job.resources.instance_count <= compute.max_instances,
        f"undeclared or unused: {sorted(used ^ declared)}": used == declared,
        f"there is no {dockerfile}": dockerfile.is_file(),
    }
    return warnings.messages + [problem for problem, holds in checks.items() if not holds]


if __name__ == "__main__":
    if problems := find_problems(Path(__file__).resolve().parent):
        sys.exit("\n".join(problems))
    print("The compute cluster, the environment and the job load, and agree.")
