#pragma once

#include <span>
#include <vector>

#include "snapml/backend/row_weights.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/random.hpp"

namespace snapml::detail {

inline constexpr std::uint8_t no_fold = 0xFF;

/// Deals each class's rows evenly into `parts` folds, in a random order that does not depend on the
/// sharding. Without `classes` all rows are one class. Rows without weight get `no_fold`.
inline std::vector<std::uint8_t> deal_folds(Communicator& ranks, std::size_t rows,
                                            std::span<const std::uint16_t> classes,
                                            std::size_t class_count, const RowWeights& weights,
                                            std::uint32_t parts, RandomKey key) {
  const auto class_of = [&](std::size_t row) { return classes.empty() ? 0U : classes[row]; };
  std::vector<std::uint64_t> counts(std::max<std::size_t>(class_count, 1));
  for (std::size_t row = 0; row < rows; ++row)
    counts[class_of(row)] += weights.has_weight(row) ? 1U : 0U;

  std::vector<std::uint64_t> dealt(counts.size());
  const auto all_counts = gather_values(ranks, counts);
  for (std::size_t rank = 0; rank < ranks.rank(); ++rank) {
    for (std::size_t k = 0; k < counts.size(); ++k) dealt[k] += all_counts[rank][k];
  }
  std::vector<std::uint8_t> folds(rows, no_fold);
  for (std::size_t row = 0; row < rows; ++row) {
    if (!weights.has_weight(row)) continue;
    const std::uint64_t place = dealt[class_of(row)]++;
    const std::uint32_t turn = key.child(class_of(row)).below(place / parts, parts);
    folds[row] = static_cast<std::uint8_t>((place + turn) % parts);
  }
  return folds;
}

}  // namespace snapml::detail
