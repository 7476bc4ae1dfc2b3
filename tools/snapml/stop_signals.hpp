// With a checkpoint, SIGTERM, SIGUSR1 and Ctrl-C end a fit after its round, so that it is saved.
#pragma once

#include "commands.hpp"

namespace snapml::tool {

struct Stopped : Error {
  Stopped(const std::string& message, int status) : Error(message), exit_status(status) {}

  int exit_status;
};

void catch_stop_signals();

bool was_told_to_stop();

/// Throws `Stopped` on every rank if a signal to any of them ended this fit.
void stop_if_cancelled(const Request& request, const FitReport& fit);

}  // namespace snapml::tool
