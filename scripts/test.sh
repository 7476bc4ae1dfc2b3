#!/usr/bin/env bash
# Builds and runs the tests. Arguments go to CMake. SNAPML_DATA_DIR adds the tests on real files.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath -m "${SNAPML_BUILD_DIR:-$root/build}")
"$root/scripts/install-packages.sh" catch2 libboost-context-dev libeigen3-dev locales xz-utils
cmake -S "$root" -B "$build" -DSNAPML_TESTS=ON "$@"
cmake --build "$build" --parallel "$(nproc)"

# One test needs a locale with a decimal comma. It is made here, and the system's are left alone.
export LOCPATH=$build/locales
mkdir -p "$LOCPATH"
[[ -d $LOCPATH/de_DE.UTF-8 ]] || localedef -i de_DE -f UTF-8 "$LOCPATH/de_DE.UTF-8" || true
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
