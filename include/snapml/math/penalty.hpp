#pragma once

#include <cmath>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

/// l1 |w| + l2 w^2 / 2 on each coefficient.
struct ElasticNet {
  double l1 = 0;
  double l2 = 0;

  bool is_none() const { return l1 == 0 && l2 == 0; }
};

/// The w that minimises l1 |w| + slope (w - start) + curvature (w - start)^2 / 2.
SNAPML_SHARED double shrunk_step(double start, double slope, double curvature, double l1) {
  const double pull = curvature * start - slope;
  return std::abs(pull) > l1 ? (pull - std::copysign(l1, pull)) / curvature : 0;
}

/// What that function falls by from `start` to `end`.
SNAPML_SHARED double gain_of_step(double start, double end, double slope, double curvature,
                                  double l1) {
  return l1 * (std::abs(start) - std::abs(end)) -
         (end - start) * (slope + (end - start) * curvature / 2);
}

}  // namespace snapml::detail
