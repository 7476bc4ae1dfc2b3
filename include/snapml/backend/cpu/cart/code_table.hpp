// The rows as codes, laid out for decision trees. A node reads a few features of scattered rows, so
// each row's bytes lie together.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "snapml/backend/cart.hpp"
#include "snapml/backend/cpu/encoder.hpp"
#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/comm/joining.hpp"
#include "snapml/core/sparse.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// It borrows the binning. How a feature is stored does not depend on the layout of the input.
class CodeTable {
 public:
  struct Feature {
    Storage storage = Storage::bytes;
    bool has_missing = false;
    bool categorical = false;
    /// Its place among a row's bytes, or among the columns of words.
    std::uint32_t index = 0;
    std::uint32_t codes = 0;
    std::uint32_t zero_code = 0;
  };

  /// Codes other than that of zero, with the rows or features that have them.
  struct Entries {
    std::span<const std::uint32_t> indices;
    const std::uint32_t* codes;
  };

  const Binning& binning;
  std::size_t rows;
  std::vector<Feature> features;
  /// Those that are not sparse, in order.
  std::vector<std::uint32_t> dense_features;
  /// The bytes that a row uses, and the step to the next row.
  std::size_t width = 0;
  std::size_t stride = 0;
  Buffer<std::uint8_t> bytes;
  std::vector<Buffer<std::uint32_t>> words;

  template <class Scalar>
  CodeTable(const ThreadTeam& team, InstructionSet set, const MatrixView<Scalar>& matrix,
            const Binning& bins, Communicator& ranks)
      : binning(bins), rows(matrix.rows) {
    const Encoder<Scalar> encoder(set, binning, !matrix.is_sparse());
    lay_out();
    for (std::size_t i = 0; i < features.size(); ++i) features[i].zero_code = encoder.code(i, 0);
    matrix.is_sparse() ? encode_entries(team, matrix, encoder)
                       : encode_dense(team, matrix, encoder);
    if (has_sparse()) collect_sparse(matrix, encoder);
    if (ranks.size() > 1) add_other_ranks(ranks);
    if (has_sparse()) index_by_feature();
  }

  bool has_sparse() const { return dense_features.size() < features.size(); }
  std::size_t sparse_entries() const { return by_row_->starts.back(); }
  Entries entries_of_row(std::size_t row) const { return line(*by_row_, row); }
  /// In the order of the rows.
  Entries entries_of_feature(std::size_t feature) const { return line(*by_feature_, feature); }

  const std::uint8_t* row_bytes(std::size_t row) const { return bytes.data() + row * stride; }

  /// Calls `visitor` with a function from a row to its code for a dense feature.
  template <class Visitor>
  void visit_dense(const Feature& feature, const Visitor& visitor) const {
    if (feature.storage == Storage::words) {
      return visitor([codes = words[feature.index].data()](std::size_t row) { return codes[row]; });
    }
    visitor([codes = bytes.data() + feature.index, step = stride](std::size_t row) {
      return std::uint32_t{codes[row * step]};
    });
  }

 private:
  using Lines = CsrStorage<std::uint32_t>;

  static Entries line(const Lines& lines, std::size_t index) {
    const std::size_t start = lines.starts[index];
    return {{lines.indices.data() + start, lines.starts[index + 1] - start},
            lines.values.data() + start};
  }

  [[gnu::cold]] void lay_out() {
    // Bytes are much quicker to search, so they are given up only for a large saving.
    const SparseFeatures sparse(binning);
    for (const FeatureBins& bins : binning.features) {
      Feature& feature = features.emplace_back(
          Feature{Storage::sparse, bins.has_missing, bins.categorical, 0, bins.codes()});
      if (sparse.contains(bins)) continue;
      dense_features.push_back(static_cast<std::uint32_t>(features.size() - 1));
      feature.storage = bits_needed(bins) > 8 ? Storage::words : Storage::bytes;
      const bool is_byte = feature.storage == Storage::bytes;
      feature.index = static_cast<std::uint32_t>(is_byte ? width++ : words.size());
      if (!is_byte) words.emplace_back(rows);
    }
    // A narrow row never straddles two cache lines.
    stride = width < cache_line ? std::bit_ceil(width) : width;
    // Padding is read, though never used.
    bytes = Buffer<std::uint8_t>(rows * stride + cache_line);
  }

  void set_code(const Feature& feature, std::size_t row, std::uint32_t code) {
    if (feature.storage == Storage::words) words[feature.index][row] = code;
    if (feature.storage == Storage::bytes)
      bytes[row * stride + feature.index] = static_cast<std::uint8_t>(code);
  }

  template <class Scalar>
  void encode_dense(const ThreadTeam& team, const MatrixView<Scalar>& matrix,
                    const Encoder<Scalar>& encoder) {
    const auto encode = [&]<class Code>(std::size_t feature, Interval some, Code* codes,
                                        std::size_t step) {
      encoder.encode(feature, matrix.cell(some.begin, binning.features[feature].column),
                     matrix.row_stride, some.size(), [=](std::size_t i, std::size_t code) {
                       codes[(some.begin + i) * step] = static_cast<Code>(code);
                     });
    };
    team.run_blocks(rows, stride < cache_line ? 512 : 128, [&](Interval some, std::size_t) {
      for (const std::uint32_t feature : dense_features) {
        if (features[feature].storage == Storage::bytes)
          encode(feature, some, &bytes[features[feature].index], stride);
      }
    });
    // These have many edges, which stay in the cache only if one feature is taken at a time.
    team.run(words.empty() ? 0 : dense_features.size(), [&](std::size_t i, std::size_t) {
      const Feature& feature = features[dense_features[i]];
      if (feature.storage == Storage::words)
        encode(dense_features[i], {0, rows}, words[feature.index].data(), 1);
    });
  }

  template <class Scalar>
  void encode_entries(const ThreadTeam& team, const MatrixView<Scalar>& matrix,
                      const Encoder<Scalar>& encoder) {
    team.run(team.size(), [&](std::size_t part, std::size_t) {
      const Interval own = even_part(rows, team.size(), part);
      for (std::size_t row = own.begin; row < own.end; ++row) {
        for (const std::uint32_t i : dense_features)
          set_code(features[i], row, features[i].zero_code);
      }
      matrix.for_each_stored(own, {0, binning.feature_of_column.size()},
                             [&](std::size_t row, std::size_t column, Scalar value) {
                               const std::uint32_t i = binning.feature_of_column[column];
                               if (i != Binning::unused && features[i].storage != Storage::sparse)
                                 set_code(features[i], row, encoder.code(i, value));
                             });
    });
  }

  template <class Scalar>
  void collect_sparse(const MatrixView<Scalar>& matrix, const Encoder<Scalar>& encoder) {
    const Interval columns{0, std::min(matrix.columns, binning.feature_of_column.size())};
    by_row_ = collect_csr<std::uint32_t>(rows, [&](auto emit) {
      matrix.for_each_stored(
          {0, rows}, columns, [&](std::size_t row, std::size_t column, Scalar value) {
            const std::uint32_t i = binning.feature_of_column[column];
            if (value == 0 || i == Binning::unused || features[i].storage != Storage::sparse)
              return;
            const std::uint32_t code = encoder.code(i, value);
            if (code != features[i].zero_code) emit(row, i, code);
          });
    });
  }

  void add_other_ranks(Communicator& ranks) {
    bytes = joined<std::uint8_t>(ranks, {bytes.data(), rows * stride}, cache_line);
    for (auto& column : words) column = joined<std::uint32_t>(ranks, {column.data(), rows});
    rows = sum_count(ranks, rows);
    if (!has_sparse()) return;
    const std::size_t entries = sparse_entries();
    *by_row_ = {joined_starts(ranks, by_row_->starts),
                joined<std::uint32_t>(ranks, {by_row_->indices.data(), entries}),
                joined<std::uint32_t>(ranks, {by_row_->values.data(), entries})};
  }

  void index_by_feature() {
    by_feature_ = collect_csr<std::uint32_t>(features.size(), [&](auto emit) {
      for (std::size_t row = 0; row < rows; ++row) {
        const Entries entries = entries_of_row(row);
        for (std::size_t i = 0; i < entries.indices.size(); ++i)
          emit(entries.indices[i], row, entries.codes[i]);
      }
    });
  }

  std::shared_ptr<Lines> by_row_;
  std::shared_ptr<Lines> by_feature_;
};

}  // namespace snapml::detail::cpu
