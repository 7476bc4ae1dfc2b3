// These tests run under mpirun. Every rank makes every check.
#pragma once

#include "snapml/comm/mpi.hpp"
#include "support.hpp"

namespace snapml::test {

inline constexpr std::size_t world_size = 3;

/// The first call starts MPI, and the program's exit ends it.
inline std::size_t world_rank() {
  static const struct Started {
    Started() { MPI_Init(nullptr, nullptr); }
    Started(const Started&) = delete;
    ~Started() { MPI_Finalize(); }
  } started;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return static_cast<std::size_t>(rank);
}

/// Runs `program` on the last `count` ranks, so that theirs differ from those of the world.
inline void on_ranks(std::size_t count, const std::function<void(Mpi&)>& program) {
  const bool takes_part = world_rank() + count >= world_size;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, takes_part ? 0 : MPI_UNDEFINED, 0, &group);
  if (!takes_part) return;
  Mpi ranks(group);
  MPI_Comm_free(&group);
  REQUIRE(ranks.size() == count);
  program(ranks);
}

}  // namespace snapml::test
