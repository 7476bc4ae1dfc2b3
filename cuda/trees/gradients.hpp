#pragma once

#include "runtime/loops.hpp"
#include "runtime/row_data.hpp"

namespace snapml::detail::cuda {

/// A row's probabilities are e^(score - shift) times the scale.
struct SoftmaxNorm {
  float shift;
  float scale;
};

struct Scores::State {
  Gpu gpu;
  std::size_t rows;
  std::size_t outputs;
  /// Output by output.
  DeviceArray<double> scores{gpu, rows * outputs};
  DeviceArray<SoftmaxNorm> norms{gpu};
  DeviceArray<std::uint32_t> wanted{gpu};
  DeviceArray<double> exchanged{gpu};

  double* of_output(std::size_t output) const { return scores.data() + output * rows; }
};

/// Each row's `PackedSum` or `GradientSum`, as words.
struct GradientWords {
  const Word* words;
  unsigned per_row;

  __device__ GradientSum sum_of(std::size_t row) const {
    if (per_row == 1) return widen(PackedSum{words[row]});
    return {static_cast<std::int64_t>(words[2 * row]),
            static_cast<std::int64_t>(words[2 * row + 1])};
  }
};

struct Gradients::State {
  Gpu gpu;
  std::size_t rows;
  DeviceTargets targets;
  DeviceWeights weights;
  DeviceArray<Word> words{gpu};
  unsigned words_per_row = 1;
  DeviceArray<Derivatives<float>> assigned{gpu};
  Reducer reducer{gpu};

  GradientWords view() const { return {words.data(), words_per_row}; }
};

}  // namespace snapml::detail::cuda
