#!/usr/bin/env bash
# Checks format and style. It needs clang-format-22, clang-tidy-22, and a Python with ruff, mypy and
# nanobind; .ci/run installs them.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.hpp' '*.cpp' '*.inl' '*.cu' '*.cuh' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck
ruff format --check --quiet
ruff check --quiet
mypy
python3 scripts/check_includes.py

cmake -S . -B build-lint -DSNAPML_TESTS=ON -DSNAPML_BENCHMARKS=ON -DSNAPML_PYTHON=ON \
  -DPython_EXECUTABLE="$(command -v python3)" \
  -Dnanobind_DIR="$(python3 -m nanobind --cmake_dir)" >/dev/null

tidy=(clang-tidy-22 --quiet --extra-arg=--gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")")

# Most of the time goes on the headers, so a target's sources are checked as one.
as_one() {
  local file files
  mapfile -d '' files < <(sources "$@")
  for file in "${files[@]:1}"; do printf -- '"--extra-arg=-include%s" ' "$PWD/$file"; done
  echo "${files[0]}"
}

# Whole programs are too, each in a namespace, after all the headers that they include.
programs() { sources 'examples/*.cpp' 'benchmarks/*.cpp' 'tests/fuzz/*.cpp' 'tests/linking/*.cpp'; }
{
  programs | xargs -0 grep -hE '^#include (<|"snapml/.*hpp)' | sort -u
  echo "#include \"$PWD/benchmarks/gpu/timing.hpp\""
  number=0
  programs | while read -rd '' file; do
    # A program may open our namespaces, and must find there what it would outside its own.
    echo "namespace program$((++number))::snapml { using namespace ::snapml;"
    echo "namespace benchmarks { using namespace ::snapml::benchmarks; } }"
    printf 'namespace program%d {\n#include "%s"\n}\n' "$number" "$PWD/$file"
  done
} >build-lint/programs.cpp
read -ra mpi_flags < <(mpicxx --showme:compile)
"${tidy[@]}" build-lint/programs.cpp -- -std=c++23 -fopenmp -Wno-return-type \
  -DSNAPML_PRECOMPILED -DOMPI_SKIP_MPICXX -Iinclude -Ibenchmarks "${mpi_flags[@]}" \
  -isystem "$(dirname "$(command -v nvcc)")/../include" &
checking_programs=$!
{
  echo "--extra-arg=-include$PWD/build-lint/tools/unoptimised.cpp build-lint/tools/optimised.cpp"
  as_one 'src/*.cpp' cuda/trainers.cpp
  # CMake joins the kernels and most of the tests.
  printf '%s\n' build-lint/tests/{.,mpi}/CMakeFiles/snapml*_tests.dir/Unity/*.cxx
  printf '%s\n' build-lint/python/CMakeFiles/_core.dir/Unity/*.cxx
  printf '%s\n' build-lint/tests/cuda/kernels/*.cpp tests/catch2_main.cpp
  sources '*.cpp' ':!tests' ':!tools/snapml' ':!src' ':!examples' ':!benchmarks' ':!python/core' \
    ':!cuda/trainers.cpp' | tr '\0' '\n'
  sources 'tests/cuda/*.cpp' | tr '\0' '\n'
} | xargs -L 1 -P "$(nproc)" "${tidy[@]}" -p build-lint
wait "$checking_programs"
