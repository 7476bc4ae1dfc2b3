// What trainers and backends tell each other about gradients.
#pragma once

#include <cstdint>
#include <span>

namespace snapml::detail {

/// One of the two is empty.
struct Targets {
  std::span<const double> values;
  std::span<const std::uint16_t> classes;

  double operator[](std::size_t row) const { return values.empty() ? classes[row] : values[row]; }
};

/// An amount for gradients and the like amount for hessians.
struct DerivativePair {
  double gradient = 0;
  double hessian = 0;
};

/// Sums over the rows, each term rounded up to a whole number of 2^-24ths of the largest.
struct GradientTotals {
  static constexpr double resolution = 1 << 24;

  std::uint64_t gradient_size = 0;
  std::uint64_t gradient_square = 0;
  std::uint64_t hessian = 0;
};

/// The rows whose derivatives a packed sum holds with too few digits.
struct CoarseRows {
  /// The fewest steps of the fixed-point scale that count as enough.
  static constexpr float enough_steps = 16;

  std::uint64_t in_gradient = 0;
  std::uint64_t in_hessian = 0;
};

}  // namespace snapml::detail
