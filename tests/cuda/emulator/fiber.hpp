#pragma once

#include <sanitizer/common_interface_defs.h>

#include <boost/context/fiber.hpp>
#include <boost/context/fixedsize_stack.hpp>

#include "guarded_memory.hpp"

namespace emulator {

namespace context = boost::context;

/// Runs one CUDA thread after another. ASan is told of every change of stack.
class Fiber {
 public:
  explicit Fiber(void (*work)()) : stack_(Stacks(stack_bytes).allocate()) {
    own_ = {std::allocator_arg, context::preallocated(stack_.sp, stack_.size, stack_),
            Stacks(stack_bytes), [this, work](context::fiber&& caller) -> context::fiber {
              caller_ = std::move(caller);
              arrive(nullptr, &caller_stack_);
              for (;; suspend()) work();
            }};
  }

  void resume() {
    void* frames = nullptr;
    leave(&frames, {static_cast<char*>(stack_.sp) - stack_.size, stack_.size});
    own_ = std::move(own_).resume();
    Extent left;
    arrive(frames, &left);
  }

  void suspend() {
    void* frames = nullptr;
    leave(&frames, caller_stack_);
    caller_ = std::move(caller_).resume();
    arrive(frames, &caller_stack_);
  }

 private:
  using Stacks = context::fixedsize_stack;
  static constexpr std::size_t stack_bytes = (is_sanitized ? 128 : 32) << 10;

  struct Extent {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  static void leave([[maybe_unused]] void** frames, [[maybe_unused]] Extent to) {
    if constexpr (is_sanitized) __sanitizer_start_switch_fiber(frames, to.bottom, to.size);
  }

  static void arrive([[maybe_unused]] void* frames, [[maybe_unused]] Extent* from) {
    if constexpr (is_sanitized) __sanitizer_finish_switch_fiber(frames, &from->bottom, &from->size);
  }

  context::stack_context stack_;
  Extent caller_stack_;
  context::fiber own_;
  context::fiber caller_;
};

}  // namespace emulator
