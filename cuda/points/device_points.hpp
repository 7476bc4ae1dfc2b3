// Products of points on the device with some others, and what is picked from them there. It needs
// no CUDA header.
#pragma once

#include "snapml/backend/cuda/cuda.hpp"

namespace snapml::detail::cuda {

/// The rows' side of every `ExpandedKey`. All is borrowed.
struct ExpandedRows {
  const Points& points;
  Distance distance;
  const Vector& origin;
  std::span<const double> lengths;
  /// Empty if all are 1.
  std::span<const double> factors;
  std::size_t longest;
};

/// The other side: coefficients as `Expansion` gives them, and squared lengths.
struct ExpandedTargets {
  std::span<const double> coefficients;
  std::span<const double> lengths;
};

struct Candidate {
  std::uint32_t target;
  std::uint32_t row;
  ExpandedKey found;
};

class DevicePoints {
 public:
  DevicePoints(const Cuda& backend, const ExpandedRows& rows);
  ~DevicePoints();

  /// How many targets there is room for at once.
  std::size_t most_targets() const;

  /// Writes each row's product with each target, without the row's factor.
  void multiply(const ExpandedTargets& targets, double* products);

  /// Writes each row's nearest target, or `Assignment::none` if rounding may hide which that is.
  void label(const ExpandedTargets& targets, std::span<std::uint32_t> labels);

  /// Hands over the pairs that may be within their target's limit, in any order. `take` may lower
  /// the limits. Target i needs only the rows before `first_end` + i.
  void filter(const ExpandedTargets& targets, std::span<const double> limits, std::size_t first_end,
              FunctionRef<void(std::span<const Candidate>)> take);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace snapml::detail::cuda
