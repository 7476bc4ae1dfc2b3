#!/usr/bin/env bash
# Checks format and style. It needs clang-format, clang-tidy, and a Python with ruff, mypy and
# nanobind; .ci/run installs them.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.hpp' '*.cpp' '*.inl' '*.cu' '*.cuh' '*.h' | xargs -0 clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck
ruff format --check --quiet
ruff check --quiet
mypy

cmake -S . -B build-lint -DSNAPML_TESTS=ON -DSNAPML_BENCHMARKS=ON -DSNAPML_PYTHON=ON \
  -DPython_EXECUTABLE="$(command -v python3)" \
  -Dnanobind_DIR="$(python3 -m nanobind --cmake_dir)" >/dev/null
# The kernels and most of the tests are checked through the sources that CMake joins them into.
{
  printf '%s\0' build-lint/tests/CMakeFiles/snapml_tests.dir/Unity/*.cxx
  printf '%s\0' build-lint/tests/mpi/CMakeFiles/snapml_mpi_tests.dir/Unity/*.cxx
  printf '%s\0' build-lint/tests/cuda/kernels/*.cpp tests/catch2_main.cpp
  sources '*.cpp' ':!tests'
  sources 'tests/cuda/*.cpp'
} | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet
