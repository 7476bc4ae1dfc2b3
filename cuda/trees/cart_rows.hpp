// What the kernels of decision trees know of the rows.
#pragma once

#include "trees/node_rows.hpp"

namespace snapml::detail::cuda {

struct CartView {
  Targets targets;
  /// 0 for regression.
  std::uint32_t classes;
  WeightsView weights;
  double weight_unit;
  /// Whether every weight is a number of repeats.
  bool has_whole_weights;
  /// Null if there are none.
  const double* given_weights;

  __device__ double target_of(DrawnRow drawn) const {
    return classes > 0 ? drawn.label : targets.values[drawn.row];
  }
};

/// What a node's scale is chosen from. None of it depends on the order of the rows.
struct NodeSurvey {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  double heaviest = 0;
  Word count = 0;

  constexpr void merge(const NodeSurvey& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    heaviest = std::max(heaviest, other.heaviest);
    count += other.count;
  }
};

/// Turns a node's weights and targets into whole numbers whose sums fit a word. Each node has a
/// scale of its own, so an outlier costs no digits once it has been split off.
struct NodeScale {
  /// Steps for each unit of weight.
  double steps;
  double centre;
  double reach;

  __device__ explicit NodeScale(const NodeSurvey& survey)
      : steps(power_of_two_below(
            std::min(0x1p61 / (static_cast<double>(survey.count) * survey.heaviest), 0x1p1000))),
        centre(survey.lowest / 2 + survey.highest / 2),
        reach(power_of_two_below(std::max(survey.highest - survey.lowest, 0x1p-1022))) {}

  __device__ Word weight(double own) const {
    return static_cast<Word>(std::max(1LL, std::llrint(own * steps)));
  }

  /// In two's complement.
  __device__ Word target(double own_weight, double value) const {
    return static_cast<Word>(std::llrint((value - centre) * (1 / reach) * (own_weight * steps)));
  }
};

__device__ __forceinline__ double as_signed(Word sum) {
  return static_cast<double>(static_cast<long long>(sum));
}

/// Blocks take nodes in three sizes, so that neither many small nodes nor a few large ones leave
/// the device idle.
inline constexpr std::array<unsigned, 3> node_threads{32, 128, 512};

inline std::size_t size_class(std::size_t rows) { return rows <= 32 ? 0 : rows <= 2048 ? 1 : 2; }

}  // namespace snapml::detail::cuda
