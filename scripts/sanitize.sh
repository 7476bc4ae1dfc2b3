#!/usr/bin/env bash
# Runs the tests under AddressSanitizer and UndefinedBehaviorSanitizer. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

SNAPML_BUILD_DIR=build-sanitized scripts/test.sh -DSNAPML_EXAMPLES=OFF -DSNAPML_CUDA=OFF \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -D_GLIBCXX_ASSERTIONS \
    -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" "$@"
