// Streams, events, and the host's buffers that copies are made from.
#pragma once

#include "runtime/gpu.hpp"

namespace snapml::detail::cuda {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

/// These belong to the current device.
inline Owned<cudaEvent_t> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  return {event, cudaEventDestroy};
}

inline Owned<cudaStream_t> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return {stream, cudaStreamDestroy};
}

/// Two buffers, so that the host can fill one while the other is being sent. Pinned memory is sent
/// several times as fast, but takes milliseconds to get. The device must be current throughout.
class Staging {
 public:
  Staging(std::size_t bytes, bool is_pinned) {
    for (Slot& slot : slots_) {
      if (!is_pinned) {
        slot.pageable = Buffer<std::byte>(bytes);
        continue;
      }
      void* block = nullptr;
      check(cudaMallocHost(&block, bytes), "allocating pinned memory");
      slot.pinned.reset(block);
    }
  }

  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  ~Staging() {
    for (Slot& slot : slots_) cudaEventSynchronize(slot.sent.get());
  }

  /// `send` fills a buffer and starts copies from it on `stream`.
  void use_next(cudaStream_t stream, FunctionRef<void(std::byte*)> send) {
    Slot& slot = slots_[turn_++ % slots_.size()];
    check(cudaEventSynchronize(slot.sent.get()), "sending rows");
    send(slot.pinned ? static_cast<std::byte*>(slot.pinned.get()) : slot.pageable.data());
    check(cudaEventRecord(slot.sent.get(), stream), "sending rows");
  }

 private:
  struct Slot {
    Owned<cudaEvent_t> sent = make_event();
    Owned<void*> pinned{nullptr, cudaFreeHost};
    Buffer<std::byte> pageable;
  };

  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
};

}  // namespace snapml::detail::cuda
