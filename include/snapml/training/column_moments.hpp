#pragma once

#include "snapml/backend/linear.hpp"
#include "snapml/comm/collectives.hpp"

namespace snapml::detail {

/// Each rank merges the moments of some columns.
inline ColumnMoments moments_of_all_ranks(Communicator& ranks, ColumnMoments own) {
  if (ranks.size() == 1) return own;
  std::vector<ColumnMoments> parts;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    parts.push_back(own.of_columns(even_part(own.means.size(), ranks.size(), rank)));
  own = merged(exchange_values(ranks, std::move(parts)));
  return {own.weight, gather_items(ranks, std::move(own.means)),
          gather_items(ranks, std::move(own.scatters))};
}

}  // namespace snapml::detail
