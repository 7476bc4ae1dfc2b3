#!/usr/bin/env bash
# Tries snaprun and the examples of examples/cluster on real sshd and Slurm daemons, and loads the
# Azure ML files with Azure's SDK. It needs root.
#
#   scripts/cluster.sh [ssh] [slurm-requeue] [slurm-nodes] [azure]
#
# Each trial has namespaces of its own, with no way to the network, so it leaves the machine's
# configuration alone and its daemons end with it. SNAPML_BIN names a folder with snapml and snaprun
# to use in place of building them.
set -euo pipefail
cd "$(dirname "$0")/.."

if ((EUID != 0)); then
  echo "This makes namespaces and starts daemons in them, so it needs root." >&2
  exit 1
fi
trials=("$@")
(($# > 0)) || trials=(ssh slurm-requeue slurm-nodes azure)

scripts/install-packages.sh iproute2 libopenmpi-dev munge openmpi-bin openssh-client \
  openssh-server procps python3-venv slurm-client slurmctld slurmd
if [[ -z ${SNAPML_BIN:-} ]]; then
  cmake -S . -B build >/dev/null
  cmake --build build --parallel "$(nproc)" --target snapml_tool snaprun
fi
PATH=$(realpath "${SNAPML_BIN:-build}"):$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for trial in "${trials[@]}"; do
  printf '\n== %s (at %d s)\n' "$trial" "$SECONDS"
  mkdir "$scratch/$trial"
  if [[ $trial == azure ]]; then
    python3 -m venv "$scratch/azure"
    "$scratch/azure/bin/pip" install --quiet 'azure-ai-ml==1.*'
    unshare --net "$scratch/azure/bin/python" -B examples/cluster/azure/check.py
  else
    unshare --net --uts --ipc --pid --mount-proc --kill-child \
      "$PWD/scripts/cluster/$trial.sh" "$scratch/$trial"
  fi
done
printf '\n== Passed (at %d s)\n' "$SECONDS"
