// Runs CUDA kernels on the host, for tests. This is what tests and stand-ins ask of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>

namespace emulator {

/// The defaults are those of the smallest GPU that is supported, but for the number of processors.
struct Settings {
  int devices = 2;
  int processors = 2;
  int resident_blocks = 3;
  std::size_t memory_bytes = std::size_t{4} << 30;
  std::size_t shared_bytes = 64 << 10;
  /// Of the order in which threads, blocks and streams take turns.
  std::uint64_t seed = 1;
  /// A `__syncthreads` that does nothing, as "file:line".
  std::string removed_barrier{};
  /// The runtime call that is to fail, counted from 1.
  std::size_t failing_call = 0;
};

/// The shape of an H100. A program starts with it if SNAPML_EMULATE_LARGE_GPU is set.
inline const Settings large_gpu{
    .processors = 132, .resident_blocks = 264, .shared_bytes = 227 << 10};

struct Statistics {
  std::size_t calls = 0;
  std::size_t peak_bytes = 0;
  std::size_t uploaded_bytes = 0;
  std::size_t downloaded_bytes = 0;
  /// Uploads that were asked for while a kernel was waiting to run on another stream.
  std::size_t overlapped_uploads = 0;
  std::size_t launches = 0;
  std::set<int> devices_used;
  std::set<std::string> barriers;
};

/// Finishes all work, takes the settings and clears the statistics.
void reset(const Settings& settings = {});
Statistics statistics();
std::size_t allocated_bytes();

/// The values that a warp's lanes have brought to one operation.
struct WarpValues {
  static constexpr std::size_t slot_bytes = 128;
  const std::byte* slots;
  unsigned own_lane;

  template <class T>
  T of(unsigned lane) const {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), slots + lane * slot_bytes, sizeof(T));
    return value;
  }
};

/// These are for kernels. The first three let other threads run.
WarpValues meet_warp(unsigned mask, const void* value, std::size_t bytes);
bool meet_block(bool vote, const char* file, int line);
void maybe_yield();
void* shared_memory();
void start_copy(void* to, const void* from, std::size_t bytes);
void commit_copies();
/// Leaves the last few batches in flight.
void await_copies(std::size_t batches);

template <class T>
WarpValues meet_warp(const T& value, unsigned mask = ~0U) {
  static_assert(sizeof(T) <= WarpValues::slot_bytes);
  return meet_warp(mask, &value, sizeof(T));
}

/// Whether the bytes lie within one allocation of the current device.
bool is_on_device(const void* start, std::size_t bytes);

}  // namespace emulator
