#include "stop_signals.hpp"

#include <atomic>
#include <csignal>

namespace snapml::tool {
namespace {

std::atomic<int> caught = 0;

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGTERM, SIGUSR1, SIGINT}) {
    struct sigaction action{};
    action.sa_handler = [](int number) { caught = number; };
    // A second Ctrl-C does not wait.
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    ::sigaction(signal, &action, nullptr);
  }
}

bool was_told_to_stop() { return caught != 0; }

void stop_if_cancelled(const Request& request, const FitReport& fit) {
  if (fit.stop_reason != StopReason::cancelled) return;
  const auto signal = static_cast<int>(detail::max_over(request.ranks(), caught));
  const char* name = signal == SIGINT ? "SIGINT" : signal == SIGTERM ? "SIGTERM" : "SIGUSR1";
  throw Stopped(detail::concat("stopped by ", name, ". The work so far is in ",
                               request.checkpoint.path, "; run the same command to go on"),
                128 + signal);
}

}  // namespace snapml::tool
