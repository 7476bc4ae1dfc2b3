// What trainers and backends tell each other about gradients.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "snapml/math/elementary.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail {

/// One of the two is empty.
struct Targets {
  std::span<const double> values;
  std::span<const std::uint16_t> classes;

  constexpr double operator[](std::size_t row) const {
    return values.empty() ? classes[row] : values[row];
  }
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

  constexpr void merge(const GradientSurvey& other) {
    gradient_peak = std::max(gradient_peak, other.gradient_peak);
    hessian_peak = std::max(hessian_peak, other.hessian_peak);
    gradient_sizes += other.gradient_sizes;
    gradient_squares += other.gradient_squares;
    hessians += other.hessians;
    coarse_gradients += other.coarse_gradients;
    coarse_hessians += other.coarse_hessians;
  }
};

/// Whether derivatives of this size have room at a scale. If not, it is a wrong guess.
SNAPML_SHARED bool fits_ruler(DerivativePair size, DerivativePair ruler) {
  return size.gradient * ruler.gradient <= Rounding::resolution &&
         size.hessian * ruler.hessian <= Rounding::resolution;
}

SNAPML_SHARED bool fits_packed(DerivativePair size, DerivativePair scale) {
  constexpr double room = 0x1p31 - 128;
  return size.gradient * scale.gradient <= room && size.hessian * scale.hessian <= room;
}

/// One row's terms in a survey's sums.
struct MeasuredRow {
  std::uint32_t size;
  std::uint32_t square;
  std::uint32_t hessian;
};

SNAPML_SHARED std::uint32_t rounded_up(float amount) {
  return static_cast<std::uint32_t>(static_cast<std::int32_t>(amount) + 1);
}

/// Takes derivatives by the ruler.
SNAPML_SHARED MeasuredRow measure_row(float gradient, float hessian) {
  const float size = from_bits<float>(magnitude_bits(gradient));
  return {rounded_up(size),
          rounded_up(size * (size * static_cast<float>(1 / Rounding::resolution))),
          rounded_up(hessian)};
}

/// One row's halves of a packed sum, and its terms in a survey's counts.
struct RoundedRow {
  std::uint32_t gradient;
  std::uint32_t hessian;
  std::uint32_t coarse_gradients;
  std::uint32_t coarse_hessians;
};

/// Takes derivatives in steps, and `damping` in steps too. That is the least that a leaf divides
/// by: a hessian far below it, and a gradient in proportion, need fewer digits.
SNAPML_SHARED RoundedRow round_row(float gradient, float hessian, std::uint32_t repeats,
                                   float damping) {
  constexpr float enough = Rounding::enough_steps;
  const std::int32_t hessian_steps = nearest_integer(hessian);
  const float divisor = hessian + damping;
  const std::uint32_t counted = magnitude_bits(gradient) != 0 ? repeats : 0;
  return {static_cast<std::uint32_t>(nearest_integer(gradient)) * repeats,
          static_cast<std::uint32_t>(hessian_steps > 1 ? hessian_steps : 1) * repeats,
          magnitude_bits(gradient * divisor) < bits_of(enough * hessian) ? counted : 0,
          bits_of(divisor) < bits_of(enough) ? counted : 0};
}

inline float damping_steps(double damping, const Rounding& rounding) {
  return static_cast<float>(std::min(damping * rounding.packed.hessian, 1e20));
}

/// One row's wide sum. Under a wrong guess at the scale it may wrap, harmlessly.
SNAPML_SHARED GradientSum round_row_finely(float gradient, float hessian, std::uint32_t repeats,
                                           DerivativePair scale) {
  const auto hessians = static_cast<std::int64_t>(hessian * scale.hessian * Rounding::widening);
  const auto gradients = static_cast<std::int64_t>(gradient * scale.gradient * Rounding::widening);
  return {static_cast<std::int64_t>(GradientSum::wrapping(hessians > 1 ? hessians : 1) * repeats),
          static_cast<std::int64_t>(GradientSum::wrapping(gradients) * repeats)};
}

}  // namespace snapml::detail
