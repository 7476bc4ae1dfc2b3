#pragma once

#include <vector>

#include "snapml/training/labelled_rows.hpp"

namespace snapml::detail {

/// The rows of all ranks, in order, with their targets and weights. Zeros are not sent.
template <class Scalar>
LabelledRows<Scalar> gather_rows(Communicator& ranks, LabelledRows<Scalar> own,
                                 std::size_t columns) {
  if (ranks.size() == 1) return own;
  const Dataset<Scalar> data = own.data.on_host();
  const std::uint64_t first_row = sum_before(ranks, data.rows());
  const std::uint64_t rows = sum_count(ranks, data.rows());
  if (rows > limits::rows_per_rank)
    fail<DataError>("the ranks have ", rows, " rows; the limit is ", limits::rows_per_rank);
  struct Entry {
    std::uint32_t row;
    std::uint32_t column;
    Scalar value;
  };
  std::vector<Entry> entries;
  data.features.for_each_stored([&](std::size_t row, std::size_t column, Scalar value) {
    if (value == 0 || column >= columns) return;
    entries.push_back(
        {static_cast<std::uint32_t>(first_row + row), static_cast<std::uint32_t>(column), value});
  });
  entries = gather_items(ranks, std::move(entries));

  LabelledRows<Scalar> all;
  all.data.adopt(collect_csr<Scalar>(rows,
                                     [&](auto emit) {
                                       for (const Entry& entry : entries)
                                         emit(entry.row, entry.column, entry.value);
                                     }),
                 columns);
  const auto gather = [&](const Values& values) {
    std::vector<double> numbers(data.rows());
    for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = values.at_or(row, 1);
    return gather_items(ranks, std::move(numbers));
  };
  all.data.targets = gather(data.targets);
  if (sum_count(ranks, data.weights.size()) > 0) all.data.weights = gather(data.weights);
  all.classes = gather_items(ranks, std::move(own.classes));
  return all;
}

}  // namespace snapml::detail
