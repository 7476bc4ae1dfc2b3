// Copies to shared memory that run in the background, for the emulator. They land as late as they
// may.
#pragma once

#include "emulator.hpp"

inline void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes) {
  emulator::start_copy(to, from, bytes);
}

inline void __pipeline_commit() { emulator::commit_copies(); }

inline void __pipeline_wait_prior(std::size_t batches) { emulator::await_copies(batches); }
