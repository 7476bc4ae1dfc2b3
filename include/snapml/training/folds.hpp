#pragma once

#include <span>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/random.hpp"
#include "snapml/training/class_labels.hpp"

namespace snapml::detail {

inline constexpr std::uint8_t no_fold = 0xFF;

/// Marks the rows that hold so much of their class's `influence` that, held out, they alone would
/// decide when to stop. Returns the largest share that one of them holds.
inline double mark_dominant_rows(Communicator& ranks, std::span<const std::uint16_t> classes,
                                 std::size_t class_count,
                                 FunctionRef<double(std::size_t)> influence,
                                 std::vector<bool>& marks) {
  const std::size_t rows = marks.size();
  const auto totals = class_totals(ranks, rows, classes, class_count, influence);
  const auto counts = class_totals(ranks, rows, classes, class_count,
                                   [&](std::size_t row) { return influence(row) > 0 ? 1.0 : 0.0; });
  double largest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t k = classes.empty() ? 0 : classes[row];
    const double share = influence(row) / totals[k];
    if (!(share > 0.05 && share * counts[k] > 25)) continue;
    marks[row] = true;
    largest = std::max(largest, share);
  }
  return max_over(ranks, largest);
}

/// Deals each class's rows evenly into `parts` folds, in a random order that does not depend on the
/// sharding. Without `classes` all rows are one class. Rows that are not dealt get `no_fold`.
inline std::vector<std::uint8_t> deal_folds(Communicator& ranks, std::size_t rows,
                                            std::span<const std::uint16_t> classes,
                                            std::size_t class_count,
                                            FunctionRef<bool(std::size_t)> is_dealt,
                                            std::uint32_t parts, RandomKey key) {
  const auto class_of = [&](std::size_t row) { return classes.empty() ? 0U : classes[row]; };
  std::vector<std::uint64_t> counts(std::max<std::size_t>(class_count, 1));
  for (std::size_t row = 0; row < rows; ++row) counts[class_of(row)] += is_dealt(row) ? 1U : 0U;

  std::vector<std::uint64_t> dealt(counts.size());
  const auto all_counts = gather_values(ranks, counts);
  for (std::size_t rank = 0; rank < ranks.rank(); ++rank) {
    for (std::size_t k = 0; k < counts.size(); ++k) dealt[k] += all_counts[rank][k];
  }
  std::vector<std::uint8_t> folds(rows, no_fold);
  for (std::size_t row = 0; row < rows; ++row) {
    if (!is_dealt(row)) continue;
    const std::uint64_t place = dealt[class_of(row)]++;
    const std::uint32_t turn = key.child(class_of(row)).below(place / parts, parts);
    folds[row] = static_cast<std::uint8_t>((place + turn) % parts);
  }
  return folds;
}

}  // namespace snapml::detail
