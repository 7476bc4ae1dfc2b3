#pragma once

#include "snapml/backend/cpu/shared_rows.hpp"
#include "snapml/backend/host/host.hpp"
#include "snapml/core/points.hpp"

namespace snapml::detail {

/// `weights` may be empty.
inline ColumnMoments measure_columns(const Host& host, const Points& points,
                                     const Values& weights) {
  return points.visit([&](const auto& matrix) {
    return cpu::SharedRows(host.team, host.set, matrix, matrix.columns)
        .measure_columns({weights.data(), weights.size()});
  });
}

}  // namespace snapml::detail
