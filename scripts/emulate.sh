#!/usr/bin/env bash
# Runs the CUDA backend's tests that take too long on the emulator for .ci/run: those tagged [long],
# and then the others again on an emulated GPU of an H100's shape.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh catch2 libboost-context-dev libeigen3-dev
cmake -S . -B build -DSNAPML_TESTS=ON >/dev/null
cmake --build build --parallel "$(nproc)" --target snapml_emulator_tests
export OMP_WAIT_POLICY=passive
build/tests/cuda/snapml_emulator_tests '[long]' &
long=$!
SNAPML_EMULATE_LARGE_GPU=1 build/tests/cuda/snapml_emulator_tests '~[long]~[emulator]'
wait "$long"
