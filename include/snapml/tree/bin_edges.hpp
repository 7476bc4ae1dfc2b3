// From a weighted sample of one feature to the edges of its bins.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/core/radix_sort.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

/// One thread's means of choosing edges.
template <class Scalar>
class EdgeChooser {
 public:
  /// `sample_mass` is that of all sampled rows; what the sample lacks of it is zeros. Every value
  /// gets a bin if there are few enough, and otherwise bins hold about equal weight. With no
  /// `most_bins`, the result is the values themselves.
  std::vector<double> choose(ColumnSample<Scalar>& sample, std::uint64_t sample_mass,
                             const ColumnSummary& summary, bool has_zeros,
                             std::optional<std::size_t> most_bins) {
    for (const auto& sampled : sample) sample_mass -= sampled.mass;
    std::erase_if(sample, [](auto sampled) { return std::isnan(sampled.value); });
    // Values that the sample may have missed count as present, though without weight.
    sample.push_back({static_cast<Scalar>(summary.lowest), 0});
    sample.push_back({static_cast<Scalar>(summary.highest), 0});
    if (has_zeros) sample.push_back({0, 0});
    radix_sort(std::span(sample), spare_, [](auto sampled) { return ordered_bits(sampled.value); });

    distinct_.clear();
    for (const auto& sampled : sample) {
      if (distinct_.empty() || sampled.value != distinct_.back().value) {
        distinct_.push_back(
            {sampled.value, sampled.value == 0 ? static_cast<double>(sample_mass) : 0});
      }
      distinct_.back().mass += sampled.mass;
    }
    std::vector<double> edges;
    if (!most_bins) {
      for (const Distinct& distinct : distinct_) edges.push_back(distinct.value + 0.0);
      return edges;
    }
    if (distinct_.size() > *most_bins) return share_weight(*most_bins);
    for (std::size_t i = 1; i < distinct_.size(); ++i) edges.push_back(edge_before(i));
    return edges;
  }

 private:
  struct Distinct {
    Scalar value;
    double mass;
    bool is_heavy = false;
  };

  double edge_before(std::size_t i) const {
    return halfway(distinct_[i - 1].value, distinct_[i].value);
  }

  /// The weight at which a value deserves a bin to itself.
  double heavy_mass(std::size_t bins) const {
    double heavy = std::numeric_limits<double>::infinity();
    for (int pass = 0; pass < 8; ++pass) {
      double light_mass = 0;
      std::size_t light_bins = bins;
      for (const Distinct& distinct : distinct_) {
        light_mass += distinct.mass < heavy ? distinct.mass : 0;
        light_bins -= distinct.mass < heavy || light_bins == 1 ? 0 : 1;
      }
      const double next = light_mass / static_cast<double>(light_bins);
      if (next >= heavy || next == 0) break;
      heavy = next;
    }
    return heavy;
  }

  std::vector<double> share_weight(std::size_t bins) {
    const double heavy = heavy_mass(bins);
    double total = 0;
    for (const Distinct& distinct : distinct_) total += std::min(distinct.mass, heavy);
    double light_mass = 0;
    double below = 0;
    const double per_total = 1 / total;
    std::size_t heavy_values = 0;
    for (Distinct& distinct : distinct_) {
      distinct.is_heavy = distinct.mass >= heavy;
      heavy_values += distinct.is_heavy ? 1 : 0;
      const double mass = std::min(distinct.mass, heavy);
      const auto rank = static_cast<float>((below + mass / 2) * per_total);
      below += mass;
      // Neighbouring ranks lie far apart in the tails, so those get narrower bins.
      distinct.mass =
          distinct.is_heavy ? 0 : mass * (1 + 0.25F / std::sqrt(rank * (1 - rank) + 1e-4F));
      light_mass += distinct.mass;
    }
    return cut(bins, heavy_values, light_mass);
  }

  /// A bin is kept back for each heavy value to come, and the light ones share the rest. Where many
  /// are heavy, the few light ones between two of them join the next.
  std::vector<double> cut(std::size_t bins, std::size_t heavy_to_come, double light_to_come) const {
    const bool isolates_heavy = heavy_to_come <= bins / 8;
    std::vector<double> edges;
    double in_bin = 0;
    for (std::size_t i = 1; i < distinct_.size() && edges.size() + 1 < bins; ++i) {
      const Distinct& last = distinct_[i - 1];
      const Distinct& next = distinct_[i];
      in_bin += last.mass;
      heavy_to_come -= last.is_heavy ? 1 : 0;
      const double light_bins =
          static_cast<double>(bins - edges.size()) - static_cast<double>(heavy_to_come);
      const bool is_full = (2 * in_bin + next.mass) * light_bins >= 2 * light_to_come;
      if (!last.is_heavy && (light_bins < 1 || !(is_full || (next.is_heavy && isolates_heavy))))
        continue;
      edges.push_back(edge_before(i));
      light_to_come -= std::exchange(in_bin, 0);
    }
    return edges;
  }

  ColumnSample<Scalar> spare_;
  std::vector<Distinct> distinct_;
};

}  // namespace snapml::detail
