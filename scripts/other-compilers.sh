#!/usr/bin/env bash
# Slow checks that CI leaves out: the tests with the oldest compilers that work, and without OpenMP.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh g++-11 clang libomp-dev
SNAPML_BUILD_DIR=build-gcc11 scripts/test.sh -DCMAKE_CXX_COMPILER=g++-11 -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON
SNAPML_BUILD_DIR=build-clang scripts/test.sh -DCMAKE_CXX_COMPILER=clang++
