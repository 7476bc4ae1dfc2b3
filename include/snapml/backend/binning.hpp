// What trainers and backends tell each other about bins.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace snapml::detail {

/// A column's stored values, over the rows that have weight.
struct ColumnSummary {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  /// Missing values count as not zero.
  std::uint64_t not_zero = 0;
  std::uint64_t missing = 0;

  constexpr void merge(const ColumnSummary& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    not_zero += other.not_zero;
    missing += other.missing;
  }
};

/// A sampled cell that is not zero, with its row's weight.
template <class Scalar>
struct SampledValue {
  Scalar value;
  std::uint32_t mass;
};

template <class Scalar>
using ColumnSample = std::vector<SampledValue<Scalar>>;

/// A feature is a column that varies. Its cells are stored as codes: 0 for a missing value, if it
/// has any, and then one for each bin. Each category is a bin.
struct FeatureBins {
  std::uint32_t column = 0;
  std::uint32_t bins = 0;
  bool has_missing = false;
  bool categorical = false;
  /// The share of its cells that are not zero.
  float density = 1;
  std::size_t first_edge = 0;

  constexpr std::uint32_t first_bin_code() const { return has_missing ? 1 : 0; }
  constexpr std::uint32_t codes() const { return bins + first_bin_code(); }
};

/// Halfway between two neighbours if there is such a number, and otherwise the lower.
template <class Real>
double halfway(Real low, Real high) {
  const Real middle = low / 2 + high / 2;
  return (middle >= low && middle < high ? middle : low) + 0.0;
}

/// It is the same on every rank.
struct Binning {
  static constexpr std::uint32_t unused = UINT32_MAX;

  std::vector<FeatureBins> features;
  /// For each column, its feature or `unused`.
  std::vector<std::uint32_t> feature_of_column;
  std::vector<double> all_edges;
  /// Every value has a bin. The edges are the values, and the highest follows them.
  bool is_exact = false;

  /// The largest value of each bin but the last.
  std::span<const double> edges(const FeatureBins& feature) const {
    return std::span(all_edges).subspan(feature.first_edge, feature.bins - 1);
  }

  /// The largest value that goes left. The empty bins between the two sides are shared evenly, for
  /// the sake of unseen rows.
  double threshold(const FeatureBins& feature, std::size_t first_right_bin,
                   std::size_t empty_bins) const {
    if (first_right_bin >= feature.bins) return std::numeric_limits<double>::infinity();
    const std::size_t right = feature.first_edge + first_right_bin;
    if (is_exact) return halfway(all_edges[right - 1 - empty_bins], all_edges[right]);
    return all_edges[right - 1 - (empty_bins + 1) / 2];
  }
};

}  // namespace snapml::detail
