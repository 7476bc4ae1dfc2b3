// Runs mpirun, and gives the ranks time to save when the job is told to stop.
//
// On SIGINT or SIGTERM, Open MPI kills its ranks one second after it has warned them. SIGUSR1 it
// only passes on, so that is what the ranks are sent first.

#pragma once

#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <iostream>

#include "process.hpp"

namespace snaprun {

class Supervisor {
 public:
  /// From here on signals wait for `run`, so that they cannot leave a temporary file behind.
  explicit Supervisor(int grace_seconds) : grace_seconds_(grace_seconds) {
    sigemptyset(&awaited_);
    for (const int signal : {SIGCHLD, SIGALRM, SIGPIPE, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2,
                             SIGTSTP, SIGCONT}) {
      sigaddset(&awaited_, signal);
    }
    struct sigaction hangup = {};
    ::sigaction(SIGHUP, nullptr, &hangup);
    const bool under_nohup = hangup.sa_handler == SIG_IGN;
    if (!under_nohup) sigaddset(&awaited_, SIGHUP);
    ::sigprocmask(SIG_BLOCK, &awaited_, &original_mask_);
  }

  /// Returns the program's exit status, or 128 plus the signal that stopped it.
  int run(Words command) {
    start(command);
    int wait_status = 0;
    while (::waitpid(mpirun_, &wait_status, WNOHANG) == 0) {
      int signal = 0;
      if (::sigwait(&awaited_, &signal) == 0) handle(signal);
    }
    const int status = exit_status(wait_status);
    // MPICH reports a rank's signal without adding 128.
    const bool obeyed = status == killed_by_signal + SIGUSR1 || status == SIGUSR1;
    return stop_signal_ != 0 && (obeyed || ending_) ? killed_by_signal + stop_signal_ : status;
  }

 private:
  /// posix_spawn cannot ask for a signal at the parent's death.
  void start(Words& command) {
    const std::vector<char*> arguments = argument_pointers(command);
    mpirun_ = ::fork();
    if (mpirun_ < 0) fail("cannot run ", command[0], ": ", std::strerror(errno));
    if (mpirun_ > 0) return;
    // The terminal's Ctrl-C must reach neither mpirun nor its ssh connections.
    ::setsid();
#ifdef __linux__
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    ::execv(arguments[0], arguments.data());
    std::cerr << "snaprun: error: cannot run " << command[0] << ": " << std::strerror(errno)
              << '\n';
    ::_exit(1);
  }

  void handle(int signal) {
    switch (signal) {
      case SIGINT:
      case SIGTERM:
      case SIGHUP:
        return stop(signal);
      case SIGQUIT:
        if (stop_signal_ == 0) stop_signal_ = signal;
        return end_now();
      case SIGALRM:
        return end_now();
      case SIGTSTP:
        ::kill(mpirun_, signal);
        ::raise(SIGSTOP);
        return;
      case SIGUSR1:
      case SIGUSR2:
      case SIGCONT:
        ::kill(mpirun_, signal);
        return;
      default:
        return;
    }
  }

  void stop(int signal) {
    if (stop_signal_ != 0) {
      // timeout and others signal a process and then its group, which is not a second request.
      if (signal != SIGHUP && Clock::now() - stopped_at_ > std::chrono::milliseconds(500))
        end_now();
      return;
    }
    stop_signal_ = signal;
    stopped_at_ = Clock::now();
    if (grace_seconds_ == 0) return end_now();
    std::cerr << "snaprun: sending the ranks SIGUSR1. They have " << grace_seconds_
              << " s to save and exit; a second signal ends them now\n";
    ::kill(mpirun_, SIGUSR1);
    ::alarm(static_cast<unsigned>(grace_seconds_));
  }

  /// A second SIGTERM would make mpirun leave without its ranks, so it gets one, and time.
  void end_now() {
    constexpr auto patience = std::chrono::seconds(10);
    if (ending_) {
      if (Clock::now() - stopped_at_ >= patience) ::kill(-mpirun_, SIGKILL);
      return;
    }
    std::cerr << "snaprun: ending the ranks\n";
    ending_ = true;
    stopped_at_ = Clock::now();
    ::kill(mpirun_, SIGTERM);
    ::alarm(patience.count() + 1);
  }

  int grace_seconds_;
  sigset_t awaited_{};
  sigset_t original_mask_{};
  pid_t mpirun_ = 0;
  int stop_signal_ = 0;
  Clock::time_point stopped_at_;
  bool ending_ = false;
};

}  // namespace snaprun
