// Runs a command alone or, under mpirun or srun, on every rank.
#pragma once

#include "commands.hpp"
#include "report.hpp"

namespace snapml::tool {

using Command = void (*)(const Request&);

/// Returns the exit status. Only rank 0 prints, and an error on any rank is one on all.
int launch(Request request, Command command);

/// Adds the number of ranks and, if there are several, what rank 0 has received.
void add_ranks(Report& report, const Request& request);

}  // namespace snapml::tool
