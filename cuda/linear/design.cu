// A linear problem's rows, and the passes of the primal solvers over them.

#include "linear/design.hpp"

#include "runtime/input.hpp"
#include "snapml/core/sparse.hpp"

namespace snapml::detail::cuda {
namespace {

/// What solvers will keep on the device beside the features.
std::size_t working_bytes(const AnyMatrix& matrix, std::size_t columns, std::size_t outputs) {
  const std::size_t rows = std::visit([](const auto& view) { return view.rows; }, matrix);
  const std::size_t hessian = columns < 4096 ? (columns + 24) * (columns + 4) : 0;
  return sizeof(double) * (hessian + rows * (3 * outputs + 6) + columns * (2 * outputs + 6));
}

/// Rows that are all on the device are copied there.
template <class Scalar>
Dataset<Scalar> copy_resident_rows(const Gpu& gpu, const RowChunk& all, const PassRows& taken,
                                   std::size_t count) {
  const auto cells = std::make_shared<DeviceArray<Scalar>>(gpu, count * all.columns);
  Scalar* to = cells->data();
  for_each(gpu, cells->size(), [=] __device__(std::size_t i) {
    to[i] = static_cast<const Scalar*>(
        all.values)[all.offset_of(taken.row(i / all.columns), i % all.columns)];
  });
  Dataset<Scalar> copy({to, count, all.columns});
  copy.features.download = download_input;
  copy.storage = cells;
  return copy;
}

template <class Scalar>
Dataset<Scalar> copy_taken_rows(Design::State& state, const MatrixView<Scalar>& matrix) {
  const PassRows taken = state.rows_under({});
  std::vector<std::uint32_t> rows;
  while (taken.row(rows.size()) < matrix.rows)
    rows.push_back(static_cast<std::uint32_t>(taken.row(rows.size())));
  const RowSource& source = state.features.source();
  if (!matrix.is_sparse()) {
    const bool has_room =
        4 * rows.size() * matrix.columns * sizeof(Scalar) < state.gpu.free_bytes();
    return has_room && !source.streams()
               ? copy_resident_rows<Scalar>(state.gpu, source.kept(), taken, rows.size())
               : gather_dense(state.backend, matrix, rows, {0, matrix.columns});
  }
  Dataset<Scalar> copy;
  const auto for_each_entry = [&](auto emit) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      matrix.for_each_stored(
          {rows[i], rows[i] + std::size_t{1}}, {0, matrix.columns},
          [&](std::size_t, std::size_t column, Scalar value) { emit(i, column, value); });
    }
  };
  copy.adopt(collect_csr<Scalar>(rows.size(), for_each_entry), matrix.columns);
  return copy;
}

void thin_out(Design::State& state, std::size_t thinning) {
  if (std::exchange(state.thinning, thinning) == thinning) return;
  state.has_leverages = false;
  state.sample.reset();
  state.sample_storage.reset();
  if (thinning == 1) return;
  const auto take = [&](const auto& matrix) {
    const auto copy = copy_taken_rows(state, matrix);
    state.sample_storage = copy.storage;
    state.sample.emplace(state.gpu, state.backend.host_team(), copy.features,
                         state.features.columns(), Residence{true, state.gpu.free_bytes() / 4 * 3});
  };
  std::visit(take, state.features.source().matrix());
  state.sample->centre(state.features.centres(), state.is_far ? state.shifts : Vector());
}

/// Turns some rows' products into their weighted slopes.
void apply_softmax(const Gpu& gpu, const PassRows& rows, Interval some, double* products,
                   double* scores, double* probabilities, double* losses) {
  for_each(gpu, some.size(), [=] __device__(std::size_t place) {
    const std::size_t classes = rows.loss.outputs;
    const std::size_t i = some.begin + place;
    const double weight = rows.weight(i);
    double* own = scores + i * classes;
    for (std::size_t k = 0; k < classes; ++k)
      own[k] = weight > 0 ? products[place * classes + k] + rows.offset(i, k) : 0;
    const RowSoftmax softmax(classes, rows.label(i), [own](std::size_t k) { return own[k]; });
    losses[i] = weight * softmax.loss;
    for (std::size_t k = 0; k < classes; ++k) {
      probabilities[i * classes + k] = softmax.probability(own[k]);
      products[place * classes + k] = weight * softmax.slope(k, own[k]);
    }
  });
}

/// A line has the classes' curvatures, their squares and the loss.
LossSums sum_softmax(Design::State& state, const PassRows& rows, std::size_t count) {
  const std::size_t classes = rows.loss.outputs;
  const std::size_t lines = state.class_sums.lines_for(count, 2 * classes + 1);
  double* cells = state.class_sums.start(lines, 2 * classes + 1);
  const double* probabilities = state.probabilities.data();
  const double* losses = state.row_values.data();
  for_each(state.gpu, lines * classes, [=] __device__(std::size_t cell) {
    const std::size_t k = cell % classes;
    Sums<3> own;
    for (std::size_t i = cell / classes; i < count; i += lines) {
      const double curvature =
          probabilities[i * classes + k] * (1 - probabilities[i * classes + k]);
      own.merge({{rows.weight(i) * curvature, rows.weight(i) * curvature * curvature, losses[i]}});
    }
    double* line = cells + cell / classes * (2 * classes + 1);
    line[k] = own.of[0];
    line[classes + k] = own.of[1];
    if (k == 0) line[2 * classes] = own.of[2];
  });
  const Vector totals = state.class_sums.totals();
  LossSums sums(classes);
  sums.value = totals.back();
  std::copy_n(&totals[0], classes, sums.curvatures.begin());
  std::copy_n(&totals[classes], classes, sums.curvature_squares.begin());
  return sums;
}

}  // namespace

Design::State::State(const Cuda& given_backend, const AnyMatrix& matrix, std::size_t columns,
                     const Responses& given)
    : backend(given_backend),
      host_weights(given.weights),
      targets(gpu, given.targets),
      weights(gpu, given.weights),
      offsets(gpu, given.offsets),
      responses{targets.view(), weights.span(), offsets.span(), given.outputs},
      features(gpu, backend.host_team(), matrix, columns,
               {true, working_bytes(matrix, columns, given.outputs)}),
      on_host(backend.threads, features.source().matrix(), columns, given) {}

/// A pass and a Hessian are priced much as a CPU's, whose ratio they share. The factorisation stays
/// on the host, so it is dearer beside a pass that is long enough to fill the device.
LinearCosts Design::costs(std::size_t outputs) const {
  const RowSource& source = state->features.source();
  const auto count = static_cast<double>(outputs);
  const auto width = static_cast<double>(source.columns() + 1);
  const double entry = source.is_sparse() ? 2.5 + count : 0.6 + 0.15 * count;
  const double pass = static_cast<double>(source.entries()) * entry +
                      (12 * static_cast<double>(source.rows()) + 40 * width) * count;
  const double speed_up = source.streams() ? 1 : std::clamp(pass / 1e7, 1.0, 40.0);
  return {pass, width * width / 24 + 2 * width + 60, speed_up / 24};
}

ColumnMoments Design::measure_columns() {
  const auto shifts_of = [&](const auto& matrix) {
    const std::size_t columns = state->features.columns();
    if (matrix.download == nullptr) return column_shifts(matrix, columns, state->host_weights);
    const std::array row{static_cast<std::uint32_t>(heaviest_row(state->host_weights))};
    return column_shifts(gather_dense(state->backend, matrix, row, {0, columns}).features, columns,
                         {});
  };
  state->shifts = std::visit(shifts_of, state->features.source().matrix());
  return state->features.moments(state->shifts, state->weights.data());
}

void Design::centre(const Vector& centres, bool is_far) {
  state->is_far = is_far;
  state->features.centre(centres, is_far ? state->shifts : Vector());
  thin_out(*state, 1);
}

void Design::set_ruler(Vector ruler) {
  state->ruler = std::move(ruler);
  state->has_leverages = false;
}

LossSums Design::evaluate(const RowLoss& loss, std::span<const double> coefficients,
                          PassOptions options, std::span<double> gradient) {
  thin_out(*state, options.thinning);
  Features& features = state->taken();
  const PassRows rows = state->rows_under(loss);
  double* scores = state->trial.resize(loss.is_quadratic() ? 0 : features.rows() * loss.outputs);
  state->last_scores = scores;
  if (loss.outputs == 1)
    return loss_sums_of(features.sweep(coefficients, options.precise, {rows, scores}, gradient));
  double* probabilities = state->probabilities.resize(state->trial.size());
  double* losses = state->row_values.resize(features.rows());
  const auto on_products = [&](Interval some, double* products) {
    apply_softmax(state->gpu, rows, some, products, scores, probabilities, losses);
  };
  features.sweep_outputs(coefficients, loss.outputs, on_products, gradient);
  return sum_softmax(*state, rows, features.rows());
}

void Design::accept() { std::swap(state->accepted, state->trial); }

double Design::slope_along(const RowLoss& loss, double step) const {
  const PassRows rows = state->rows_under(loss);
  const double* accepted = state->accepted.data();
  const double* trial = state->trial.data();
  const auto add_slope = [=] __device__(std::size_t i, Sums<1>& total) {
    if (rows.weight(i) == 0) return;
    const std::size_t outputs = rows.loss.outputs;
    const auto change = [&](std::size_t k) {
      return trial[i * outputs + k] - accepted[i * outputs + k];
    };
    const auto score = [&](std::size_t k) { return accepted[i * outputs + k] + step * change(k); };
    if (outputs == 1) {
      total.of[0] += rows.weight(i) * rows.derivatives(i, score(0)).gradient * change(0);
      return;
    }
    const RowSoftmax softmax(outputs, rows.label(i), score);
    for (std::size_t k = 0; k < outputs; ++k)
      total.of[0] += rows.weight(i) * softmax.slope(k, score(k)) * change(k);
  };
  return state->reducer.reduce<Sums<1>>(state->taken().rows(), add_slope).of[0];
}

void Design::extract(std::span<const std::uint32_t> indices, std::span<Column> columns) {
  state->on_host.extract(indices, columns);
}

SquareMatrix Design::triangularise(bool has_intercept, double target_shift) const {
  return state->on_host.triangularise(state->features.centres(), state->is_far, has_intercept,
                                      target_shift);
}

}  // namespace snapml::detail::cuda

snapml::Cuda::Design snapml::Cuda::make_design(const AnyMatrix& matrix, std::size_t columns,
                                               const detail::Responses& responses) const {
  return {std::make_shared<Design::State>(*this, matrix, columns, responses)};
}
