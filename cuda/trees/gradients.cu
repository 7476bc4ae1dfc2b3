// Boosting's scores, and the fixed-point derivatives at them.

#include "trees/gradients.hpp"

namespace snapml::detail::cuda {
namespace {

void start_scores(Scores::State& state, std::span<const double> given, bool is_per_row) {
  const DeviceArray<double> uploaded(state.gpu, given);
  const double* first = uploaded.data();
  double* scores = state.scores.data();
  const std::size_t rows = state.rows;
  const std::size_t step = is_per_row ? state.outputs : 0;
  for_each(state.gpu, state.scores.size(),
           [=] __device__(std::size_t i) { scores[i] = first[i % rows * step + i / rows]; });
}

/// Reads the listed rows or, without a list, the first `count`.
void read_scores(Scores::State& state, const std::uint32_t* listed, std::size_t count, double* to) {
  const std::size_t rows = state.rows;
  const std::size_t outputs = state.outputs;
  const double* scores = state.scores.data();
  double* by_row = state.exchanged.resize(count * outputs);
  for_each(state.gpu, count * outputs, [=] __device__(std::size_t i) {
    by_row[i] =
        scores[i % outputs * rows + (listed != nullptr ? listed[i / outputs] : i / outputs)];
  });
  state.exchanged.download(to);
}

struct BuiltInLoss {
  Loss loss;
  Targets targets;
  const double* scores;
  const SoftmaxNorm* norms;
  std::size_t output;
  DerivativePair prescale;

  __device__ Derivatives<float> operator()(std::size_t row) const {
    if (loss.outputs > 1) {
      const float probability =
          exponential(static_cast<float>(scores[row]) - norms[row].shift) * norms[row].scale;
      return SoftmaxLoss::derivatives(targets.classes[row] == output, probability,
                                      SoftmaxLoss::coupling_for(loss.outputs));
    }
    return loss.visit([&](auto single) {
      const auto own = single.derivatives(targets[row], scores[row]);
      using Real = decltype(own.gradient);
      return Derivatives<float>{
          static_cast<float>(own.gradient * static_cast<Real>(prescale.gradient)),
          static_cast<float>(own.hessian * static_cast<Real>(prescale.hessian))};
    });
  }
};

struct AssignedLoss {
  const Derivatives<float>* derivatives;

  __device__ Derivatives<float> operator()(std::size_t row) const { return derivatives[row]; }
};

/// Surveys and rounds one row. It stops short if the rounding is a wrong guess.
template <class Source>
struct RoundRow {
  Source derivatives_of;
  WeightsView weights;
  Rounding rounding;
  float damping;
  Word* words;

  __device__ void operator()(std::size_t row, GradientSurvey& survey) const {
    const float factor = weights.factor(row);
    const std::uint32_t repeats = weights.repeat(row);
    const Derivatives<float> own = factor > 0 ? derivatives_of(row) : Derivatives<float>{};
    const float gradient = own.gradient * factor;
    const float hessian = own.hessian * factor;
    survey.merge({magnitude_bits(gradient), magnitude_bits(hessian)});
    const DerivativePair size{std::abs(gradient), std::abs(hessian)};
    if (!fits_ruler(size, rounding.ruler)) return;
    const MeasuredRow measured = measure_row(gradient * static_cast<float>(rounding.ruler.gradient),
                                             hessian * static_cast<float>(rounding.ruler.hessian));
    const std::uint64_t times = repeats;
    survey.merge({0, 0, times * measured.size, times * measured.square, times * measured.hessian});
    if (!fits_packed(size, rounding.packed)) return;
    const RoundedRow rounded =
        round_row(gradient * static_cast<float>(rounding.packed.gradient),
                  hessian * static_cast<float>(rounding.packed.hessian), repeats, damping);
    survey.merge({0, 0, 0, 0, 0, rounded.coarse_gradients, rounded.coarse_hessians});
    if (!rounding.is_wide) {
      words[row] = pack_sum(rounded.gradient, rounded.hessian);
      return;
    }
    const GradientSum wide = round_row_finely(gradient, hessian, repeats, rounding.packed);
    words[2 * row] = GradientSum::wrapping(wide.hessian);
    words[2 * row + 1] = GradientSum::wrapping(wide.gradient);
  }
};

template <class Source>
GradientSurvey round_rows(Gradients::State& state, const Source& source, const Rounding& rounding,
                          double damping) {
  state.words_per_row = rounding.is_wide ? 2 : 1;
  return state.reducer.reduce<GradientSurvey>(
      state.rows,
      RoundRow<Source>{source, state.weights.view(), rounding, damping_steps(damping, rounding),
                       state.words.resize(state.rows * state.words_per_row)});
}

}  // namespace

void Scores::read(std::span<const std::uint32_t> rows, std::span<double> scores) const {
  read_scores(*state, state->wanted.upload(rows), rows.size(), scores.data());
}

void Scores::read_all(std::span<double> scores) const {
  read_scores(*state, nullptr, state->rows, scores.data());
}

void Scores::fix_softmax() {
  const std::size_t rows = state->rows;
  const std::size_t cells = state->scores.size();
  const double* scores = state->scores.data();
  SoftmaxNorm* norms = state->norms.resize(rows);
  for_each(state->gpu, rows, [=] __device__(std::size_t row) {
    float shift = std::numeric_limits<float>::lowest();
    for (std::size_t at = row; at < cells; at += rows)
      shift = std::max(shift, static_cast<float>(scores[at]));
    float total = 0;
    for (std::size_t at = row; at < cells; at += rows)
      total += exponential(static_cast<float>(scores[at]) - shift);
    norms[row] = {shift, 1 / total};
  });
}

void Scores::add_all(std::size_t output, std::span<const double> amounts) {
  const double* added = state->exchanged.upload(amounts);
  double* scores = state->of_output(output);
  for_each(state->gpu, state->rows, [=] __device__(std::size_t row) { scores[row] += added[row]; });
}

GradientSurvey Gradients::compute(const Loss& loss, const Scores& scores, std::size_t output,
                                  DerivativePair prescale, const Rounding& rounding,
                                  double damping) {
  return round_rows(*state,
                    BuiltInLoss{loss, state->targets.view(), scores.state->of_output(output),
                                scores.state->norms.data(), output, prescale},
                    rounding, damping);
}

GradientSurvey Gradients::assign(std::span<const double> gradients,
                                 std::span<const double> hessians, std::size_t output,
                                 DerivativePair prescale, const Rounding& rounding,
                                 double damping) {
  std::vector<Derivatives<float>> own(state->rows);
  for (std::size_t row = 0; row < own.size(); ++row) {
    const std::size_t at = row * (gradients.size() / own.size()) + output;
    own[row] = {static_cast<float>(gradients[at] * prescale.gradient),
                static_cast<float>(hessians[at] * prescale.hessian)};
  }
  return round_rows(*state, AssignedLoss{state->assigned.upload(own)}, rounding, damping);
}

}  // namespace snapml::detail::cuda

namespace snapml {

Cuda::Scores Cuda::make_scores(std::size_t rows, std::span<const double> base,
                               std::span<const double> initial) const {
  const auto state =
      std::make_shared<Scores::State>(Scores::State{detail::cuda::Gpu(*this), rows, base.size()});
  detail::cuda::start_scores(*state, initial.empty() ? base : initial, !initial.empty());
  return {state};
}

Cuda::Gradients Cuda::make_gradients(std::size_t rows, detail::Targets targets,
                                     const detail::RowWeights& weights) const {
  const detail::cuda::Gpu gpu(*this);
  return {std::make_shared<Gradients::State>(
      Gradients::State{gpu, rows, {gpu, targets}, {gpu, weights}})};
}

}  // namespace snapml
