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

# Most of the time goes on the headers, so a target's sources are checked as one.
as_one() {
  local file files
  mapfile -d '' files < <(sources "$@")
  for file in "${files[@]:1}"; do printf -- '"--extra-arg=-include%s" ' "$PWD/$file"; done
  echo "${files[0]}"
}
{
  as_one 'tools/snapml/*.cpp'
  as_one 'src/*.cpp'
  # CMake joins the kernels and most of the tests.
  printf '%s\n' build-lint/tests/{.,mpi}/CMakeFiles/snapml*_tests.dir/Unity/*.cxx
  printf '%s\n' build-lint/tests/cuda/kernels/*.cpp tests/catch2_main.cpp
  sources '*.cpp' ':!tests' ':!tools/snapml' ':!src' | tr '\0' '\n'
  sources 'tests/cuda/*.cpp' | tr '\0' '\n'
} | xargs -L 1 -P "$(nproc)" clang-tidy -p build-lint --quiet
