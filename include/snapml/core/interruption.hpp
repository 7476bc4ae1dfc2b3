#pragma once

#include <ctime>
#include <utility>

#include "snapml/core/function_ref.hpp"

namespace snapml::detail {

/// While one exists, its thread calls `check` between tasks, some twenty times a second. That ends
/// the work by throwing. It lets an interpreter stop what has no rounds to report.
class Interruption {
 public:
  explicit Interruption(FunctionRef<void()> check)
      : check_(check), outer_(std::exchange(current, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { current = outer_; }

  static void allow() {
    if (current == nullptr || seconds() < current->checked_at_ + 0.05) return;
    current->check_();
    current->checked_at_ = seconds();
  }

 private:
  /// The coarse clock takes a few nanoseconds to read.
  static double seconds() {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  static inline thread_local Interruption* current = nullptr;

  FunctionRef<void()> check_;
  Interruption* outer_;
  double checked_at_ = seconds();
};

}  // namespace snapml::detail
