#!/usr/bin/env bash
# Checks format and style. It needs clang-format, clang-tidy, and a Python with ruff, mypy and
# nanobind; .ci/run installs them.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.hpp' '*.cpp' '*.inl' | xargs -0 clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck
ruff format --check --quiet
ruff check --quiet
mypy

# clang cannot read the header that g++ precompiles.
cmake -S . -B build-lint -DSNAPML_TESTS=ON -DSNAPML_BENCHMARKS=ON -DSNAPML_PYTHON=ON \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DPython_EXECUTABLE="$(command -v python3)" \
  -Dnanobind_DIR="$(python3 -m nanobind --cmake_dir)" >/dev/null
sources '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet
