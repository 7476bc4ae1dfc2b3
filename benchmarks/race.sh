#!/usr/bin/env bash
# Installs the peers in a virtual environment, races them, and writes the tables and the chart in
# docs/. Arguments name the races to run: training, memory, defaults, reading, linear, forests,
# prediction, points, movers, clusters, python, sweep, readers, tool; or none, for all of them.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh dataset-fashion-mnist libbenchmark-dev python3-dev python3-venv
cmake -S . -B build -DSNAPML_BENCHMARKS=ON >/dev/null
cmake --build build --parallel "$(nproc)" --target snapml_tool time_load time_jobs time_row
python3 -m venv build-race
build-race/bin/pip install --quiet . -r benchmarks/requirements.txt
PYTHONPATH=benchmarks build-race/bin/python -m race "$@"
