#!/usr/bin/env bash
# On a machine with a GPU: builds, runs the tests and compute-sanitizer, and prints the benchmarks.
# It installs nothing and needs no network. Its logs stay in build-gpu/logs.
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

logs=build-gpu/logs
mkdir -p "$logs"
failed=()
declare -A running

# Starts a command in the background. It is stopped at the given second of this script.
start() {
  local name=$1 seconds=$(($2 - SECONDS))
  timeout "$((seconds > 30 ? seconds : 30))" "${@:3}" >"$logs/$name.log" 2>&1 &
  running[$name]=$!
}

# Waits for them all, and shows this many lines of each one that passed.
finish() {
  for name in "${!running[@]}"; do
    local status=0
    wait "${running[$name]}" || status=$?
    echo "-- $name: status $status$( ((status != 124)) || echo ', out of time')"
    tail -n "$((status == 0 ? $1 : 60))" "$logs/$name.log"
    ((status == 0)) || failed+=("$name")
  done
  running=()
}

step "Tests"
tests=build-gpu/tests/cuda/snapml_gpu_tests
OMP_WAIT_POLICY=passive start tests "$((SECONDS + 100))" "$tests"
finish 2

step "Benchmarks"
start benchmarks "$((SECONDS + 90))" build-gpu/benchmarks/gpu/time_gpu "$work"
finish 60
if python3 -c 'import numpy' 2>/dev/null; then
  start peers "$((SECONDS + 60))" python3 -u benchmarks/gpu/peers.py "$work"
  finish 60
else
  echo "The peers are not raced, because there is no Python with NumPy."
fi

step "compute-sanitizer"
export OMP_WAIT_POLICY=passive
sanitize=(compute-sanitizer --error-exitcode 1 --kernel-name kns=snapml)
start memcheck 470 "${sanitize[@]}" --tool memcheck "$tests" '[cuda]'
start racecheck 470 "${sanitize[@]}" --tool racecheck "$tests" '[kernels]'
start synccheck 470 "${sanitize[@]}" --tool synccheck "$tests" '[kernels]'
finish 3

if ((${#failed[@]} > 0)); then
  step "Failed: ${failed[*]}"
  exit 1
fi
step "Passed"
