// Snap ML's asynchronous coordinate descent on the dual: a block takes a row at a time, and all
// blocks add their steps to one model.

#include "linear/design.hpp"
#include "linear/throttle.hpp"

namespace snapml::detail::cuda {
namespace {

/// What the steps of an epoch add up.
struct EpochSums {
  double loss = 0;
  double gap = 0;
  double visited = 0;
  double kept = 0;
  double squared_moves = 0;
  /// What the steps would gain if they came one after another.
  double expected = 0;
  /// The change in the rows' own terms of the dual objective, and their size.
  double own_gain = 0;
  double own_size = 0;

  constexpr void merge(const EpochSums& other) {
    loss += other.loss;
    gap += other.gap;
    visited += other.visited;
    kept += other.kept;
    squared_moves += other.squared_moves;
    expected += other.expected;
    own_gain += other.own_gain;
    own_size += other.own_size;
  }
};

struct DualSteps {
  PassRows rows;
  const double* shifts;
  const double* squared_lengths;
  double* duals;
  std::uint8_t* is_settled;
  double* model;
  /// Turns a change of a weighted variable into one of the model.
  double reach;
  /// The square of the constant feature.
  double bias;
  double damping;
  double slack;
  RandomKey key;

  /// For one thread. Returns what the row is to be multiplied by and added to the model.
  __device__ __forceinline__ double step(std::size_t i, double product, EpochSums& sums) const {
    const double target = rows.target(i);
    const double weight = rows.weight(i);
    const double score = product + rows.offset(i);
    const double dual = duals[i];
    sums.visited += 1;
    if (rows.loss.is_settled(target, dual, score, slack)) {
      is_settled[i] = 1;
      return 0;
    }
    const double stiffness = reach * weight * (squared_lengths[i] + bias);
    double change = 0;
    rows.loss.visit_dual([&](auto loss) {
      duals[i] = loss.dual_step(target, score, dual, damping * stiffness);
      change = duals[i] - dual;
      const double value = loss.value(target, score);
      const double before = loss.dual_value(target, dual);
      const double rise = loss.dual_value(target, duals[i]) - before;
      sums.merge({weight * value, weight * (value - before + dual * score), 0, 1,
                  change * stiffness * change * stiffness,
                  weight * (rise - change * (score + stiffness * change / 2)),
                  weight * (rise - change * rows.offset(i)), weight * std::abs(before)});
    });
    return reach * weight * change;
  }
};

/// The model is read past the first-level cache, which would not see the other blocks' steps.
__global__ void __launch_bounds__(512, 1)
    descend_rows(const RowChunk chunk, const DualSteps steps, EpochSums* of_blocks) {
  const auto count = static_cast<std::uint32_t>(chunk.rows);
  double* intercept = steps.model + chunk.columns;
  double* factor = shared_memory<double>(scratch_bytes);
  EpochSums sums;
  for (std::size_t turn = blockIdx.x; turn < count; turn += gridDim.x) {
    const std::size_t row = steps.key.shuffled(static_cast<std::uint32_t>(turn), count);
    if (steps.is_settled[chunk.first + row] != 0) continue;
    const auto for_each_entry = [&](const auto& visit) {
      chunk.for_each_stored(row, threadIdx.x, blockDim.x, [&](std::uint32_t column, double value) {
        visit(steps.model + column, steps.shifts != nullptr ? value - steps.shifts[column] : value);
      });
    };
    double product = threadIdx.x == 0 ? __ldcg(intercept) : 0;
    for_each_entry(
        [&](double* coefficient, double value) { product += value * __ldcg(coefficient); });
    product = block_reduce(product);
    if (threadIdx.x == 0) *factor = steps.step(chunk.first + row, product, sums);
    __syncthreads();
    if (const double own = *factor; own != 0) {
      for_each_entry(
          [&](double* coefficient, double value) { atomicAdd(coefficient, own * value); });
      if (threadIdx.x == 0) atomicAdd(intercept, own * steps.bias);
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) of_blocks[blockIdx.x].merge(sums);
}

}  // namespace

struct DualDescent::State {
  State(Design::State& given, const RowLoss& loss, double given_l2)
      : design(given), rows{given.responses, loss}, l2(given_l2) {
    duals.zeros(features.rows());
    features.weigh_squares({}, squared_lengths.data());
  }

  Design::State& design;
  PassRows rows;
  double l2;
  const Gpu& gpu = design.gpu;
  Features& features = design.features;
  /// For each unit of weight.
  DeviceArray<double> duals{gpu};
  DeviceArray<double> earlier_duals{gpu};
  DeviceArray<DualCourse> courses{gpu};
  DeviceArray<double> squared_lengths{gpu, features.rows()};
  /// Rows without weight always are.
  DeviceArray<std::uint8_t> is_settled{gpu, features.rows()};
  DeviceArray<double> model{gpu};
  DeviceArray<std::byte> epoch_sums{gpu};
  Throttle throttle{gpu.processors(), features.rows()};
  /// How far steps have lately been moving scores.
  double slack = std::numeric_limits<double>::infinity();
};

namespace {

void wake_rows(DualDescent::State& state) {
  const PassRows rows = state.rows;
  std::uint8_t* is_settled = state.is_settled.data();
  for_each(state.gpu, state.features.rows(),
           [=] __device__(std::size_t i) { is_settled[i] = rows.weight(i) == 0 ? 1 : 0; });
}

/// Leaves the model's change in `change`.
EpochSums run_epoch(DualDescent::State& state, const Vector& model, double reach, double bias,
                    RandomKey key, Vector& change) {
  RowSource& source = state.features.source();
  std::vector<EpochSums> of_blocks(state.throttle.blocks());
  auto* sums =
      reinterpret_cast<EpochSums*>(state.epoch_sums.zeros(of_blocks.size() * sizeof(EpochSums)));
  const DualSteps steps{state.rows,
                        state.features.shifts(),
                        state.squared_lengths.data(),
                        state.duals.data(),
                        state.is_settled.data(),
                        state.model.upload(model),
                        reach,
                        bias,
                        state.throttle.damping(),
                        state.slack,
                        key};
  const unsigned threads = threads_for_lines(source.entries(), source.rows());
  source.for_each_chunk([&](const RowChunk& chunk) {
    state.gpu.launch(
        {std::min(of_blocks.size(), chunk.rows), threads, scratch_bytes + sizeof(double)},
        descend_rows, chunk, steps, sums);
  });
  change = state.model.download();
  add_scaled(-1, model, change);
  state.epoch_sums.download(reinterpret_cast<std::byte*>(of_blocks.data()));
  return merged(std::move(of_blocks));
}

/// Scores with their offsets, and the rows' sum by `row_values`.
const double* sweep_with_given_factors(DualDescent::State& state, const Vector& coefficients,
                                       Vector& image) {
  double* scores = state.design.trial.resize(state.features.rows());
  image.resize(coefficients.size());
  state.features.sweep(coefficients, true, {state.rows, scores, state.design.row_values.data()},
                       image);
  return scores;
}

}  // namespace

double DualDescent::sum_of_squared_lengths() const {
  const PassRows rows = state->rows;
  const double* lengths = state->squared_lengths.data();
  const auto add = [=] __device__(std::size_t i, Sums<1>& total) {
    if (rows.weight(i) > 0) total.of[0] += rows.weight(i) * lengths[i];
  };
  return state->design.reducer.reduce<Sums<1>>(state->features.rows(), add).of[0];
}

std::array<double, 2> DualDescent::signed_totals() const {
  const PassRows rows = state->rows;
  const double* duals = state->duals.data();
  const auto add = [=] __device__(std::size_t i, Sums<2>& totals) {
    totals.merge(
        {{rows.weight(i) * positive_part(duals[i]), rows.weight(i) * positive_part(-duals[i])}});
  };
  return state->design.reducer.reduce<Sums<2>>(state->features.rows(), add).of;
}

/// `damping` is for the other ranks' steps, and the throttle for this device's own.
DualEpoch DualDescent::epoch(const Vector& model, double bias, const Damping& damping,
                             RandomKey key, Vector& change) {
  const double reach = damping.factor() / state->l2;
  bias *= damping.threads() / damping.factor();
  state->earlier_duals.upload(state->duals.span());
  EpochSums sums;
  for (;; undo()) {
    sums = run_epoch(*state, model, reach, bias, key, change);
    double gain = sums.own_gain;
    double size = sums.own_size;
    for (std::size_t j = 0; j < model.size(); ++j) {
      const double unit = j + 1 < model.size() ? reach : reach * bias;
      if (change[j] == 0) continue;
      gain -= change[j] * (model[j] + change[j] / 2) / unit;
      size += model[j] * model[j] / unit;
    }
    if (state->throttle.accepts(gain, sums.expected, 1e-14 * size)) break;
  }
  // From one streamed chunk to the next the model drifts by more than any step shows, so no row can
  // safely be set aside.
  if (!state->features.source().streams())
    state->slack = 2 * std::sqrt(sums.squared_moves / (sums.kept + 1));
  change.back() *= damping.factor() / damping.threads();
  for (double& each : change) each /= damping.factor();
  return {sums.loss, sums.gap, squared_length(change),
          sums.visited / static_cast<double>(state->features.rows() + 1)};
}

double DualDescent::push(double momentum, double bias, Vector& change) {
  const std::size_t count = state->features.rows();
  if (state->courses.size() == 0) state->courses.zeros(count);
  const PassRows rows = state->rows;
  const double per_l2 = 1 / state->l2;
  const std::uint8_t* is_settled = state->is_settled.data();
  double* duals = state->duals.data();
  DualCourse* courses = state->courses.data();
  double* factors = state->design.row_values.zeros(count);
  const auto push_row = [=] __device__(std::size_t i, Sums<1>& agreement) {
    if (is_settled[i] != 0) return;
    agreement.of[0] +=
        rows.weight(i) * courses[i].go_on(rows.loss, rows.target(i), duals[i], momentum);
    factors[i] = rows.weight(i) * (courses[i].pushed - duals[i]) * per_l2;
    duals[i] = courses[i].pushed;
  };
  const double agreement = state->design.reducer.reduce<Sums<1>>(count, push_row).of[0];
  sweep_with_given_factors(*state, Vector(change.size()), change);
  // A sweep's rows are centred, and an epoch's only shifted.
  const Vector& unshifted = state->features.unshifted();
  add_scaled(change.back(), unshifted.data(), unshifted.size(), change.data());
  change.back() *= bias;
  return agreement;
}

void DualDescent::undo() {
  state->duals.upload(state->earlier_duals.span());
  wake_rows(*state);
}

DualCheck DualDescent::check(const Vector& coefficients, std::array<double, 2> scales,
                             Vector& image) {
  const PassRows rows = state->rows;
  const double* duals = state->duals.data();
  double* factors = state->design.row_values.resize(state->features.rows());
  for_each(state->gpu, state->features.rows(), [=] __device__(std::size_t i) {
    factors[i] = rows.weight(i) * duals[i] * (duals[i] < 0 ? scales[1] : scales[0]);
  });
  const double* scores = sweep_with_given_factors(*state, coefficients, image);
  std::uint8_t* is_settled = state->is_settled.data();
  const double slack = state->slack;
  const auto add = [=] __device__(std::size_t i, Sums<2>& totals) {
    if (rows.weight(i) == 0) return;
    const double target = rows.target(i);
    const double dual = duals[i] * (duals[i] < 0 ? scales[1] : scales[0]);
    rows.loss.visit_dual([&](auto loss) {
      totals.merge({{rows.weight(i) * loss.value(target, scores[i]),
                     rows.weight(i) * (loss.dual_value(target, dual) - dual * rows.offset(i))}});
    });
    is_settled[i] = rows.loss.is_settled(target, duals[i], scores[i], slack) ? 1 : 0;
  };
  const auto [loss, dual] = state->design.reducer.reduce<Sums<2>>(state->features.rows(), add).of;
  return {loss, dual};
}

void DualDescent::start_at(const Vector& coefficients) {
  state->design.row_values.zeros(state->features.rows());
  Vector image;
  const double* scores = sweep_with_given_factors(*state, coefficients, image);
  const PassRows rows = state->rows;
  double* duals = state->duals.data();
  for_each(state->gpu, state->features.rows(), [=] __device__(std::size_t i) {
    duals[i] = rows.weight(i) > 0 ? -rows.derivatives(i, scores[i]).gradient : 0;
  });
}

void DualDescent::scale(std::array<double, 2> scales) {
  double* duals = state->duals.data();
  for_each(state->gpu, state->features.rows(),
           [=] __device__(std::size_t i) { duals[i] *= duals[i] < 0 ? scales[1] : scales[0]; });
}

Vector DualDescent::centred(Vector model) const {
  model.back() += dot(state->features.unshifted(), model);
  return model;
}

Vector DualDescent::uncentred(Vector coefficients) const {
  coefficients.back() -= dot(state->features.unshifted(), coefficients);
  return coefficients;
}

}  // namespace snapml::detail::cuda

snapml::Cuda::DualDescent snapml::Cuda::make_dual_descent(Design& design,
                                                          const detail::RowLoss& loss, double l2) {
  DualDescent descent{std::make_shared<DualDescent::State>(*design.state, loss, l2)};
  detail::cuda::wake_rows(*descent.state);
  return descent;
}
