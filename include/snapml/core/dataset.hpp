#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "snapml/core/error.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/core/sparse.hpp"
#include "snapml/core/values.hpp"
#include "snapml/core/vector_algebra.hpp"

namespace snapml {

/// Rows with their targets and what they mean. Copies are cheap and share the arrays.
template <class Scalar>
struct Dataset {
  MatrixView<Scalar> features;
  /// Numbers, or positions among `schema.class_names`.
  Values targets;
  Values weights;
  /// Added to the raw scores: one for each row and output, row by row.
  Values offsets;
  Schema schema;
  /// Rows of the file that were left out because they had no target.
  std::size_t dropped_rows = 0;
  /// Lines of the file that were left out because they held nothing but delimiters.
  std::size_t empty_rows = 0;
  /// Keeps the features alive, unless they are the caller's.
  std::shared_ptr<const void> storage;

  Dataset() = default;

  /// Borrows the features.
  explicit Dataset(const MatrixView<Scalar>& matrix, Values numbers = {})
      : features(matrix), targets(std::move(numbers)) {
    schema.columns = matrix.columns;
  }

  /// Borrows the features, and numbers the text labels.
  template <detail::SequenceOf<std::string_view> Labels>
  Dataset(const MatrixView<Scalar>& matrix, const Labels& labels) : Dataset(matrix) {
    std::vector<std::string_view> names(std::begin(labels), std::end(labels));
    detail::sort_distinct(names);
    std::vector<double> positions;
    positions.reserve(std::size(labels));
    for (const auto& label : labels) {
      positions.push_back(static_cast<double>(*detail::find_sorted(names, label)));
    }
    targets = std::move(positions);
    schema.class_names.assign(names.begin(), names.end());
  }

  std::size_t rows() const { return features.rows; }
  std::size_t columns() const { return features.columns; }

  /// `count` rows from `first` on. Only a CSC matrix is copied.
  Dataset slice(std::size_t first, std::size_t count) const {
    if (first > rows() || count > rows() - first) {
      detail::fail<DataError>("there are ", rows(), " rows, so not ", count, " from row ", first);
    }
    Dataset part = with_whole_rows();
    MatrixView<Scalar>& view = part.features;
    view.rows = count;
    view.starts = view.starts.skip(first);
    view.lengths = view.lengths.skip(first);
    if (!view.is_sparse()) view.values = view.cell(first, 0);
    if (view.implicit_values) view.values += first;
    const std::size_t outputs = rows() == 0 ? 0 : offsets.size() / rows();
    part.targets = targets.slice(first, count);
    part.weights = weights.slice(first, count);
    part.offsets = offsets.slice(first * outputs, count * outputs);
    return part;
  }

  /// The same data, in a layout that can be read a row at a time.
  Dataset with_whole_rows() const {
    Dataset result = *this;
    if (features.layout == Layout::csc) result.adopt(detail::to_csr(features), columns());
    return result;
  }

  /// The same data, with features that the host can read.
  Dataset on_host() const {
    if (features.download == nullptr || rows() == 0 || columns() == 0) return *this;
    const auto [lowest, highest] =
        std::minmax({features.values, features.cell(rows() - 1, 0), features.cell(0, columns() - 1),
                     features.cell(rows() - 1, columns() - 1)});
    const auto cells =
        std::make_shared<detail::Buffer<Scalar>>(static_cast<std::size_t>(highest - lowest) + 1);
    features.download(cells->data(), lowest, cells->size() * sizeof(Scalar));
    Dataset copy = *this;
    copy.features.values = cells->data() + (features.values - lowest);
    copy.features.download = nullptr;
    copy.storage = cells;
    return copy;
  }

  void adopt(std::shared_ptr<detail::CsrStorage<Scalar>> csr, std::size_t column_count) {
    features = csr->view(column_count);
    storage = std::move(csr);
  }

  void adopt(detail::Buffer<Scalar> cells, std::size_t row_count, std::size_t column_count) {
    auto owned = std::make_shared<detail::Buffer<Scalar>>(std::move(cells));
    features = MatrixView<Scalar>(owned->data(), row_count, column_count);
    storage = std::move(owned);
  }
};

namespace detail {

/// `who` is the subject and verb of what the error says.
[[gnu::cold]] inline void check_finite_cell(const Schema& schema, std::optional<std::size_t> row,
                                            std::size_t column, double value, const char* who) {
  if (std::abs(value) <= limits::cell_size) return;
  fail<DataError>(row ? concat("row ", *row, " of ") : "", "column ", schema.column_label(column),
                  " is ", std::isnan(value) ? "missing (NaN)" : to_text(value), "; ", who,
                  " a finite number there, of size at most ", limits::cell_size);
}

inline void check_weights(std::size_t rows, const Values& weights) {
  if (!weights.empty() && weights.size() != rows) {
    fail<DataError>(rows, " rows have ", weights.size(), " weights");
  }
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (std::isfinite(weights[row]) && weights[row] >= 0) continue;
    fail<DataError>("the weight of row ", row, " is ", weights[row],
                    "; it must be finite and not negative");
  }
}

/// Refuses targets and weights that no estimator could use.
[[gnu::cold]] inline void check_targets(std::size_t rows, const Values& targets,
                                        const Values& weights, const Names& class_names) {
  if (targets.empty() && rows > 0) {
    fail<DataError>("the data has no target; say which column holds it");
  }
  if (targets.size() != rows) fail<DataError>(rows, " rows have ", targets.size(), " targets");
  check_weights(rows, weights);
  // A finite sum of squares vouches for every term.
  if (class_names.empty() && std::isfinite(dot(targets.data(), targets.data(), rows))) return;
  const auto classes = static_cast<double>(class_names.size());
  for (std::size_t row = 0; row < rows; ++row) {
    const double target = targets[row];
    if (!std::isfinite(target)) {
      fail<DataError>("the target of row ", row, " is ", target, "; it must be finite");
    }
    if (classes > 0 && (target < 0 || target >= classes || target != std::floor(target))) {
      fail<DataError>("the label of row ", row, " is ", target, ", which names no class");
    }
  }
}

inline void check_offsets(std::size_t rows, std::size_t outputs, const Values& offsets) {
  if (!offsets.empty() && offsets.size() != rows * outputs) {
    fail<DataError>("there are ", offsets.size(), " offsets; ", rows, " rows need ",
                    rows * outputs);
  }
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (!std::isfinite(offsets[i])) {
      fail<DataError>("the offset of row ", i / outputs, " is ", offsets[i], "; it must be finite");
    }
  }
}

}  // namespace detail
}  // namespace snapml
