#include "trees/codes.hpp"

#include "snapml/comm/joining.hpp"

namespace snapml::detail::cuda {
namespace {

/// A row without weight may hold a NaN where no other does. Its code only has to be in range.
constexpr std::uint32_t encode_value(const FeatureBins& feature, const double* all_edges,
                                     double value) {
  if (feature.categorical)
    return value >= 0 && value < feature.bins ? static_cast<std::uint32_t>(value) + 1 : 0;
  if (std::isnan(value)) return 0;
  return feature.first_bin_code() +
         count_below(all_edges + feature.first_edge, feature.bins - 1, value);
}

/// A thread takes a run of one row's features, so it reads whole lines of a row-major matrix, while
/// a warp writes neighbouring codes.
void encode_densely(const Gpu& gpu, const RowChunk& chunk, const CodeView& table,
                    const double* edges, std::uint8_t* bytes, std::uint32_t* words) {
  constexpr std::size_t run = 32;
  for_each(gpu, chunk.rows * divide_up(table.feature_count, run), [=] __device__(std::size_t i) {
    const std::size_t row = i % chunk.rows;
    const std::size_t first = i / chunk.rows * run;
    for (std::size_t index = first; index < first + run && index < table.feature_count; ++index) {
      const DeviceFeature& feature = table.features[index];
      const std::uint32_t code =
          encode_value(feature.bins, edges, chunk.cell(row, feature.bins.column));
      const std::size_t at = feature.column.index * table.rows + chunk.first + row;
      if (feature.column.storage == CodeStorage::bytes) {
        bytes[at] = static_cast<std::uint8_t>(code);
      } else {
        words[at] = code;
      }
    }
  });
}

void encode_entries(const Gpu& gpu, const RowChunk& chunk, std::size_t entries,
                    const DeviceFeature* features, const std::uint32_t* feature_of_column,
                    const double* edges, std::uint32_t* columns, std::uint32_t* codes) {
  for_each(gpu, entries, [=] __device__(std::size_t i) {
    const std::uint32_t column = chunk.indices[i];
    const bool is_used = column < chunk.columns && feature_of_column[column] != Binning::unused;
    const double value = chunk.value_at(static_cast<std::ptrdiff_t>(i));
    columns[chunk.first_entry + i] = column;
    codes[chunk.first_entry + i] =
        is_used ? encode_value(features[feature_of_column[column]].bins, edges, value) : 0;
  });
}

/// Dense codes are quicker to read, so only a matrix with very few entries stays sparse. Ranks that
/// join their tables must choose alike.
template <class Scalar>
std::optional<std::size_t> entries_if_kept(const MatrixView<Scalar>& matrix, std::size_t features,
                                           Communicator& ranks) {
  const auto sum = [&](std::size_t count) { return sum_count(ranks, count); };
  if (sum(matrix.is_sparse() ? 0 : matrix.rows) > 0) return std::nullopt;
  std::size_t entries = 0;
  for (std::size_t line = 0; matrix.is_sparse() && line < matrix.lines(); ++line)
    entries += matrix.line(line).size();
  return 32 * sum(entries) < sum(matrix.rows) * features ? std::optional(entries) : std::nullopt;
}

/// Through the host, a column at a time.
template <class Code>
void join_columns(const Gpu& gpu, Communicator& ranks, std::size_t columns, std::size_t rows,
                  DeviceArray<Code>& codes) {
  const std::vector<Code> own = codes.download();
  std::vector<Code> column(sum_count(ranks, rows));
  Code* all = codes.resize(columns * column.size());
  for (std::size_t i = 0; i < columns; ++i) {
    join_into(ranks, std::span(own).subspan(i * rows, rows), column.data());
    gpu.copy(all + i * column.size(), column.data(), column.size() * sizeof(Code));
  }
}

}  // namespace

Codes::Codes(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix,
             const Binning& binning, Communicator& ranks)
    : gpu_(gpu), rows_(std::visit([](const auto& view) { return view.rows; }, matrix)) {
  const auto entries = std::visit(
      [&](const auto& view) { return entries_if_kept(view, binning.features.size(), ranks); },
      matrix);
  lay_out(binning, entries.has_value());
  entry_columns_.resize(entries.value_or(0));
  entry_codes_.resize(entries.value_or(0));
  starts_.zeros(entries ? rows_ + 1 : 0);
  const DeviceArray<double> edges(gpu, binning.all_edges);
  const DeviceArray<std::uint32_t> feature_of_column(gpu, binning.feature_of_column);
  RowSource source(gpu, team, matrix, binning.feature_of_column.size(), {});
  if (entries && rows_ > 0) starts_.upload(source.starts());
  source.for_each_chunk([&](const RowChunk& chunk) {
    if (!entries)
      return encode_densely(gpu, chunk, view(), edges.data(), bytes_.data(), words_.data());
    encode_entries(gpu, chunk, source.starts()[chunk.first + chunk.rows] - chunk.first_entry,
                   device_features_.data(), feature_of_column.data(), edges.data(),
                   entry_columns_.data(), entry_codes_.data());
  });
  if (ranks.size() > 1) add_other_ranks(ranks);
  gpu.finish();
}

void Codes::add_other_ranks(Communicator& ranks) {
  const auto count = [&](CodeStorage storage) {
    const auto has_it = [=](const DeviceFeature& each) { return each.column.storage == storage; };
    return static_cast<std::size_t>(std::count_if(features_.begin(), features_.end(), has_it));
  };
  join_columns(gpu_, ranks, count(CodeStorage::bytes), rows_, bytes_);
  join_columns(gpu_, ranks, count(CodeStorage::words), rows_, words_);
  rows_ = sum_count(ranks, rows_);
  if (!is_sparse()) return;
  starts_.upload(joined_starts(ranks, starts_.download()));
  for (DeviceArray<std::uint32_t>* entries : {&entry_columns_, &entry_codes_}) {
    const Buffer<std::uint32_t> all = joined<std::uint32_t>(ranks, entries->download());
    entries->upload({all.data(), all.size()});
  }
}

Codes::Codes(const Gpu& gpu, const Codes& other)
    : gpu_(gpu),
      rows_(other.rows_),
      features_(other.features_),
      cells_(other.cells_),
      first_category_cell_(other.first_category_cell_),
      device_features_(gpu, features_),
      bytes_(gpu, other.bytes_.span()),
      words_(gpu, other.words_.span()),
      starts_(gpu, other.starts_.span()),
      entry_columns_(gpu, other.entry_columns_.span()),
      entry_codes_(gpu, other.entry_codes_.span()) {
  gpu.finish();
}

void Codes::lay_out(const Binning& binning, bool is_sparse) {
  std::uint32_t bytes = 0;
  std::uint32_t words = 0;
  const SparseFeatures sparse(binning);
  for (const FeatureBins& bins : binning.features) {
    const std::uint32_t zero_code = encode_value(bins, binning.all_edges.data(), 0);
    const CodeColumn column = is_sparse ? CodeColumn{CodeStorage::sparse, bins.column, zero_code}
                              : bins.codes() <= 256
                                  ? CodeColumn{CodeStorage::bytes, bytes++, zero_code}
                                  : CodeColumn{CodeStorage::words, words++, zero_code};
    features_.push_back({bins, column, sparse.contains(bins), 0});
  }
  for (const bool categorical : {false, true}) {
    first_category_cell_ = cells_;
    for (DeviceFeature& feature : features_) {
      if (feature.bins.categorical == categorical)
        feature.first_cell = std::exchange(cells_, cells_ + feature.bins.codes());
    }
  }
  device_features_.upload(features_);
  bytes_.resize(bytes * rows_);
  words_.resize(words * rows_);
}

CodeView Codes::view() const {
  return {device_features_.data(),
          static_cast<std::uint32_t>(features_.size()),
          rows_,
          bytes_.data(),
          words_.data(),
          starts_.data(),
          entry_columns_.data(),
          entry_codes_.data()};
}

}  // namespace snapml::detail::cuda
