#!/usr/bin/env bash
# Uses the library from outside the checkout in the three ways that the README gives: by hand with
# g++, through find_package, and through FetchContent. The program is the README's first. The installed
# package's MPI target is used too and, if build/ has CUDA, that library and the precompiled one.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md" >main.cpp
diff main.cpp "$root/examples/quickstart.cpp"

cmake -S "$root" -B configured -DSNAPML_CUDA=OFF >/dev/null
cmake --install configured --prefix "$work/prefix" >/dev/null
g++ -std=c++23 -O2 -fopenmp -Wall -Wextra -Werror -I prefix/include main.cpp -o by-hand
./by-hand

build_with() {
  mkdir "$1"
  cat >"$1/CMakeLists.txt" <<EOF
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)
$2
add_executable(main ../main.cpp)
target_link_libraries(main PRIVATE snapml::snapml)
EOF
  cmake -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$work/prefix" -DSOURCE="$root" \
    -DCMAKE_CXX_FLAGS=-O1 --no-warn-unused-cli >/dev/null
  cmake --build "$1/build" >/dev/null
  "$1/build/main"
}

cat >ranks.cpp <<'EOF'
#include <snapml/comm/mpi.hpp>
int main() {
  MPI_Init(nullptr, nullptr);
  const snapml::Mpi ranks(MPI_COMM_WORLD);
  MPI_Finalize();
  return ranks.size() == 1 ? 0 : 1;
}
EOF
build_with found "find_package(snapml 0.1 REQUIRED COMPONENTS mpi)
add_executable(ranks ../ranks.cpp)
target_link_libraries(ranks PRIVATE snapml::mpi)" &
finding=$!
build_with fetched "include(FetchContent)
FetchContent_Declare(snapml GIT_REPOSITORY \"file://\${SOURCE}\" GIT_TAG $(git -C "$root" rev-parse HEAD))
FetchContent_MakeAvailable(snapml)"
wait "$finding"
found/build/ranks

[[ -e $root/build/libsnapml_cuda.so ]] || exit 0

# Without a GPU, a program must start and say so.
run_on_a_gpu_if_any() { "$@" 2>errors || grep 'no CUDA GPU can be used' errors; }

cmake --install "$root/build" --prefix "$work/with-cuda" >/dev/null
libraries=$(dirname "$(find "$work/with-cuda" -name libsnapml_cuda.so)")
nvcc -std=c++20 -Werror all-warnings -I with-cuda/include "$root/examples/rows_on_the_device.cu" \
  -L "$libraries" -lsnapml_cuda -Xlinker -rpath,"$libraries" -o from-nvcc &
compiling=$!
mkdir cuda-user
cat >cuda-user/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)
find_package(snapml 0.1 REQUIRED COMPONENTS cuda precompiled)
add_executable(main "$root/examples/on_a_gpu.cpp")
target_link_libraries(main PRIVATE snapml::cuda)
add_executable(quick ../main.cpp)
target_link_libraries(quick PRIVATE snapml::precompiled)
EOF
cmake -S cuda-user -B cuda-user/build -DCMAKE_PREFIX_PATH="$work/with-cuda" >/dev/null
cmake --build cuda-user/build >/dev/null
wait "$compiling"
cuda-user/build/quick
run_on_a_gpu_if_any cuda-user/build/main
run_on_a_gpu_if_any ./from-nvcc
with-cuda/bin/snapml --version
