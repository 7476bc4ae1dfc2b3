// What trainers and backends tell each other about decision trees.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/gradients.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/backend/row_weights.hpp"
#include "snapml/core/random.hpp"
#include "snapml/core/values.hpp"
#include "snapml/math/impurity.hpp"

namespace snapml::detail {

using CartSplit = Split<CartCriterion::Sum>;
using CartTree = GrowingTree<CartCriterion::Sum>;

/// What all the trees of one fit learn from.
struct CartRows {
  Targets targets;
  /// 0 for regression.
  std::size_t classes;
  /// Splits are chosen by `weights`, and leaves' values by the weights as they were given.
  const RowWeights& weights;
  const Values& given_weights;
};

/// Where a draw goes instead, if its 32 spare bits are at least `from`.
struct Detour {
  std::uint32_t from;
  std::uint32_t place;
};

/// The rows that one tree learns from. A backend draws them where it needs them.
struct Bag {
  RandomKey key;
  std::size_t rows;
  /// Those that have weight.
  std::span<const std::uint32_t> candidates;
  /// 0 takes every candidate once.
  std::size_t draws;
  /// One for each candidate, or none if they have equal chances.
  std::span<const Detour> detours;

  constexpr std::size_t picks() const { return draws > 0 ? draws : candidates.size(); }

  constexpr std::uint32_t pick(std::size_t index) const {
    const auto count = static_cast<std::uint32_t>(candidates.size());
    auto place = draws > 0 ? key.below(index, count) : static_cast<std::uint32_t>(index);
    if (!detours.empty() && static_cast<std::uint32_t>(key.bits(index)) >= detours[place].from)
      place = detours[place].place;
    return count == rows ? place : candidates[place];
  }

  /// For each row, how often it is drawn.
  void count_into(std::vector<std::uint16_t>& counts) const {
    counts.assign(rows, 0);
    for (std::size_t i = 0; i < picks(); ++i) ++counts[pick(i)];
  }
};

/// A row that a tree has drawn.
struct DrawnRow {
  std::uint32_t row;
  std::uint16_t label;
  std::uint16_t draws;
};

/// Where many features are mostly zero, a node counts those among the ones that it has tried even
/// if they have one value there. Finding that out would take as long as searching them.
class SparseFeatures {
 public:
  explicit SparseFeatures(const Binning& binning) {
    const auto count = static_cast<std::size_t>(
        std::count_if(binning.features.begin(), binning.features.end(), is_mostly_zero));
    are_many_ = count >= 256 && 2 * count > binning.features.size();
  }

  bool contains(const FeatureBins& feature) const { return are_many_ && is_mostly_zero(feature); }

 private:
  static bool is_mostly_zero(const FeatureBins& feature) {
    return !feature.categorical && feature.density < 1.0 / 16;
  }

  bool are_many_;
};

/// The rows of a leaf, with their weights.
struct LeafContents {
  double weight = 0;
  /// These two are for regression.
  double mean = 0;
  double variance = 0;
  /// Each class that is present, in order, with its weight.
  std::vector<std::pair<std::uint32_t, double>> classes;
};

}  // namespace snapml::detail
