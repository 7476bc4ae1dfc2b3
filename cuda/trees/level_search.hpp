#pragma once

#include "trees/histograms.hpp"
#include "trees/split_scan.hpp"

namespace snapml::detail::cuda {

/// What a level's search works from.
struct LevelRequest {
  const GrowingTree<GradientSum>& tree;
  Interval level;
  const NodeRows<std::uint32_t>& rows;
  GradientWords gradients;
  const NewtonCriterion& criterion;
  const FeatureSampler& sampler;
  Communicator& ranks;
};

/// A histogram that is its parent's less its sibling's, by their slots.
struct Subtraction {
  std::uint32_t parent;
  std::uint32_t sibling;
};

/// Builds the smaller child of each pair and subtracts for the other. A level whose histograms do
/// not all fit in memory is built whole instead, in waves.
class LevelSearch {
 public:
  LevelSearch(const BinnedMatrix::State& matrix, const ThreadTeam& team)
      : codes_(matrix.codes),
        builder_(matrix),
        scanner_(matrix.codes, team),
        current_(codes_.gpu()),
        previous_(codes_.gpu()),
        subtractions_(codes_.gpu()) {}

  std::vector<Split<GradientSum>> find(const LevelRequest& request);

 private:
  std::size_t agree_on_room(Communicator& ranks) const;
  /// The last of the nodes have a subtraction each, and the others are built.
  void search_wave(const LevelRequest& request, std::span<const std::uint32_t> nodes,
                   std::span<const Subtraction> subtractions,
                   std::vector<Split<GradientSum>>& splits);

  const Codes& codes_;
  HistogramBuilder builder_;
  SplitScanner scanner_;
  /// The words that each of the two levels may take.
  std::size_t room_ = 0;
  DeviceArray<Word> current_;
  DeviceArray<Word> previous_;
  DeviceArray<Subtraction> subtractions_;
  /// For each node, where its histogram was put.
  std::vector<std::uint32_t> slots_;
  bool has_whole_level_ = false;
};

}  // namespace snapml::detail::cuda
