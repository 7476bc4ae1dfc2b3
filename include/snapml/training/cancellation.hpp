#pragma once

#include "snapml/comm/collectives.hpp"
#include "snapml/core/progress.hpp"

namespace snapml::detail {

/// Reports progress. Any one rank can cancel for all.
inline bool is_cancelled(Communicator& ranks, const Callback& callback, const Progress& progress) {
  bool go_on = true;
  fail_together(ranks, [&] { go_on = !callback || callback(progress); });
  return sum_count(ranks, go_on ? 0 : 1) > 0;
}

}  // namespace snapml::detail
