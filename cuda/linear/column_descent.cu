// Runs primal coordinate descent's epochs, and takes back those that stale steps have spoilt.

#include <numeric>

#include "linear/blas.hpp"
#include "linear/column_kernels.hpp"
#include "linear/throttle.hpp"
#include "snapml/core/sparse.hpp"

namespace snapml::detail::cuda {

struct QuadraticForm {
  double value;
  /// Of the terms that it is a sum of.
  double size;
  /// What the second sum is of, if an intercept follows.
  double moment;
};

struct ColumnDescent::State {
  Gpu gpu;
  std::size_t rows;
  std::size_t outputs;
  bool follows;
  Dataset<float> host_lines;
  DeviceArray<double> curvatures{gpu};
  DeviceArray<double> probabilities{gpu};
  DeviceArray<double> weights{gpu};
  DeviceArray<double> changes{gpu};
  DeviceArray<double> earlier_changes{gpu};
  DeviceArray<DescentLine> device_lines{gpu};
  /// The coordinates' values, and then an epoch's expected gain.
  DeviceArray<double> device_values{gpu};
  Reducer reducer{gpu};
  std::unique_ptr<RowSource> source{};
  QuadraticModel model{};
  std::vector<DescentLine> lines{};
  Vector values{};
  /// Of `changes`.
  QuadraticForm form{};
  Throttle throttle{gpu.processors(), host_lines.rows()};

  unsigned threads() const { return threads_for_lines(source->entries(), source->rows()); }
};

namespace {

/// The columns as the rows of a matrix, so that they can be streamed like any other.
Dataset<float> lines_of(const std::vector<Coordinate>& coordinates, std::size_t rows) {
  Dataset<float> lines;
  const auto is_dense = [&](const Coordinate& own) { return own.column->values.size() == rows; };
  if (std::all_of(coordinates.begin(), coordinates.end(), is_dense)) {
    Buffer<float> cells(coordinates.size() * rows);
    for (std::size_t i = 0; i < coordinates.size(); ++i)
      std::copy_n(coordinates[i].column->values.begin(), rows, &cells[i * rows]);
    lines.adopt(std::move(cells), coordinates.size(), rows);
    return lines;
  }
  const auto for_each_entry = [&](auto emit) {
    for (std::size_t i = 0; i < coordinates.size(); ++i) {
      const Column& column = *coordinates[i].column;
      for (std::size_t at = 0; at < column.values.size(); ++at)
        emit(i, column.rows.empty() ? at : column.rows[at], column.values[at]);
    }
  };
  lines.adopt(collect_csr<float>(coordinates.size(), for_each_entry), rows);
  return lines;
}

/// Returns the least curvature that a line is given.
double send_curvatures(ColumnDescent::State& state, const RowCurvatures& given) {
  const bool is_softmax = state.outputs > 1;
  Vector curvatures;
  Vector probabilities;
  for (const Vector& own : given.of_output) {
    for (std::size_t row = 0; row < own.size(); ++row) {
      if (is_softmax) probabilities.push_back(std::clamp(own[row], 1e-12, 1 - 1e-5));
      curvatures.push_back(is_softmax ? given.weights[row] * probabilities.back() : own[row]);
    }
  }
  const Vector& sizes = is_softmax ? given.weights : curvatures;
  const double least = 1e-12 * std::max(*std::max_element(sizes.begin(), sizes.end()), 1e-280);
  const double total = std::max(std::accumulate(sizes.begin(), sizes.end(), 0.0), least);
  double* changes = state.changes.zeros(curvatures.size() + (is_softmax ? state.rows : 1));
  state.earlier_changes.resize(state.changes.size());
  state.model = {state.rows,
                 state.curvatures.upload(curvatures),
                 state.probabilities.upload(probabilities),
                 state.weights.upload(given.weights),
                 state.follows ? 1 / total : 0,
                 changes,
                 changes + curvatures.size()};
  return least;
}

void prepare_lines(ColumnDescent::State& state, const std::vector<Coordinate>& coordinates,
                   double least_curvature) {
  for (const Coordinate& own : coordinates) {
    state.lines.push_back({own.output, own.start, own.slope, own.l1, own.l2, 0, 0});
    state.values.push_back(own.start);
  }
  DescentLine* lines = state.device_lines.upload(state.lines);
  state.source->for_each_chunk([&](const RowChunk& chunk) {
    state.gpu.launch({chunk.rows, state.threads()}, measure_lines, chunk, state.model, lines);
  });
  state.lines = state.device_lines.download();
  for (DescentLine& line : state.lines) {
    const bool is_follower = state.follows && &line == &state.lines.back();
    const double along = is_follower ? 0 : line.moment * state.model.per_total;
    line.curvature =
        std::max({line.curvature - along * line.moment, 1e-5 * line.curvature, least_curvature});
    line.slope -= along * coordinates.back().slope;
  }
  state.device_lines.upload(state.lines);
}

QuadraticForm measure_form(ColumnDescent::State& state) {
  const QuadraticModel model = state.model;
  const std::size_t outputs = state.outputs;
  const auto add = [=] __device__(std::size_t row, Sums<3>& sums) {
    for (std::size_t at = row; at < outputs * model.rows; at += model.rows)
      sums.of[0] += model.curvatures[at] * model.changes[at] * model.changes[at];
    if (outputs > 1) sums.of[1] += model.weights[row] * model.means[row] * model.means[row];
    if (row == 0) sums.of[2] = *model.means;
  };
  const auto [first, second, moment] = state.reducer.reduce<Sums<3>>(state.rows, add).of;
  const double followed = moment * moment * model.per_total;
  return {first - second - followed, first + followed, moment};
}

/// The coordinates' own terms of the model's change from the start, and the size of those terms.
std::pair<double, double> own_change(const ColumnDescent::State& state, const Vector& values) {
  double change = 0;
  double size = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const DescentLine& line = state.lines[i];
    if (values[i] == line.start) continue;
    change -= gain_of_step(line.start, values[i], line.slope, line.l2, line.l1);
    size += (line.l1 + std::abs(line.slope)) * (std::abs(line.start) + std::abs(values[i]));
  }
  return {change, size};
}

void descend(ColumnDescent::State& state, bool all, RandomKey key, double stiffness) {
  const std::size_t count = state.values.size();
  const double before = state.form.value / (2 * stiffness) + own_change(state, state.values).first;
  state.earlier_changes.upload(state.changes.span());
  for (;; state.changes.upload(state.earlier_changes.span())) {
    Vector values = state.values;
    values.push_back(0);
    double* sent = state.device_values.upload(values);
    const ColumnSteps steps{state.device_lines.data(),
                            count - (state.follows ? 1 : 0),
                            sent,
                            all,
                            state.throttle.damping(),
                            stiffness,
                            key,
                            sent + count};
    state.source->for_each_chunk([&](const RowChunk& chunk) {
      state.gpu.launch({std::min(state.throttle.blocks(), chunk.rows), state.threads()},
                       descend_columns, chunk, state.model, steps);
    });
    state.device_values.download(values.data());
    const double expected = values.back();
    values.pop_back();
    state.form = measure_form(state);
    const auto [change, size] = own_change(state, values);
    const double gain = before - state.form.value / (2 * stiffness) - change;
    if (!state.throttle.accepts(gain, expected, 1e-14 * (state.form.size + size))) continue;
    state.values = std::move(values);
    return;
  }
}

/// The ranks' changes are summed through the host.
void descend_with(RankSteps& ranks, ColumnDescent::State& state, bool all, RandomKey key) {
  const Vector earlier = state.values;
  Vector before = state.changes.download();
  descend(state, all, key, ranks.stiffness());
  const auto adopt = [&](const Vector& changes) {
    state.changes.upload(changes);
    return (state.form = measure_form(state)).value;
  };
  adopt(ranks.join(std::move(before), state.changes.download(), adopt));
  if (ranks.were_undone()) state.values = earlier;
}

}  // namespace

Vector ColumnDescent::values() const {
  Vector all = state->values;
  all.back() -= (state->lines.back().slope + state->form.moment) * state->model.per_total;
  return all;
}

double ColumnDescent::epoch_cost() const {
  return static_cast<double>((state->outputs > 1 ? 8 : 4) * state->source->entries());
}

double ColumnDescent::epoch(bool all, RandomKey key, RankSteps* ranks) {
  ranks != nullptr ? descend_with(*ranks, *state, all, key) : descend(*state, all, key, 1);
  const double slope = state->lines.back().slope;
  const double shared = (state->form.value - slope * slope * state->model.per_total) / 2;
  const double own = own_change(*state, state->values).first;
  return ranks != nullptr ? ranks->total(shared, own) : shared + own;
}

SquareMatrix ColumnDescent::hessian() const {
  const std::size_t count = state->values.size();
  Blas blas(state->gpu);
  DeviceArray<double> sums(state->gpu);
  DeviceArray<double> packed(state->gpu);
  const auto gram = [&](bool is_second) {
    SquareMatrix matrix(count);
    sums.zeros(matrix.cells().size());
    const std::size_t most =
        rows_in_workspace(state->gpu, count * sizeof(double), packed.capacity() * sizeof(double));
    for (std::size_t piece = 0; piece * most < state->rows; ++piece) {
      const Interval rows = block_at(state->rows, most, piece);
      const BlasMatrix lines{packed.resize(rows.size() * count), rows.size(), count};
      state->source->for_each_chunk([&](const RowChunk& chunk) {
        pack_lines(state->gpu, chunk, state->model, state->device_lines.data(), rows, is_second,
                   packed.data());
      });
      blas.multiply(lines.transposed(), lines, 1, sums.data(), matrix.stride());
    }
    sums.download(matrix.cells().data());
    return matrix;
  };
  SquareMatrix matrix = gram(false);
  const SquareMatrix second = state->outputs > 1 ? gram(true) : SquareMatrix();
  for (std::size_t i = 0; i < count; ++i) {
    const DescentLine& line = state->lines[i];
    for (std::size_t j = i; state->outputs > 1 && j < count; ++j)
      matrix[i][j] = (line.output == state->lines[j].output ? matrix[i][j] : 0) - second[i][j];
    matrix[i][i] = std::max(matrix[i][i], line.curvature) + line.l2;
  }
  return matrix;
}

}  // namespace snapml::detail::cuda

snapml::Cuda::ColumnDescent snapml::Cuda::make_column_descent(
    const std::vector<detail::Coordinate>& coordinates,
    const detail::RowCurvatures& curvatures) const {
  using namespace detail::cuda;
  const std::size_t rows = curvatures.of_output[0].size();
  const std::size_t outputs = curvatures.of_output.size();
  const auto state = std::make_shared<ColumnDescent::State>(ColumnDescent::State{
      Gpu(*this), rows, outputs, outputs == 1 && coordinates.back().is_intercept,
      lines_of(coordinates, rows)});
  const double least_curvature = send_curvatures(*state, curvatures);
  state->source = std::make_unique<RowSource>(state->gpu, host_team(), state->host_lines.features,
                                              rows, Residence{true, state->gpu.free_bytes() / 2});
  prepare_lines(*state, coordinates, least_curvature);
  return {state};
}
