// A stand-in for CUB's.
#pragma once

#include <cuda_runtime.h>

namespace cub {

template <int lanes, class T>
T ShuffleIndex(T value, int source, unsigned mask) {
  static_assert(lanes == 32);
  return emulator::meet_warp(value, mask).template of<T>(static_cast<unsigned>(source));
}

template <class T>
struct WarpReduce {
  struct TempStorage {};
  explicit WarpReduce(TempStorage& /*storage*/) {}

  /// As in CUB, only the first lane gets the answer.
  template <class Combine>
  T Reduce(T value, Combine combine) {
    const emulator::WarpValues values = emulator::meet_warp(value);
    for (unsigned lane = 1; values.own_lane == 0 && lane < 32; ++lane)
      value = combine(value, values.of<T>(lane));
    return value;
  }
};

}  // namespace cub
