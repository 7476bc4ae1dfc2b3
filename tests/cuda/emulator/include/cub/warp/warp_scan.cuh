// A stand-in for CUB's.
#pragma once

#include <cuda_runtime.h>

namespace cub {

template <class T>
struct WarpScan {
  struct TempStorage {};
  explicit WarpScan(TempStorage& /*storage*/) {}

  void ExclusiveSum(T value, T& before, T& total) {
    const emulator::WarpValues values = emulator::meet_warp(value);
    total = 0;
    for (unsigned lane = 0; lane < 32; ++lane) {
      if (lane == values.own_lane) before = total;
      total += values.of<T>(lane);
    }
  }
};

}  // namespace cub
