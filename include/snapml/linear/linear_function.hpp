#pragma once

#include <array>
#include <span>

#include "snapml/linear/feature_map.hpp"
#include "snapml/training/supervised_model.hpp"

namespace snapml::detail {

/// Raw scores that are linear in a row's features. They are worked out in doubles.
struct LinearFunction {
  FeatureMap map;
  /// Feature by feature, with a number for each output, and then the intercepts.
  Vector coefficients;

  /// Adds the scores of rows that are in the schema's terms.
  template <class Backend, class Scalar>
  void add_scores(const Backend& backend, const Schema& schema, const Dataset<Scalar>& rows,
                  Table& scores) const {
    if (rows.rows() == 0) return;
    Dataset<Scalar> encoded = map.encoded(schema, rows);
    if (map.components == 0) {
      backend.add_products(encoded.features, coefficients, scores.columns, scores.values);
    } else {
      // A few megabytes of features at a time.
      const std::size_t length = std::max<std::size_t>((1 << 20) / map.components, 512);
      encoded = encoded.with_whole_rows();
      encoded.targets = encoded.weights = encoded.offsets = {};
      for (std::size_t first = 0; first < rows.rows(); first += length) {
        const Dataset<Scalar> some = encoded.slice(first, std::min(length, rows.rows() - first));
        backend.add_products(map.fourier_features<double>(backend, some.features).features,
                             coefficients, scores.columns,
                             std::span(scores.values).subspan(first * scores.columns));
      }
    }
    if (all_finite(scores.values)) return;
    map.check_cells(schema, rows);
    fail<DataError>("a prediction overflowed");
  }

  /// Adds one row's scores for the outputs from `first` on. It allocates nothing.
  template <class Scalar>
  void add_scores(const Schema& schema, const RowView<Scalar>& row, std::size_t first,
                  std::span<double> scores) const {
    const std::size_t outputs = coefficients.size() / (map.width(schema) + 1);
    double squares = 0;
    if (map.normalizes != 0)
      map.encode(schema, row, [&](std::size_t, double value) { squares += value * value; });
    const double factor = map.length_factor(squares);
    // Adds the row's products with some columns of a matrix whose last row is added as it is.
    const auto add_products = [&](const Vector& matrix, std::size_t stride, std::size_t column,
                                  std::span<double> sums) {
      add_scaled(1, &matrix[matrix.size() - stride + column], sums.size(), sums.data());
      if (sums.size() == 1) {
        double sum = 0;
        map.encode(schema, row, [&](std::size_t feature, double value) {
          sum += value * matrix[feature * stride + column];
        });
        sums[0] += sum * factor;
        return;
      }
      map.encode(schema, row, [&](std::size_t feature, double value) {
        if (value != 0)
          add_scaled(value * factor, &matrix[feature * stride + column], sums.size(), sums.data());
      });
    };
    if (map.components == 0) {
      add_products(coefficients, outputs, first, scores);
    } else {
      add_scaled(1, &coefficients[map.components * outputs + first], scores.size(), scores.data());
    }
    for (std::size_t component = 0; component < map.components;) {
      std::array<double, 256> turns{};
      const std::span some(turns.data(), std::min(turns.size(), map.components - component));
      add_products(map.frequencies, map.components, component, some);
      for (const double angle : some) {
        const double feature = map.amplitude() * cosine_of_turns(angle) + 0 * angle;
        add_scaled(feature, &coefficients[component++ * outputs + first], scores.size(),
                   scores.data());
      }
    }
    if (std::all_of(scores.begin(), scores.end(),
                    [](double score) { return std::isfinite(score); }))
      return;
    for (std::size_t column = 0; column < schema.columns; ++column)
      check_cell(schema, {}, column, map.filled(column, row[column]));
    fail<DataError>("the prediction overflowed");
  }

  /// Whether a function read from a file is safe to use.
  [[gnu::cold]] bool is_sound(const Schema& schema, std::size_t outputs) const {
    return map.components <= limits::columns &&
           (map.fills.empty() || map.fills.size() == schema.columns) &&
           map.frequencies.size() == (FeatureMap::encoded_width(schema) + 1) * map.components &&
           coefficients.size() == (map.width(schema) + 1) * outputs && all_finite(coefficients) &&
           all_finite(map.frequencies) && all_finite(map.fills);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.map, self.coefficients);
  }
};

}  // namespace snapml::detail
