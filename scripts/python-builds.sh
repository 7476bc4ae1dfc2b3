#!/usr/bin/env bash
# The Python checks that take too long for .ci/run: a wheel with the CUDA backend, whose library is
# replaced by the emulator's; an install from a git URL; and scikit-learn's own tests under the patch.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh catch2 ccache git libboost-context-dev libeigen3-dev python3-dev python3-venv
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH

pip wheel --quiet --no-deps --wheel-dir "$work" . -C cmake.define.SNAPML_CUDA=ON \
  -C cmake.define.SNAPML_WERROR=ON
pip install --quiet "$work"/pysnapml-*.whl pandas pytest
cmake -S . -B build-shared -DSNAPML_TESTS=ON -DSNAPML_CUDA=OFF -DBUILD_SHARED_LIBS=ON >/dev/null
cmake --build build-shared --parallel "$(nproc)" --target emulated_cuda
# With no test to run, as when the device is not found, pytest fails.
LD_PRELOAD=$PWD/build-shared/tests/cuda/libemulated_cuda.so pytest --quiet python/tests/test_device.py

pip install --quiet --force-reinstall --no-deps "git+file://$PWD"
python python/sklearn_suite/run.py --quiet --disable-warnings
