// From a row's columns to the features that a linear model weighs.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/core/function_ref.hpp"
#include "snapml/core/random.hpp"
#include "snapml/core/vector_algebra.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

/// Refuses a cell that a linear model cannot use.
[[gnu::cold]] inline void check_cell(const Schema& schema, std::optional<std::size_t> row,
                                     std::size_t column, double value) {
  if (!schema.is_categorical(column))
    check_finite_cell(schema, row, column, value, "a linear model needs");
}

/// Rows are encoded, and then perhaps turned into random Fourier features. Encoding gives each
/// category a feature of 0 or 1, of which a missing or unknown category sets none.
struct FeatureMap {
  /// Whether an encoded row is scaled to length 1.
  std::uint32_t normalizes = 0;
  /// Empty, or what stands for a missing or infinite number in each column.
  Vector fills;
  /// The number of Fourier features, or 0.
  std::uint64_t components = 0;
  /// In turns: a number for each encoded feature and component, and then the phases.
  Vector frequencies;

  static std::size_t encoded_width(const Schema& schema) {
    std::size_t width = schema.columns;
    for (const Names& names : schema.categories) width += names.empty() ? 0 : names.size() - 1;
    return width;
  }

  static bool has_categories(const Schema& schema) {
    return std::any_of(schema.categories.begin(), schema.categories.end(),
                       [](const Names& names) { return !names.empty(); });
  }

  std::size_t width(const Schema& schema) const {
    return components > 0 ? components : encoded_width(schema);
  }

  /// What makes the mean product of two rows' features their kernel.
  double amplitude() const { return std::sqrt(2 / static_cast<double>(components)); }

  /// The kernel becomes exp(-sum of gamma d^2), with a gamma for each encoded feature.
  void draw_frequencies(std::size_t count, const Vector& gammas, std::int64_t seed) {
    constexpr std::size_t most = std::size_t{1} << 28;
    if (gammas.size() * count > most) {
      fail<ParameterError>("n_components is ", count, "; with ", gammas.size(),
                           " features it must be at most ", most / gammas.size());
    }
    components = count;
    frequencies.resize((gammas.size() + 1) * count);
    for (std::size_t j = 0; j <= gammas.size(); ++j) {
      const RandomKey key = j < gammas.size() ? RandomKey(seed, Draw::frequencies).child(j)
                                              : RandomKey(seed, Draw::phases);
      for (std::size_t c = 0; c < count; ++c) {
        const double turns = key.uniform(2 * c);
        frequencies[j * count + c] =
            j == gammas.size() ? turns
                               : std::sqrt(-gammas[j] * std::log(key.uniform(2 * c + 1))) *
                                     cosine_of_turns(turns) / std::numbers::pi;
      }
    }
  }

  /// Calls `emit(feature, value)` for one row, before it is normalised.
  template <class Row, class Emit>
  void encode(const Schema& schema, const Row& row, const Emit& emit) const {
    for (std::size_t column = 0, feature = 0; column < schema.columns; ++column) {
      const double value = row[column];
      if (!schema.is_categorical(column)) {
        emit(feature++, filled(column, value));
        continue;
      }
      const std::size_t count = schema.categories[column].size();
      if (value >= 0 && value < static_cast<double>(count) && value == std::floor(value)) {
        emit(feature + static_cast<std::size_t>(value), 1.0);
      }
      feature += count;
    }
  }

  double filled(std::size_t column, double value) const {
    return !fills.empty() && !std::isfinite(value) ? fills[column] : value;
  }

  /// What normalises a row whose squares sum to this.
  double length_factor(double squares) const {
    return normalizes != 0 && squares != 0 ? 1 / std::sqrt(squares) + 0 * squares : 1;
  }

  bool changes_rows(const Schema& schema) const {
    return has_categories(schema) || normalizes != 0 || !fills.empty();
  }

  /// The data with encoded features. It is copied only if encoding changes it.
  template <class Scalar>
  Dataset<Scalar> encoded(const Schema& schema, const Dataset<Scalar>& data) const {
    if (!changes_rows(schema)) return data;
    Dataset<Scalar> result = data.on_host().with_whole_rows();
    const MatrixView<Scalar> matrix = result.features;
    Vector factors(matrix.rows);
    if (normalizes != 0)
      for_each_encoded(schema, matrix, [&](std::size_t row, std::size_t, double value) {
        factors[row] += value * value;
      });
    for (double& factor : factors) factor = length_factor(factor);
    const auto for_each_entry = [&](FunctionRef<void(std::size_t, std::size_t, Scalar)> emit) {
      for_each_encoded(schema, matrix, [&](std::size_t row, std::size_t feature, double value) {
        if (value != 0) emit(row, feature, static_cast<Scalar>(value * factors[row]));
      });
    };
    const std::size_t width = encoded_width(schema);
    if (matrix.is_sparse() || width > 3 * schema.columns) {
      result.adopt(collect_csr<Scalar>(matrix.rows, for_each_entry), width);
      return result;
    }
    Buffer<Scalar> cells(matrix.rows * width, 0);
    for_each_entry([&](std::size_t row, std::size_t feature, Scalar value) {
      cells[row * width + feature] = value;
    });
    result.adopt(std::move(cells), matrix.rows, width);
    return result;
  }

  /// The Fourier features of encoded rows.
  template <class Cell, class Backend, class Scalar>
  Dataset<Cell> fourier_features(const Backend& backend, const MatrixView<Scalar>& rows) const {
    Buffer<Cell> cells(rows.rows * components);
    backend.write_cosines(rows, frequencies, components, amplitude(), cells.data());
    Dataset<Cell> features;
    features.adopt(std::move(cells), rows.rows, components);
    return features;
  }

  /// Throws for the first cell that cannot be used, if there is one.
  template <class Scalar>
  [[gnu::cold]] void check_cells(const Schema& schema, const Dataset<Scalar>& data) const {
    data.on_host().features.for_each_stored({0, data.rows()}, {0, schema.columns},
                                            [&](std::size_t row, std::size_t column, double value) {
                                              check_cell(schema, row, column,
                                                         filled(column, value));
                                            });
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.normalizes, self.fills, self.components, self.frequencies);
  }

 private:
  template <class Scalar>
  void for_each_encoded(const Schema& schema, const MatrixView<Scalar>& matrix,
                        FunctionRef<void(std::size_t, std::size_t, double)> emit) const {
    if (!has_categories(schema)) {
      return matrix.for_each_stored({0, matrix.rows}, {0, schema.columns},
                                    [&](std::size_t row, std::size_t column, double value) {
                                      emit(row, column, filled(column, value));
                                    });
    }
    // An absent entry is a category too.
    Vector cells(schema.columns);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      std::fill(cells.begin(), cells.end(), 0.0);
      matrix.for_each_stored(
          {row, row + 1}, {0, schema.columns},
          [&](std::size_t, std::size_t column, double value) { cells[column] = value; });
      encode(schema, cells, [&](std::size_t feature, double value) { emit(row, feature, value); });
    }
  }
};

}  // namespace snapml::detail
