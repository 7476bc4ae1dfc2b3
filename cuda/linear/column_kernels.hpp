// Snap ML's asynchronous coordinate descent on a quadratic model of the loss: a block takes a
// column at a time, and all blocks add their steps to one vector of the rows' changes in score.
//
// The quadratic term is the sum of those changes' squares times their curvatures, less a second
// sum. For a softmax, that is of each row's mean change. A lone intercept follows every step
// exactly, as if the columns were centred, and the second sum is then of one number.
#pragma once

#include "runtime/row_source.hpp"
#include "snapml/math/penalty.hpp"

namespace snapml::detail::cuda {

/// A coordinate, with an intercept that follows allowed for.
struct DescentLine {
  std::size_t output;
  double start;
  double slope;
  double l1;
  double l2;
  double curvature;
  /// The sum of its cells times their rows' curvatures.
  double moment;
};

struct QuadraticModel {
  std::size_t rows;
  /// Output by output: weighted curvatures or, for a softmax, weighted probabilities.
  const double* curvatures;
  /// Null but for a softmax.
  const double* probabilities;
  const double* weights;
  /// 1 over the sum of the curvatures if an intercept follows, and otherwise 0.
  double per_total;
  /// The changes in score, output by output, and then what the second sum is of.
  double* changes;
  double* means;
};

/// A block takes a line.
static __global__ void __launch_bounds__(512, 1)
    measure_lines(const RowChunk chunk, const QuadraticModel model, DescentLine* lines) {
  DescentLine& line = lines[chunk.first + blockIdx.x];
  Sums<2> sums;
  chunk.for_each_stored(blockIdx.x, threadIdx.x, blockDim.x, [&](std::size_t row, double value) {
    const std::size_t at = line.output * model.rows + row;
    const double rest = model.probabilities != nullptr ? 1 - model.probabilities[at] : 1;
    sums.merge({{model.curvatures[at] * value * value * rest, model.curvatures[at] * value}});
  });
  sums = block_reduce(sums, Merge());
  if (threadIdx.x != 0) return;
  line.curvature = sums.of[0];
  line.moment = sums.of[1];
}

struct ColumnSteps {
  const DescentLine* lines;
  /// Those that take steps come first.
  std::size_t moving;
  double* values;
  bool visits_zeros;
  double damping;
  /// As `RankSteps` gives it, or 1.
  double stiffness;
  RandomKey key;
  /// What the steps would gain if they came one after another.
  double* expected;
};

/// The changes are read past the first-level cache, which would not see the other blocks' steps.
static __global__ void __launch_bounds__(512, 1)
    descend_columns(const RowChunk chunk, const QuadraticModel model, const ColumnSteps steps) {
  const auto count = static_cast<std::uint32_t>(chunk.rows);
  const bool is_softmax = model.probabilities != nullptr;
  double expected = 0;
  for (std::size_t turn = blockIdx.x; turn < count; turn += gridDim.x) {
    const std::size_t place = steps.key.shuffled(static_cast<std::uint32_t>(turn), count);
    const std::size_t i = chunk.first + place;
    const DescentLine line = steps.lines[i];
    const double value = steps.values[i];
    if (i >= steps.moving || (!steps.visits_zeros && value == 0 && line.l1 != 0)) continue;
    const std::size_t first = line.output * model.rows;
    double product = threadIdx.x == 0 ? -line.moment * model.per_total * __ldcg(model.means) : 0;
    chunk.for_each_stored(place, threadIdx.x, blockDim.x, [&](std::size_t row, double cell) {
      const double mean = is_softmax ? __ldcg(model.means + row) : 0;
      product +=
          cell * model.curvatures[first + row] * (__ldcg(model.changes + first + row) - mean);
    });
    const double slope = line.slope + line.l2 * (value - line.start) + block_reduce(product);
    const double curvature = steps.stiffness * line.curvature;
    const double next = shrunk_step(value, slope, steps.damping * curvature + line.l2, line.l1);
    if (next == value) continue;
    const double step = steps.stiffness * (next - value);
    chunk.for_each_stored(place, threadIdx.x, blockDim.x, [&](std::size_t row, double cell) {
      atomicAdd(model.changes + first + row, step * cell);
      if (is_softmax) atomicAdd(model.means + row, step * cell * model.probabilities[first + row]);
    });
    if (threadIdx.x == 0) {
      if (!is_softmax) atomicAdd(model.means, step * line.moment);
      steps.values[i] = next;
    }
    expected += gain_of_step(value, next, slope, curvature + line.l2, line.l1);
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(steps.expected, expected);
}

/// Writes some rows of the lines, times the roots of their factors in the first or the second sum.
inline void pack_lines(const Gpu& gpu, const RowChunk& chunk, const QuadraticModel& model,
                       const DescentLine* lines, Interval rows, bool is_second, double* packed) {
  const std::size_t first = rows.begin;
  const std::size_t count = rows.size();
  for_each(gpu, chunk.rows * count, [=] __device__(std::size_t cell) {
    const std::size_t row = first + cell % count;
    const std::size_t at = lines[chunk.first + cell / count].output * model.rows + row;
    packed[chunk.first * count + cell] =
        chunk.cell(cell / count, static_cast<std::uint32_t>(row)) *
        std::sqrt(model.curvatures[at] * (is_second ? model.probabilities[at] : 1));
  });
}

}  // namespace snapml::detail::cuda
