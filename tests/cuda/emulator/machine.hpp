// The emulated GPUs' memory and streams.
#pragma once

#include <cuda_runtime.h>

#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <random>

#include "guarded_memory.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names

struct CUstream_st {
  struct Job {
    std::function<void()> work;
    /// It cannot start until this is true.
    std::shared_ptr<const bool> after{};
    bool is_kernel = false;
  };

  int device;
  std::deque<Job> jobs{};
};

struct CUevent_st {
  int device;
  /// Of the last time that it was recorded.
  std::shared_ptr<bool> is_reached{};
};

// NOLINTEND(readability-identifier-naming)

namespace emulator {

struct Allocation {
  GuardedMemory memory;
  int device;
};

struct Machine {
  std::recursive_mutex mutex;
  Settings settings = std::getenv("SNAPML_EMULATE_LARGE_GPU") != nullptr ? large_gpu : Settings();
  Statistics statistics;
  std::mt19937_64 random{settings.seed};
  std::map<const std::byte*, Allocation> allocations;
  std::map<const std::byte*, std::vector<std::byte>> pinned;
  std::list<CUstream_st> streams;
  std::map<std::pair<int, const void*>, std::size_t> allowed_shared_bytes;
  /// What a kernel did wrong, until a call has reported it.
  std::string fault;

  /// The allocation that holds all of these bytes, if one does.
  const Allocation* find(const void* start, std::size_t bytes = 0) const {
    const auto* first = static_cast<const std::byte*>(start);
    const auto after = allocations.upper_bound(first);
    if (after == allocations.begin()) return nullptr;
    const Allocation& found = std::prev(after)->second;
    return first + bytes <= found.memory.data() + found.memory.size() ? &found : nullptr;
  }

  bool is_pinned(const void* address) const {
    const auto after = pinned.upper_bound(static_cast<const std::byte*>(address));
    return after != pinned.begin() && address <= &std::prev(after)->second.back();
  }

  std::size_t used_bytes(int device) const {
    std::size_t bytes = 0;
    for (const auto& [start, each] : allocations)
      bytes += each.device == device ? each.memory.size() : 0;
    return bytes;
  }

  /// Runs jobs from streams picked at random, until `is_done` or until there are none.
  void run(const std::function<bool()>& is_done = [] { return false; }) {
    for (const auto& [start, each] : allocations) each.memory.show();
    while (!is_done()) {
      std::vector<CUstream_st*> ready;
      for (CUstream_st& stream : streams) {
        if (!stream.jobs.empty() && (!stream.jobs[0].after || *stream.jobs[0].after))
          ready.push_back(&stream);
      }
      if (ready.empty()) break;
      auto& jobs = ready[random() % ready.size()]->jobs;
      jobs[0].work();
      jobs.pop_front();
    }
    for (const auto& [start, each] : allocations) {
      if (!each.memory.has_clean_margins()) fault = "a write beyond an allocation";
      each.memory.hide();
    }
  }
};

}  // namespace emulator
