#pragma once

#include "snapml/comm/collectives.hpp"
#include "snapml/core/interruption.hpp"
#include "snapml/core/progress.hpp"

namespace snapml::detail {

/// Reports progress. Any one rank can cancel for all.
inline bool is_cancelled(Communicator& ranks, const Callback& callback, const Progress& progress) {
  Interruption::allow();
  return on_any_rank(ranks, callback && !callback(progress));
}

}  // namespace snapml::detail
