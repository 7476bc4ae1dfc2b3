#!/usr/bin/env bash
# A slow check that CI leaves out: the tests with clang. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh clang-22 libomp-22-dev
SNAPML_BUILD_DIR=build-clang scripts/test.sh -DCMAKE_CXX_COMPILER="$PWD/scripts/clang.sh" "$@"
