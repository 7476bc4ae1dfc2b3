// What the threads of a warp or a block do together. All of them must call these, and a block is a
// whole number of warps, 16 at the most.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "runtime/gpu.hpp"

// Asks for the next loop to be unrolled, which keeps its arrays in registers.
#ifdef __CUDACC__
#define SNAPML_DEVICE_UNROLL _Pragma("unroll")
#else
#define SNAPML_DEVICE_UNROLL
#endif

namespace snapml::detail::cuda {

/// The type that CUDA's 64-bit atomics take.
using Word = unsigned long long;

/// The block's shared memory from `offset` bytes on.
template <class T>
__device__ __forceinline__ T* shared_memory(std::size_t offset) {
#ifdef __CUDACC__
  extern __shared__ __align__(16) char memory[];
#else
  auto* memory = static_cast<char*>(emulator::shared_memory());
#endif
  return reinterpret_cast<T*>(memory + offset);
}

__device__ __forceinline__ unsigned own_lane() { return threadIdx.x % warp_lanes; }

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

/// For types that have a `merge`.
struct Merge {
  template <class T>
  __device__ T operator()(T a, const T& b) const {
    a.merge(b);
    return a;
  }
};

/// Every lane gets the answer.
template <class T, class Combine = Plus>
__device__ __forceinline__ T warp_reduce(T value, Combine combine = {}) {
  // Whole warps use shuffles, and never touch the storage.
  using Reduce = cub::WarpReduce<T>;
  const T first = Reduce(*shared_memory<typename Reduce::TempStorage>(0)).Reduce(value, combine);
  return cub::ShuffleIndex<warp_lanes>(first, 0, ~0U);
}

/// Every thread gets the answer.
template <class T, class Combine = Plus>
__device__ __forceinline__ T block_reduce(T value, Combine combine = {}) {
  static_assert(16 * sizeof(T) <= scratch_bytes);
  value = warp_reduce(value, combine);
  if (blockDim.x == warp_lanes) return value;
  T* of_warps = shared_memory<T>(0);
  if (own_lane() == 0) of_warps[threadIdx.x / warp_lanes] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.x / warp_lanes; ++warp)
    value = combine(value, of_warps[warp]);
  __syncthreads();
  return value;
}

template <class T>
struct Prefix {
  /// The sum over the threads before this one.
  T before;
  T total;
};

template <class T>
__device__ __forceinline__ Prefix<T> block_prefix(T value) {
  using Scan = cub::WarpScan<T>;
  Prefix<T> prefix{};
  Scan(*shared_memory<typename Scan::TempStorage>(0))
      .ExclusiveSum(value, prefix.before, prefix.total);
  if (blockDim.x == warp_lanes) return prefix;
  T* of_warps = shared_memory<T>(0);
  if (own_lane() == 0) of_warps[threadIdx.x / warp_lanes] = prefix.total;
  __syncthreads();
  prefix.total = 0;
  for (unsigned warp = 0; warp < blockDim.x / warp_lanes; ++warp) {
    if (warp == threadIdx.x / warp_lanes) prefix.before += prefix.total;
    prefix.total += of_warps[warp];
  }
  __syncthreads();
  return prefix;
}

/// Replaces each item by the sum of it and those before. It starts and ends with a barrier.
__device__ __forceinline__ void block_running_sums(Word* items, std::size_t count) {
  // An odd length keeps the threads' runs in different banks.
  const std::size_t length = divide_up(count, blockDim.x) | 1;
  const std::size_t begin = std::min(count, threadIdx.x * length);
  const std::size_t end = std::min(count, begin + length);
  __syncthreads();
  Word sum = 0;
  for (std::size_t i = begin; i < end; ++i) sum += items[i];
  sum = block_prefix(sum).before;
  for (std::size_t i = begin; i < end; ++i) items[i] = sum += items[i];
  __syncthreads();
}

/// Few items are each put straight in their place, and more go through a bitonic network. It starts
/// and ends with a barrier.
template <class T>
__device__ __forceinline__ void block_sort(T* items, std::size_t count) {
  __syncthreads();
  if (count <= blockDim.x) {
    const bool has_item = threadIdx.x < count;
    const T own = items[has_item ? threadIdx.x : 0];
    unsigned place = 0;
    for (unsigned i = 0; has_item && i < count; ++i)
      place += (i < threadIdx.x ? !(own < items[i]) : items[i] < own) ? 1U : 0U;
    __syncthreads();
    if (has_item) items[place] = own;
    __syncthreads();
    return;
  }
  // Every comparison puts the lesser item first, so those past the end can simply be left out.
  for (std::size_t run = 1; run < count; run *= 2) {
    for (std::size_t gap = run; gap > 0; gap /= 2) {
      for (std::size_t pair = threadIdx.x;; pair += blockDim.x) {
        const std::size_t low = pair + (pair & ~(gap - 1));
        const std::size_t high = low ^ (gap == run ? 2 * gap - 1 : gap);
        if (low >= count) break;
        if (high >= count || !(items[high] < items[low])) continue;
        const T greater = items[low];
        items[low] = items[high];
        items[high] = greater;
      }
      __syncthreads();
    }
  }
}

/// Adds a word to two halves. In shared memory, only 32-bit atomics are single instructions.
__device__ __forceinline__ void add_to_halves(unsigned* low, unsigned* high, Word value) {
  const auto addend = static_cast<unsigned>(value);
  const unsigned carry = atomicAdd(low, addend) + addend < addend ? 1 : 0;
  if (const unsigned rest = static_cast<unsigned>(value >> 32) + carry; rest != 0)
    atomicAdd(high, rest);
}

__device__ __forceinline__ void add_by_halves(Word* sum, Word value) {
  auto* halves = reinterpret_cast<unsigned*>(sum);
  add_to_halves(halves, halves + 1, value);
}

}  // namespace snapml::detail::cuda
