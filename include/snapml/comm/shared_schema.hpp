#pragma once

#include <algorithm>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/schema.hpp"

namespace snapml::detail {

inline void add_names(Names& names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
  sort_distinct(names);
}

/// One schema for the data of all ranks: the widest, with every rank's categories and classes.
/// Ranks without rows have no say.
[[gnu::cold]] inline Schema agree_on_schema(Communicator& ranks, Schema own, std::size_t rows) {
  if (ranks.size() == 1) return own;
  std::vector<Schema> with_rows;
  if (rows > 0) with_rows.push_back(own);
  with_rows = gather_items(ranks, std::move(with_rows));
  if (with_rows.empty()) return own;

  Schema shared = with_rows[0];
  for (const Schema& other : with_rows)
    shared.index_base = std::min(shared.index_base, other.index_base);
  for (const Schema& other : with_rows) {
    bool alike = other.column_names == shared.column_names &&
                 other.categories.size() == shared.categories.size() &&
                 other.class_names.empty() == shared.class_names.empty();
    for (std::size_t column = 0; alike && column < other.categories.size(); ++column) {
      alike = other.is_categorical(column) == shared.is_categorical(column);
      add_names(shared.categories[column], other.categories[column]);
    }
    if (!alike) {
      fail<DataError>("the ranks' columns differ in their names, or in which of them hold text");
    }
    add_names(shared.class_names, other.class_names);
    const bool shifts = shared.index_base == 0 && other.index_base == 1;
    shared.columns = std::max(shared.columns, other.columns + (shifts ? 1 : 0));
  }
  return shared;
}

}  // namespace snapml::detail
