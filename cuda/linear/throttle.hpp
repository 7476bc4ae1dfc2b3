#pragma once

#include <algorithm>
#include <cstddef>

namespace snapml::detail::cuda {

/// Blocks of coordinate descent step at once, each unaware of the others' steps in flight. This
/// compares what an epoch gained with what its steps expected to. If staleness hurt, steps are
/// damped, and then fewer blocks are run: a single block is exact.
class Throttle {
 public:
  /// Only a small share of the lines is ever in flight.
  Throttle(std::size_t processors, std::size_t lines)
      : most_(std::clamp<std::size_t>(lines / 16, 1, 2 * processors)), blocks_(most_) {}

  std::size_t blocks() const { return blocks_; }
  /// What each step takes its curvature to be, as a multiple of the true one.
  double damping() const { return damping_; }

  /// Returns false if the epoch is to be taken back and run again. `noise` is what rounding may
  /// have done to the gain.
  bool accepts(double gain, double expected, double noise) {
    if (blocks_ > 1 && !(gain + noise >= 0.4 * expected)) {
      if (damping_ > 1) blocks_ = std::max<std::size_t>(1, blocks_ / 4);
      damping_ = blocks_ > 1 ? 2 : 1;
      patience_ = std::min(2 * patience_, 32);
      good_epochs_ = 0;
      return false;
    }
    if (gain + noise >= 0.8 * expected && ++good_epochs_ >= patience_) {
      if (damping_ == 1) blocks_ = std::min(2 * blocks_, most_);
      damping_ = 1;
      good_epochs_ = 0;
    }
    return true;
  }

 private:
  std::size_t most_;
  std::size_t blocks_;
  double damping_ = 1;
  /// The good epochs that it takes to ease off.
  int patience_ = 1;
  int good_epochs_ = 0;
};

/// A block has more than one warp only if there are entries enough for them.
inline unsigned threads_for_lines(std::size_t entries, std::size_t lines) {
  return entries <= 128 * lines ? 32 : entries <= 4096 * lines ? 128 : 512;
}

}  // namespace snapml::detail::cuda
