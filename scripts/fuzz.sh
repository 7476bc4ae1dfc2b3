#!/usr/bin/env bash
# Fuzzes readers with libFuzzer, under ASan and UBSan, for SECONDS each. What it finds is left in
# build-fuzz/, with the inputs that the next run starts from.
#
#   scripts/fuzz.sh [SECONDS [svmlight|csv|snap|model|checkpoint ...]]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
readers=("${@:2}")
((${#readers[@]} > 0)) || readers=(model checkpoint csv snap svmlight)
build=$PWD/build-fuzz

scripts/install-packages.sh catch2 clang-22 libclang-rt-22-dev libeigen3-dev
cmake -S . -B "$build" -DCMAKE_CXX_COMPILER="$PWD/scripts/clang.sh" -DCMAKE_BUILD_TYPE=None \
  -DSNAPML_TESTS=ON -DSNAPML_CUDA=OFF -DSNAPML_EMULATOR=OFF -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON \
  -DCMAKE_CXX_FLAGS="-O1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined \
    -fno-sanitize-recover=all" >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target readers_fuzzer

mkdir -p "$build"/{svmlight,csv,snap,model,checkpoint}
printf '# a\n1 qid:3 1:2.5 7:-1e3 # b\r\n-1 3:7 1:2\n\nyes\n' >"$build/svmlight/first"
printf '\xEF\xBB\xBFtitle\n\na;"b;c";d\r\n1,5;"x ""y""";NA\n1.000,25; z;3\n' >"$build/csv/first"
printf 'a,b,c\n1,2e3,no\n-0.5,,yes\n' >"$build/csv/second"
cp tests/data/ibm-*.snap "$build/snap"
for file in tests/data/v*; do
  # Without the header and the checksum.
  tail -c +65 "$file" | head -c -8 >"$build/${file##*.}/${file##*/}"
done

cd "$build"
printf '%s\n' "${readers[@]}" | xargs -P "$(nproc)" -I {} sh -c \
  "SNAPML_FUZZ={} tests/readers_fuzzer {} -max_total_time=$seconds -max_len=4096 -timeout=10 \
     -artifact_prefix={}- 2>{}.log; status=\$?; echo {}: \$(tail -n 1 {}.log); exit \$status"
