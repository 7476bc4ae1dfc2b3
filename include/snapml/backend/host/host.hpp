#pragma once

#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail {

/// The threads and vector instructions for the bulk work that no backend takes off the host.
struct Host {
  ThreadTeam team;
  InstructionSet set;

  /// Calls `work(block, thread)` for runs of items that each cost about `cost` cycles.
  void run_by_cost(std::size_t count, std::size_t cost,
                   FunctionRef<void(Interval, std::size_t)> work) const {
    team.run_blocks(count, divide_up(100'000, cost + 1), work);
  }
};

}  // namespace snapml::detail
