#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace snapml::detail {

/// Weights as backends take them: a row weighs `unit * factor * repeats`. Small whole weights are
/// held as repeats and applied after rounding, so that they equal repeated rows to the bit.
/// Both lists are empty if every row weighs 1.
struct RowWeights {
  /// At most 2^24.
  std::vector<float> factors;
  std::vector<std::uint32_t> repeats;
  double unit = 1;
  /// The power of two that takes the total weight to about 2^50.
  double fineness = 1;

  bool empty() const { return factors.empty(); }
  bool has_weight(std::size_t row) const { return empty() || factors[row] > 0; }

  /// A whole number in proportion to the weight, for sums that must not depend on their order.
  std::uint32_t mass(std::size_t row) const {
    return empty() ? 1 : mass_of(factors[row], repeats[row]);
  }

  static constexpr std::uint32_t mass_of(float factor, std::uint32_t times) {
    const auto whole = static_cast<std::uint32_t>(factor);
    return times * (whole + (static_cast<float>(whole) < factor ? 1 : 0));
  }

  /// The same, with digits to spare for rows far lighter than the heaviest.
  std::uint64_t fine_mass(std::size_t row) const {
    if (empty()) return 1;
    return static_cast<std::uint64_t>(std::ceil(unit * factors[row] * repeats[row] * fineness));
  }
};

}  // namespace snapml::detail
