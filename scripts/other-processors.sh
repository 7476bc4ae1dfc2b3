#!/usr/bin/env bash
# Slow checks that CI leaves out, for an x86-64 machine with AVX2: one program from sources with
# different -march flags, and the tests on aarch64 and ppc64le under qemu.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh catch2 libeigen3-dev qemu-user g++-{aarch64,powerpc64le}-linux-gnu

mkdir -p build-mixed
for march in x86-64 native; do
  g++ -std=c++23 -O2 -fopenmp -march=$march -I include -c tests/linking/mixed_flags.cpp \
    -o build-mixed/$march.o
done
# The linker keeps the first copy of each inline function, so both orders are tried.
g++ -fopenmp build-mixed/{x86-64,native}.o -o build-mixed/plain-first
g++ -fopenmp build-mixed/{native,x86-64}.o -o build-mixed/tuned-first
build-mixed/plain-first
build-mixed/tuned-first

for processor in aarch64 powerpc64le; do
  build=build-$processor
  emulator=(qemu-"${processor/powerpc/ppc}" -L "/usr/$processor-linux-gnu")
  cmake -S . -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor" \
    -DCMAKE_CXX_COMPILER="$processor-linux-gnu-g++" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${emulator[*]}")" \
    -DCatch2_DIR=/usr/lib/cmake/Catch2 -DSNAPML_TESTS=ON \
    -DSNAPML_{CUDA,MPI,TOOLS,EXAMPLES,EMULATOR}=OFF >/dev/null
  cmake --build "$build" --parallel "$(nproc)" --target snapml_tests
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
done
