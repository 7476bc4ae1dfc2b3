// Boosting's best splits, from histograms on the device.
#pragma once

#include "snapml/backend/histogram_splits.hpp"
#include "trees/codes.hpp"

namespace snapml::detail::cuda {

struct ScannedNode {
  std::uint32_t node;
  /// Which of the histograms is its own.
  std::uint32_t slot;
  GradientSum total;
};

struct ScanRules {
  NewtonCriterion criterion;
  FeatureSampler sampler;
  /// Whether the histograms may lack the rows in which a feature is zero.
  bool lacks_zeros;
};

/// The best among some of a node's features. A score of 0 is none.
struct ScanResult {
  double score;
  std::uint32_t feature;
  NumericSplit split;
};

class SplitScanner {
 public:
  SplitScanner(const Codes& codes, const ThreadTeam& team)
      : codes_(codes), team_(team), nodes_(codes.gpu()), results_(codes.gpu()) {}

  /// One for each node. `Cell` is `PackedSum` or `GradientSum`.
  template <class Cell>
  std::vector<ScoredSplit> scan(const std::vector<ScannedNode>& nodes, const ScanRules& rules,
                                Cell* histograms);

 private:
  template <class Cell>
  void search_categories(const std::vector<ScannedNode>& nodes, const ScanRules& rules,
                         const Cell* histograms, std::vector<ScoredSplit>& best) const;

  const Codes& codes_;
  ThreadTeam team_;
  DeviceArray<ScannedNode> nodes_;
  DeviceArray<ScanResult> results_;
};

}  // namespace snapml::detail::cuda
