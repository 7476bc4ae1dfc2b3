// Which classes there are, and how much each weighs.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/classes.hpp"

namespace snapml::detail {

/// The sorted labels of the rows that have weight. It stops once there are too many.
inline std::vector<double> distinct_labels(const Values& labels, const Values& weights) {
  std::vector<double> found;
  const Names no_names;
  const ClassList so_far{found, no_names};
  for (std::size_t row = 0; row < labels.size() && found.size() <= limits::classes; ++row) {
    if (row % 64 == 0)
      row = std::min(so_far.number_quickly(labels, row, nullptr), labels.size() - 1);
    if (weights.at_or(row, 1) == 0 || so_far.find_number(labels[row])) continue;
    // Adding zero turns -0 into 0.
    found.insert(std::lower_bound(found.begin(), found.end(), labels[row]), labels[row] + 0.0);
  }
  return found;
}

/// Finds the labels of the rows that have weight, on all ranks. `names` is the ranks' shared list;
/// those that no such row has are removed from it.
inline std::vector<double> find_classes(Communicator& ranks, const Values& labels,
                                        const Names& own_names, const Values& weights,
                                        Names& names) {
  std::vector<double> found = distinct_labels(labels, weights);
  for (double& label : found) {
    if (own_names.empty()) break;
    label = static_cast<double>(*find_sorted(names, own_names[static_cast<std::size_t>(label)]));
  }
  found = gather_items(ranks, std::move(found));
  sort_distinct(found);

  const auto is_whole = [](double label) { return label == std::floor(label); };
  if (found.size() > 100 && !std::all_of(found.begin(), found.end(), is_whole)) {
    fail<DataError>(
        "the labels look like measurements, not classes: there are over 100, and not "
        "all are whole numbers. Use a regressor");
  }
  if (found.size() > limits::classes) {
    fail<DataError>("there are more than ", limits::classes, " classes, which is the limit");
  }
  if (!names.empty()) {
    Names present;
    for (const double label : found) present.push_back(names[static_cast<std::size_t>(label)]);
    names = std::move(present);
    std::iota(found.begin(), found.end(), 0.0);
  }
  if (found.empty()) fail<DataError>("every weight is zero");
  if (found.size() == 1) {
    fail<DataError>("every label is ", quote(ClassList{found, names}.label(0)),
                    "; that is only one class, and a classifier needs two");
  }
  return found;
}

/// Each class's total weight over all ranks. Without `classes` all rows are one class.
inline std::vector<double> class_totals(Communicator& ranks, std::size_t rows,
                                        std::span<const std::uint16_t> classes, std::size_t count,
                                        FunctionRef<double(std::size_t)> weight_of_row) {
  count = std::max<std::size_t>(count, 1);
  std::vector<ExactSum> sums(count);
  for (std::size_t row = 0; row < rows; ++row)
    sums[classes.empty() ? 0 : classes[row]].add(weight_of_row(row));
  sum_counters(ranks, sums.data(), count);
  std::vector<double> totals;
  totals.reserve(count);
  for (const ExactSum& sum : sums) totals.push_back(sum.value());
  return totals;
}

/// The factor for each class that a `class_weight` parameter asks for.
[[gnu::cold]] inline std::vector<double> class_factors(std::string_view request,
                                                       const ClassList& classes,
                                                       const std::vector<double>& totals) {
  std::vector<double> factors(totals.size(), 1);
  if (request == "balanced") {
    const double mean =
        std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(totals.size());
    for (std::size_t k = 0; k < totals.size(); ++k)
      factors[k] = totals[k] > 0 ? mean / totals[k] : 1;
    return factors;
  }
  for_each_piece(request, ',', [&](std::string_view piece) {
    const std::size_t colon = piece.rfind(':');
    const auto factor = from_text<double>(trim(piece.substr(colon + 1)));
    if (colon == piece.npos || !factor || !std::isfinite(*factor) || *factor < 0) {
      fail<ParameterError>("class_weight is ", quote(request),
                           "; it must be 'balanced' or pairs "
                           "such as 'no:1,yes:5', with weights that are not negative");
    }
    const std::string_view label = trim(piece.substr(0, colon));
    const auto found = classes.find(label);
    if (!found) fail<ParameterError>("class_weight names ", quote(label), ", which is not a class");
    factors[*found] = *factor;
  });
  return factors;
}

inline Values apply_class_factors(const std::vector<double>& factors,
                                  std::span<const std::uint16_t> classes, const Values& weights) {
  if (factors.empty()) return weights;
  std::vector<double> products(classes.size());
  for (std::size_t row = 0; row < classes.size(); ++row) {
    products[row] = weights.at_or(row, 1) * factors[classes[row]];
  }
  return products;
}

}  // namespace snapml::detail
