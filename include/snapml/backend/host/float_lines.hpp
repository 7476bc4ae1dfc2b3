#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "snapml/core/interval.hpp"

namespace snapml::detail {

/// Linear functions of a row less an origin, rounded to floats, with a bound on what that costs.
struct FloatLines {
  /// Kernels take this many lines at once.
  static constexpr std::size_t abreast = 4;
  /// Products are summed this many at a time, so that errors grow slowly with the columns.
  static constexpr std::size_t run = 64;

  std::size_t columns;
  std::vector<float> origin;
  /// For each set of lines that are abreast, column by column.
  std::vector<float> slopes;
  /// Those that fill the last set can never be the greatest.
  std::vector<float> constants;
  /// A row's size is the base plus each cell's magnitude times its column's steepest slope.
  std::vector<float> steepest;
  float base_size = 0;

  /// `slope_of(line, column)` and the constants are for rows less the origin.
  template <class SlopeOf>
  FloatLines(std::vector<float> given_origin, std::span<const double> given_constants,
             const SlopeOf& slope_of)
      : columns(given_origin.size()),
        origin(std::move(given_origin)),
        slopes(round_up(given_constants.size(), abreast) * columns),
        constants(slopes.size() / columns, std::numeric_limits<float>::lowest()),
        // Slopes and products that underflow are covered by these floors.
        steepest(columns, 1e-20F) {
    double size = 1e-25;
    for (std::size_t line = 0; line < given_constants.size(); ++line) {
      constants[line] = narrowed(given_constants[line]);
      size = std::max(size, std::abs(given_constants[line]));
      float* own = &slopes[line / abreast * abreast * columns + line % abreast];
      for (std::size_t j = 0; j < columns; ++j) {
        own[j * abreast] = narrowed(slope_of(line, j));
        steepest[j] = std::max(steepest[j], std::abs(own[j * abreast]));
      }
    }
    // A double is rounded before the origin is taken from it, and may underflow.
    for (std::size_t j = 0; j < columns; ++j)
      size += (std::abs(origin[j]) / roundings() + 1e-30) * steepest[j];
    base_size = narrowed(size);
  }

  /// No score is out by more than this share of its row's size.
  float error_share() const { return static_cast<float>(roundings()) * 0x1.1p-24F; }

  static float narrowed(double value) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    return std::abs(value) < 1e38 ? static_cast<float>(value) : infinity;
  }

 private:
  /// The most that any term meets on its way into a score.
  double roundings() const {
    return static_cast<double>(std::min(columns, run) + divide_up(columns, run) + 5);
  }
};

}  // namespace snapml::detail
