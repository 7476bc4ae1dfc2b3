#!/usr/bin/env bash
# Runs the tests under AddressSanitizer and UndefinedBehaviorSanitizer, and those of threads under
# ThreadSanitizer. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

export LSAN_OPTIONS=suppressions=$PWD/tests/leaks.supp:print_suppressions=0
SNAPML_BUILD_DIR=build-sanitized scripts/test.sh -DSNAPML_EXAMPLES=OFF -DSNAPML_CUDA=OFF \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -D_GLIBCXX_ASSERTIONS \
    -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" "$@"

# LLVM's OpenMP tells ThreadSanitizer about its barriers, through Archer, and GCC's does not.
scripts/install-packages.sh clang-22 libclang-rt-22-dev libomp-22-dev llvm-22
cmake -S . -B build-threads -DCMAKE_CXX_COMPILER="$PWD/scripts/clang.sh" -DSNAPML_TESTS=ON \
  -DSNAPML_CUDA=OFF -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -fsanitize=thread" "$@"
cmake --build build-threads --parallel "$(nproc)" --target thread_tests
OMP_TOOL_LIBRARIES=$(scripts/clang.sh -print-file-name=libarcher.so) \
  TSAN_OPTIONS=ignore_noninstrumented_modules=1 OMP_WAIT_POLICY=passive build-threads/tests/thread_tests
