// Input that may be on a device, and what is read from it to choose bins. The host reads its own
// memory sooner than it could send it, so these steps run wherever the rows are.

#include "runtime/input.hpp"

#include "runtime/row_source.hpp"
#include "snapml/backend/column_statistics.hpp"

namespace snapml {
namespace detail::cuda {
namespace {

/// `items`, or a copy on the host that `copies` keeps.
template <class T>
const T* readable(const T* items, std::size_t count,
                  std::vector<std::shared_ptr<const void>>& copies) {
  const std::shared_ptr<const void> copy = copy_if_on_device(items, count * sizeof(T));
  return copy ? static_cast<const T*>(copies.emplace_back(copy).get()) : items;
}

/// A sparse matrix's structure is checked on the host, so its arrays are brought there.
template <class Scalar>
void bring_to_host(Dataset<Scalar>& data) {
  MatrixView<Scalar>& matrix = data.features;
  if (matrix.lines() == 0) return;
  std::vector<std::shared_ptr<const void>> copies{data.storage};
  const auto bring = [&](IndexView& view, std::size_t count) {
    view = view.visit([&](const auto* items) { return IndexView(readable(items, count, copies)); });
  };
  bring(matrix.starts, matrix.lines() + (matrix.lengths ? 0 : 1));
  bring(matrix.lengths, matrix.lines());
  std::size_t entries = 0;
  for (std::size_t line = 0; line < matrix.lines(); ++line)
    entries = std::max(entries, matrix.line(line).end);
  bring(matrix.indices, entries);
  matrix.values = readable(matrix.values, matrix.implicit_values ? matrix.rows : entries, copies);
  data.storage = std::make_shared<const decltype(copies)>(std::move(copies));
}

/// Each thread takes one column of one in every `lines` rows.
void summarize_chunk(const Gpu& gpu, const RowChunk& chunk, const float* factors, std::size_t lines,
                     ColumnSummary* summaries) {
  for_each(gpu, lines * chunk.columns, [=] __device__(std::size_t i) {
    const auto column = static_cast<std::uint32_t>(i % chunk.columns);
    ColumnSummary summary = summaries[i];
    for (std::size_t row = i / chunk.columns; row < chunk.rows; row += lines) {
      if (factors != nullptr && factors[chunk.first + row] == 0) continue;
      const double value = chunk.cell(row, column);
      summary.merge({value, value, value != 0 ? 1U : 0U, std::isnan(value) ? 1U : 0U});
    }
    summaries[i] = summary;
  });
}

template <class Scalar>
void gather_cells(const Gpu& gpu, const MatrixView<Scalar>& matrix, const std::uint32_t* rows,
                  std::size_t count, Interval columns, Scalar* cells) {
  const RowChunk layout{.row_stride = matrix.row_stride, .column_stride = matrix.column_stride};
  const Scalar* values = matrix.cell(0, columns.begin);
  const std::size_t width = columns.size();
  for_each(gpu, count * width, [=] __device__(std::size_t i) {
    cells[i] = values[layout.offset_of(rows[i / width], i % width)];
  });
}

}  // namespace

template <class Scalar>
Dataset<Scalar> gather_dense(const Cuda& backend, const MatrixView<Scalar>& matrix,
                             std::span<const std::uint32_t> rows, Interval columns) {
  const std::size_t width = columns.size();
  Buffer<Scalar> cells(rows.size() * width);
  if (matrix.download == nullptr) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < width; ++j)
        cells[i * width + j] = *matrix.cell(rows[i], columns.begin + j);
    }
  } else {
    const Gpu gpu(backend, device_holding(matrix.values).value_or(0));
    const std::size_t room = std::min<std::size_t>(gpu.free_bytes() / 2, 64 << 20);
    const std::size_t run = std::max<std::size_t>(1, room / (width * sizeof(Scalar) + 4));
    DeviceArray<std::uint32_t> listed(gpu);
    DeviceArray<Scalar> gathered(gpu);
    for (std::size_t first = 0; first < rows.size(); first += run) {
      const std::size_t count = std::min(run, rows.size() - first);
      gather_cells(gpu, matrix, listed.upload(rows.subspan(first, count)), count, columns,
                   gathered.resize(count * width));
      gathered.download(&cells[first * width]);
    }
  }
  Dataset<Scalar> result;
  result.adopt(std::move(cells), rows.size(), width);
  return result;
}

}  // namespace detail::cuda

using namespace detail;
using namespace detail::cuda;

template <class Scalar>
Dataset<Scalar> Cuda::admit(const Dataset<Scalar>& data) const {
  devices_in_use();
  Dataset<Scalar> result = data;
  for (Values* values : {&result.targets, &result.weights, &result.offsets}) {
    if (const auto copy = copy_if_on_device(values->data(), values->size() * sizeof(double)))
      *values = Values({static_cast<const double*>(copy.get()), values->size()}, copy);
  }
  if (data.features.is_sparse()) {
    bring_to_host(result);
  } else if (data.rows() > 0 && await_input(data.features.values)) {
    result.features.download = download_input;
  }
  return result;
}

/// Dense rows are kept if they take only a small part of the free memory.
template <class Scalar>
Dataset<Scalar> Cuda::keep_near(const Dataset<Scalar>& data) const {
  const Gpu gpu(*this);
  const std::size_t bytes = data.rows() * data.columns() * sizeof(Scalar);
  if (data.features.is_sparse() || data.features.download != nullptr || bytes == 0 ||
      bytes > gpu.free_bytes() / 4)
    return data;
  const auto source =
      std::make_shared<RowSource>(gpu, host_team(), data.features, data.columns(), Residence{true});
  if (source->streams()) return data;
  gpu.finish();
  Dataset<Scalar> result = data;
  result.features = {static_cast<const Scalar*>(source->kept().values), data.rows(),
                     data.columns()};
  result.features.download = download_input;
  result.storage = source;
  return result;
}

template <class Scalar>
std::vector<ColumnSummary> Cuda::summarize_columns(const MatrixView<Scalar>& matrix,
                                                   const RowWeights& weights,
                                                   std::size_t columns) const {
  if (matrix.download == nullptr)
    return detail::summarize_columns(host_team(), matrix, weights, columns);
  const Gpu gpu(*this);
  const std::size_t lines = std::min(matrix.rows, divide_up(512 * gpu.processors(), columns));
  const DeviceArray<float> factors(gpu, weights.factors);
  const DeviceArray<ColumnSummary> parts(gpu, std::vector<ColumnSummary>(lines * columns));
  RowSource(gpu, host_team(), matrix, columns, {}).for_each_chunk([&](const RowChunk& chunk) {
    summarize_chunk(gpu, chunk, factors.data(), lines, parts.data());
  });
  std::vector<ColumnSummary> summaries = parts.download();
  for (std::size_t i = columns; i < summaries.size(); ++i)
    summaries[i % columns].merge(summaries[i]);
  summaries.resize(columns);
  return summaries;
}

template <class Scalar>
std::vector<ColumnSample<Scalar>> Cuda::sample_features(const MatrixView<Scalar>& matrix,
                                                        const RowWeights& weights,
                                                        std::span<const std::uint32_t> rows,
                                                        const Binning& binning,
                                                        Interval features) const {
  if (matrix.download == nullptr)
    return detail::sample_features(host_team(), matrix, weights, rows, binning, features);
  const std::span wanted = std::span(binning.features).subspan(features.begin, features.size());
  const std::size_t first = wanted.front().column;
  const Dataset<Scalar> cells =
      gather_dense(*this, matrix, rows, {first, wanted.back().column + std::size_t{1}});
  std::vector<ColumnSample<Scalar>> samples(wanted.size());
  host_team().run(wanted.size(), [&](std::size_t feature, std::size_t) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Scalar value = *cells.features.cell(i, wanted[feature].column - first);
      if (value != 0) samples[feature].push_back({value, weights.mass(rows[i])});
    }
  });
  return samples;
}

template <class Scalar>
std::optional<std::pair<std::size_t, std::size_t>> Cuda::find_fraction(
    const MatrixView<Scalar>& matrix, std::span<const std::uint8_t> checked) const {
  return detail::find_fraction(Dataset<Scalar>(matrix).on_host().features, checked);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SNAPML_INSTANTIATE_INPUT(Scalar)                                                         \
  template Dataset<Scalar> detail::cuda::gather_dense(const Cuda&, const MatrixView<Scalar>&,    \
                                                      std::span<const std::uint32_t>, Interval); \
  template Dataset<Scalar> Cuda::admit(const Dataset<Scalar>&) const;                            \
  template Dataset<Scalar> Cuda::keep_near(const Dataset<Scalar>&) const;                        \
  template std::vector<ColumnSummary> Cuda::summarize_columns(                                   \
      const MatrixView<Scalar>&, const RowWeights&, std::size_t) const;                          \
  template std::vector<ColumnSample<Scalar>> Cuda::sample_features(                              \
      const MatrixView<Scalar>&, const RowWeights&, std::span<const std::uint32_t>,              \
      const Binning&, Interval) const;                                                           \
  template std::optional<std::pair<std::size_t, std::size_t>> Cuda::find_fraction(               \
      const MatrixView<Scalar>&, std::span<const std::uint8_t>) const
// NOLINTEND(bugprone-macro-parentheses)

SNAPML_INSTANTIATE_INPUT(float);
SNAPML_INSTANTIATE_INPUT(double);

}  // namespace snapml
