#!/usr/bin/env bash
# Slow checks that CI leaves out: the tests without OpenMP, and with clang. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh clang-22 libomp-22-dev
SNAPML_BUILD_DIR=build-serial scripts/test.sh -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON "$@"
SNAPML_BUILD_DIR=build-clang scripts/test.sh -DCMAKE_CXX_COMPILER="$PWD/scripts/clang.sh" "$@"
