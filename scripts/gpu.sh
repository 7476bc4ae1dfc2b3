#!/usr/bin/env bash
# On a machine with a GPU: builds, runs the tests and compute-sanitizer, and prints the benchmarks.
# It installs nothing and needs no network.
#
# The tests need Catch2 and Eigen. If that machine lacks them, run `scripts/gpu.sh --pack` on a
# Debian or Ubuntu machine first, and take the folder build-packages along.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} == --pack ]]; then
  scripts/install-packages.sh catch2 libeigen3-dev
  mkdir -p build-packages
  dpkg --listfiles catch2 libeigen3-dev | grep -E '^/usr/(include|lib|share/eigen3)' |
    cut -c 2- | tar -c -C / --no-recursion -T - | tar -x -C build-packages
  exit
fi

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader; then
  echo "There is no NVIDIA GPU or driver here." >&2
  exit 1
fi

step "Building"
cmake -S . -B build-gpu -DSNAPML_TESTS=ON -DSNAPML_EMULATOR=OFF -DSNAPML_TOOLS=OFF \
  -DSNAPML_EXAMPLES=OFF -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-native}" \
  -DCMAKE_CUDA_FLAGS=-lineinfo -DCMAKE_PREFIX_PATH="$PWD/build-packages/usr" >/dev/null
cmake --build build-gpu --parallel "$(nproc)" --target gpu_programs >/dev/null

step "Tests and compute-sanitizer"
tests=build-gpu/tests/cuda/snapml_gpu_tests
declare -A jobs
start() {
  OMP_WAIT_POLICY=passive timeout 210 "${@:2}" >"$work/$1.log" 2>&1 &
  jobs[$1]=$!
}
start tests "$tests" '~[long]'
start long-tests "$tests" '[long]'
start memcheck compute-sanitizer --error-exitcode 1 --tool memcheck "$tests" '[cuda]'
for tool in racecheck synccheck; do
  start "$tool" compute-sanitizer --error-exitcode 1 --tool "$tool" "$tests" '[kernels]'
done
failed=()
for name in "${!jobs[@]}"; do
  status=0
  wait "${jobs[$name]}" || status=$?
  echo "-- $name: status $status$( ((status != 124)) || echo ', out of time')"
  tail -n "$((status == 0 ? 3 : 60))" "$work/$name.log"
  ((status == 0)) || failed+=("$name")
done

step "Benchmarks"
build-gpu/benchmarks/gpu/time_gpu "$work" || failed+=(benchmarks)
python3 benchmarks/gpu/peers.py "$work" || failed+=(peers)

if ((${#failed[@]} > 0)); then
  step "Failed: ${failed[*]}"
  exit 1
fi
step "Passed"
