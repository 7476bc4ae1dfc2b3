// Boosting's histograms. A cell is a row's words: one if sums are packed, and two if they are wide.
#pragma once

#include "trees/gradients.hpp"
#include "trees/node_rows.hpp"

namespace snapml::detail::cuda {

/// The codes, with a second copy of their bytes in the order that histograms read them.
struct BinnedMatrix::State {
  /// Features to a tile. One for each bank of shared memory.
  static constexpr unsigned tile_width = 32;

  State(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix, const Binning& binning);

  Codes codes;
  /// [tile][row][feature], four to a word.
  DeviceArray<std::uint32_t> tiles;
  /// The features of each storage, in the order of their columns.
  DeviceArray<std::uint32_t> byte_features;
  DeviceArray<std::uint32_t> word_features;
  /// For a sparse table.
  DeviceArray<std::uint32_t> feature_of_column;
};

struct HistogramJob {
  TiledRange range;
};

class HistogramBuilder {
 public:
  explicit HistogramBuilder(const BinnedMatrix::State& matrix)
      : matrix_(matrix), jobs_(matrix.codes.gpu()) {}

  /// Overwrites one histogram for each range of `rows`. A sparse table's zeros are left out.
  void build(std::vector<HistogramJob> jobs, const std::uint32_t* rows, GradientWords gradients,
             Word* histograms);

 private:
  const BinnedMatrix::State& matrix_;
  DeviceArray<HistogramJob> jobs_;
};

}  // namespace snapml::detail::cuda
