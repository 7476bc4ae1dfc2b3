// Plain loops and sums on the device. Floating-point sums have a fixed order on any one GPU.
#pragma once

#include "runtime/block.hpp"

namespace snapml::detail::cuda {

__device__ __forceinline__ std::size_t own_thread() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ std::size_t all_threads() { return std::size_t{gridDim.x} * blockDim.x; }

template <class Body>
__global__ void __launch_bounds__(256, 2) run_items(std::size_t count, Body body) {
  for (std::size_t i = own_thread(); i < count; i += all_threads()) body(i);
}

template <class Body>
__global__ void __launch_bounds__(256, 2) run_warps(std::size_t count, Body body) {
  for (std::size_t i = own_thread() / warp_lanes; i < count; i += all_threads() / warp_lanes)
    body(i);
}

template <class Total, class Body>
__global__ void __launch_bounds__(256, 2)
    reduce_items(std::size_t count, Body body, Total* of_blocks) {
  Total total{};
  for (std::size_t i = own_thread(); i < count; i += all_threads()) body(i, total);
  total = block_reduce(total, Merge());
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = total;
}

/// Whole warps, but no more than there is work for.
inline LaunchShape shape_for(const Gpu& gpu, std::size_t threads) {
  return {gpu.blocks_for(threads, 256),
          static_cast<unsigned>(std::min<std::size_t>(256, round_up(threads, warp_lanes)))};
}

/// Calls `body(i)` on one thread for each item.
template <class Body>
void for_each(const Gpu& gpu, std::size_t count, const Body& body) {
  gpu.launch(shape_for(gpu, count), run_items<Body>, count, body);
}

/// Calls `body(i)` on all the lanes of one warp for each item.
template <class Body>
void for_each_by_warp(const Gpu& gpu, std::size_t count, const Body& body) {
  gpu.launch(shape_for(gpu, count * warp_lanes), run_warps<Body>, count, body);
}

template <std::size_t count, class T = double>
struct Sums {
  std::array<T, count> of{};

  constexpr void merge(const Sums& other) {
    for (std::size_t i = 0; i < count; ++i) of[i] += other.of[i];
  }
};

class Reducer {
 public:
  explicit Reducer(const Gpu& gpu) : gpu_(gpu), parts_(gpu) {}

  /// Calls `body(i, total)` for each item, and merges the threads' totals on the host.
  template <class Total, class Body>
  Total reduce(std::size_t count, const Body& body) {
    const LaunchShape shape = shape_for(gpu_, count);
    std::vector<Total> parts(shape.blocks);
    auto* on_device = reinterpret_cast<Total*>(parts_.resize(parts.size() * sizeof(Total)));
    gpu_.launch(shape, reduce_items<Total, Body>, count, body, on_device);
    parts_.download(reinterpret_cast<std::byte*>(parts.data()));
    Total total{};
    for (const Total& part : parts) total.merge(part);
    return total;
  }

 private:
  Gpu gpu_;
  DeviceArray<std::byte> parts_;
};

/// The first place in a sorted array whose item is not below `value`.
template <class T, class Index>
constexpr Index count_below(const T* items, Index count, T value) {
  Index first = 0;
  while (count > 0) {
    const Index half = count / 2;
    const bool is_below = items[first + half] < value;
    first += is_below ? half + 1 : 0;
    count = is_below ? count - half - 1 : half;
  }
  return first;
}

}  // namespace snapml::detail::cuda
