// What trainers and backends tell each other about gradients.
#pragma once

#include <algorithm>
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
  double gradient = 1;
  double hessian = 1;

  bool operator==(const DerivativePair&) const = default;
};

/// How to measure derivatives and round them to fixed point. All factors are powers of two.
struct Rounding {
  /// The units that derivatives are measured in, as a share of the largest.
  static constexpr double resolution = 1 << 24;
  /// The fewest fixed-point steps that count as enough digits.
  static constexpr float enough_steps = 16;

  /// Takes the largest derivative to at most `resolution`.
  DerivativePair ruler;
  /// Steps for each unit in a packed sum.
  DerivativePair packed;
  /// Wide sums have this many times finer steps.
  static constexpr double widening = 1 << 30;
  bool is_wide = false;

  bool operator==(const Rounding&) const = default;
};

/// What a pass over the rows found. The sums mean nothing unless the rounding suited the peaks.
struct GradientSurvey {
  /// The bits of the largest magnitudes, as floats.
  std::int32_t gradient_peak = 0;
  std::int32_t hessian_peak = 0;
  /// By the ruler, each term rounded up.
  std::uint64_t gradient_sizes = 0;
  std::uint64_t gradient_squares = 0;
  std::uint64_t hessians = 0;
  /// The rows that a packed sum holds with too few digits.
  std::uint64_t coarse_gradients = 0;
  std::uint64_t coarse_hessians = 0;

  void merge(const GradientSurvey& other) {
    gradient_peak = std::max(gradient_peak, other.gradient_peak);
    hessian_peak = std::max(hessian_peak, other.hessian_peak);
    gradient_sizes += other.gradient_sizes;
    gradient_squares += other.gradient_squares;
    hessians += other.hessians;
    coarse_gradients += other.coarse_gradients;
    coarse_hessians += other.coarse_hessians;
  }
};

}  // namespace snapml::detail
