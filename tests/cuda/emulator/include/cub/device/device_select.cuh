// A stand-in for CUB's.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

namespace cub {

struct DeviceSelect {
  /// The form that works in place.
  template <class Item, class Count, class Keep>
  static cudaError_t If(void* storage, std::size_t& storage_bytes, Item* items, Count* kept,
                        std::int64_t count, Keep keep, cudaStream_t stream) {
    const std::size_t needed = 256 + static_cast<std::size_t>(count) / 64;
    if (storage == nullptr) {
      storage_bytes = needed;
      return cudaSuccess;
    }
    if (storage_bytes < needed || !emulator::is_on_device(storage, storage_bytes) ||
        !emulator::is_on_device(items, static_cast<std::size_t>(count) * sizeof(Item)) ||
        !emulator::is_on_device(kept, sizeof(Count)))
      return cudaErrorInvalidValue;
    return emulator::enqueue(stream, [=] {
      Item* end = std::remove_if(items, items + count, std::not_fn(keep));
      *kept = static_cast<Count>(end - items);
    });
  }
};

}  // namespace cub
