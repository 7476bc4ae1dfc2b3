// The rows' curvatures, and Hessians from all the rows or an importance sample of them.

#include "linear/design.hpp"

namespace snapml::detail::cuda {
namespace {

/// Each row's factor in one block of the Hessian, at the last point tried.
double* write_factors(Design::State& state, const RowLoss& loss, std::size_t output,
                      std::size_t other) {
  const PassRows rows = state.rows_under(loss);
  const double* scores = state.last_scores;
  const double* accepted = state.accepted.data();
  const double* probabilities = state.probabilities.data();
  double* factors = state.row_values.resize(state.taken().rows());
  for_each(state.gpu, state.row_values.size(), [=] __device__(std::size_t i) {
    const RowLoss& own = rows.loss;
    double curvature = 1;
    if (own.outputs > 1) {
      const double* shares = probabilities + i * own.outputs;
      curvature = output == other ? shares[output] * (1 - shares[output]) + own.caution
                                  : shares[output] * shares[other] +
                                        own.caution / static_cast<double>(own.outputs);
    } else if (!own.is_quadratic()) {
      curvature = rows.derivatives(i, scores[i]).hessian;
      if (own.caution > 0) curvature += own.row_caution().curvature(rows.target(i), accepted[i]);
    }
    factors[i] = rows.weight(i) > 0 ? rows.weight(i) * curvature : 0;
  });
  return factors;
}

/// A row's factor times its leverage, so that a row with a rare column is not missed.
struct Importance {
  const double* factors;
  const double* leverages;

  __device__ double operator()(std::size_t i) const {
    return factors[i] * (1 + clamp_magnitude(leverages[i], 1e30));
  }
};

/// Rows above it are certain to be taken. If they leave much of the budget unspent, it is lowered.
double choose_threshold(Design::State& state, Importance importance, double budget) {
  double threshold = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto add = [=] __device__(std::size_t i, Sums<2>& sums) {
      const double own = importance(i);
      sums.merge({{own > threshold ? 1.0 : 0.0, own > threshold ? 0 : own}});
    };
    const auto [certain, rest] = state.reducer.reduce<Sums<2>>(state.taken().rows(), add).of;
    if (rest == 0) return 0;
    if (certain + rest / threshold > 0.7 * budget) break;
    threshold = rest / (budget - certain);
  }
  return threshold;
}

}  // namespace

SquareMatrix Design::hessian(const RowLoss& loss, std::size_t output, std::size_t other,
                             double budget, RandomKey key, bool /*precise*/, double& taken) const {
  Features& features = state->taken();
  double* factors = write_factors(*state, loss, output, other);
  const bool samples = !state->ruler.empty() && budget < static_cast<double>(features.rows());
  if (samples && !std::exchange(state->has_leverages, true))
    features.weigh_squares(state->ruler, state->leverages.resize(features.rows()));
  const Importance importance{factors, state->leverages.data()};
  const double threshold = samples ? choose_threshold(*state, importance, budget + 1) : 0;
  state->hessian_rows.select(features.rows(), [=] __device__(std::size_t i) {
    if (!(factors[i] > 0)) return false;
    const double chance = threshold > 0 ? std::min(importance(i) / threshold, 1.0) : 1;
    factors[i] /= chance;
    return key.uniform(i) < chance;
  });
  taken += static_cast<double>(state->hessian_rows.rows().size());
  return features.gram(state->hessian_rows.rows(), factors);
}

Vector Design::read_curvatures(const RowLoss& loss, std::size_t output) const {
  if (loss.outputs == 1) {
    write_factors(*state, loss, 0, 0);
  } else {
    const double* probabilities = state->probabilities.data();
    const std::size_t classes = loss.outputs;
    double* values = state->row_values.resize(state->taken().rows());
    for_each(state->gpu, state->row_values.size(),
             [=] __device__(std::size_t i) { values[i] = probabilities[i * classes + output]; });
  }
  return state->row_values.download();
}

}  // namespace snapml::detail::cuda
