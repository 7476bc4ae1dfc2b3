// The losses of linear models over a block of rows, in whole groups. Included by kernels.hpp.
// Each kernel turns scores into weighted slopes in place. A row without weight adds nothing, even
// if its loss overflows.

using Group = std::array<double, group_rows>;

static double total_of(const Group& sums) {
  double total = 0;
  for (const double sum : sums) total += sum;
  return total;
}

/// Leaves each row's weighted second derivative in `curvatures`.
template <class Loss>
static void apply_loss(const Loss loss, std::size_t count, const double* __restrict targets,
                       const double* __restrict weights, double* __restrict values,
                       double* __restrict curvatures, LossSums& sums) {
  Group losses{};
  Group errors{};
  Group gaps{};
  Group bends{};
  Group bend_squares{};
  for (std::size_t first = 0; first < count; first += group_rows) {
    for (std::size_t i = 0; i < group_rows; ++i) {
      const double target = targets[first + i];
      const double score = values[first + i];
      const double weight = weights[first + i];
      const Derivatives<double> derivatives = loss.derivatives(target, score);
      double value = loss.value(target, score);
      if constexpr (std::is_same_v<Loss, HingeLoss>) {
        errors[i] += weight * (value - loss.rounded_value(target, score));
        gaps[i] += weight * loss.rounding_gap(target, score);
        value = loss.rounded_value(target, score);
      }
      const double curvature = choose(weight > 0, derivatives.hessian, 0.0);
      losses[i] += weight * choose(weight > 0, value, 0.0);
      bends[i] += weight * curvature;
      bend_squares[i] += weight * curvature * curvature;
      values[first + i] = weight * choose(weight > 0, derivatives.gradient, 0.0);
      curvatures[first + i] = weight * curvature;
    }
  }
  sums.value += total_of(losses);
  sums.rounding_error += total_of(errors);
  sums.rounding_gap += total_of(gaps);
  sums.curvatures[0] += total_of(bends);
  sums.curvature_squares[0] += total_of(bend_squares);
}

/// The same, for slopes alone.
template <class Loss>
static void take_slopes(const Loss loss, std::size_t count, const double* __restrict targets,
                        const double* __restrict weights, double* __restrict values) {
  for (std::size_t first = 0; first < count; first += group_rows) {
    for (std::size_t i = 0; i < group_rows; ++i) {
      const std::size_t at = first + i;
      values[at] = weights[at] *
                   choose(weights[at] > 0, loss.derivatives(targets[at], values[at]).gradient, 0.0);
    }
  }
}

static void add_caution(const Caution caution, std::size_t count, const double* __restrict targets,
                        const double* __restrict weights, const double* __restrict scores,
                        double* __restrict curvatures) {
  for (std::size_t first = 0; first < count; first += group_rows) {
    for (std::size_t i = 0; i < group_rows; ++i) {
      curvatures[first + i] +=
          weights[first + i] * caution.curvature(targets[first + i], scores[first + i]);
    }
  }
}

/// `values` and `probabilities` have a row of `chunk_rows` for each class.
static void apply_softmax(std::size_t classes, std::size_t count, const double* __restrict labels,
                          const double* __restrict weights, double* __restrict values,
                          double* __restrict probabilities, LossSums& sums) {
  // The label's term is kept apart from the others, so that a tiny loss keeps its digits.
  Chunk<double> others;
  Chunk<double> scales;
  Group losses{};
  for (std::size_t first = 0; first < count; first += group_rows) {
    Group peak;
    Group own_score{};
    Group own{};
    Group rest{};
    std::copy_n(values + first, group_rows, peak.begin());
    for (std::size_t k = 1; k < classes; ++k) {
      const double* scores = values + k * chunk_rows + first;
      for (std::size_t i = 0; i < group_rows; ++i)
        peak[i] = choose(scores[i] > peak[i], scores[i], peak[i]);
    }
    for (std::size_t k = 0; k < classes; ++k) {
      const std::size_t at = k * chunk_rows + first;
      const auto label = static_cast<double>(k);
      for (std::size_t i = 0; i < group_rows; ++i) {
        const bool is_label = labels[first + i] == label;
        const double term = exponential(values[at + i] - peak[i]);
        probabilities[at + i] = term;
        own_score[i] += choose(is_label, values[at + i], 0.0);
        own[i] += choose(is_label, term, 0.0);
        rest[i] += choose(is_label, 0.0, term);
      }
    }
    for (std::size_t i = 0; i < group_rows; ++i) {
      const double loss = logarithm_1p(rest[i] + (own[i] - 1)) + (peak[i] - own_score[i]);
      losses[i] += weights[first + i] * loss;
      scales[first + i] = 1 / (rest[i] + own[i]);
      others[first + i] = rest[i] * scales[first + i];
    }
  }
  sums.value += total_of(losses);

  for (std::size_t k = 0; k < classes; ++k) {
    const auto label = static_cast<double>(k);
    Group bends{};
    Group bend_squares{};
    for (std::size_t first = 0; first < count; first += group_rows) {
      for (std::size_t i = 0; i < group_rows; ++i) {
        const std::size_t row = first + i;
        const double probability = probabilities[k * chunk_rows + row] * scales[row];
        const double remainder = choose(labels[row] == label, others[row], 1 - probability);
        const double curvature = probability * remainder;
        probabilities[k * chunk_rows + row] = probability;
        values[k * chunk_rows + row] =
            weights[row] * choose(labels[row] == label, -remainder, probability);
        bends[i] += weights[row] * curvature;
        bend_squares[i] += weights[row] * curvature * curvature;
      }
    }
    sums.curvatures[k] += total_of(bends);
    sums.curvature_squares[k] += total_of(bend_squares);
  }
}

/// A chunk's importances for sampling, and their totals over every 32nd row. Returns their sum.
static double weigh_rows(const double* __restrict factors, const float* __restrict leverages,
                         double* __restrict importances, double* __restrict totals) {
  constexpr std::size_t run = 2 * group_rows;
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    // A leverage that overflowed, or is NaN, becomes the cap.
    importances[i] = factors[i] * (1 + clamp_magnitude(leverages[i], 1e30F));
  }
  for (std::size_t i = 0; i < run; ++i) {
    double total = 0;
    SNAPML_UNROLL
    for (std::size_t at = i; at < i + chunk_rows; at += run) total += importances[at];
    totals[i] = total;
  }
  Group pairs;
  for (std::size_t i = 0; i < group_rows; ++i) pairs[i] = totals[i] + totals[group_rows + i];
  return total_of(pairs);
}

/// Writes scale * cos(2 pi turns).
static void take_cosines(double scale, std::size_t count, double* __restrict turns) {
  for (std::size_t first = 0; first < count; first += group_rows) {
    for (std::size_t i = 0; i < group_rows; ++i) {
      turns[first + i] = scale * cosine_of_turns(turns[first + i]);
    }
  }
}
