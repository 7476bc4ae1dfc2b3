// The steps from a request to a finished job.

#pragma once

#include <filesystem>
#include <fstream>
#include <iostream>

#include "checks.hpp"
#include "command.hpp"
#include "supervisor.hpp"

namespace snaprun {

/// Open MPI hands a rankfile's path to remote shells, and version 5 splits it at '-' and ':'.
inline bool is_plain_path(const std::string& path) { return is_alphanumeric_or("/._", path); }

inline void write_text(const std::string& path, const std::string& text) {
  if (std::ofstream(path) << text << std::flush) return;
  fail("cannot write ", path, ": ", std::strerror(errno));
}

class TemporaryFile {
 public:
  TemporaryFile() : path_(environment("TMPDIR")) {
    if (!path_.starts_with('/') || !is_plain_path(path_)) path_ = "/tmp";
    path_ += "/snaprun_XXXXXX";
    const int descriptor = ::mkstemp(path_.data());
    if (descriptor < 0) fail("cannot write ", path_, ": ", std::strerror(errno));
    ::close(descriptor);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { std::remove(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

inline Hosts choose_hosts(const Request& request) {
  Hosts named = named_hosts(request);
  if (in_slurm_allocation()) return slurm_hosts(named, request.check_seconds);
  if (named.empty()) named.push_back({.name = "localhost", .is_local = true});
  return named;
}

inline void show_hosts(const Hosts& hosts, const Mpi& mpi) {
  std::cerr << "snaprun: " << mpi.version.name()
            << (in_slurm_allocation() ? ", in Slurm job " + environment("SLURM_JOB_ID") : "")
            << '\n';
  for (const Host& host : hosts) {
    std::cerr << "snaprun: " << host.name << ": " << counted(host.ranks, "rank");
    if (host.cores > 0) {
      std::cerr << " on " << counted(host.cores, host.is_whole ? "core" : "CPU") << " and "
                << counted(host.gpus, "GPU");
    }
    std::cerr << '\n';
  }
}

/// Returns the exit status.
inline int launch(Request request) {
  Hosts hosts = choose_hosts(request);
  // Hosts that get no rank need not be up.
  if (request.ranks > 0) assign_ranks(hosts, request);
  const Mpi mpi = find_mpi(request);
  if (!request.skip_checks) request.program[0] = check_hosts(hosts, request, mpi);
  if (request.ranks == 0) assign_ranks(hosts, request);
  if (!request.quiet) show_hosts(hosts, mpi);

  const bool is_bound = uses_rankfile(hosts, request, mpi);
  const std::string placement = is_bound ? rankfile_text(hosts) : "";
  if (!is_bound && !request.rankfile.empty()) {
    std::cerr << "snaprun: warning: no rankfile is written, as snaprun does not bind these ranks\n";
  }
  Supervisor supervisor(request.grace_seconds);
  std::optional<TemporaryFile> temporary;
  std::string rankfile;
  if (is_bound) {
    rankfile = request.rankfile;
    if (!rankfile.empty()) write_text(rankfile, placement);
    if (rankfile.empty() || !is_plain_path(rankfile)) {
      rankfile = temporary.emplace().path();
      write_text(rankfile, placement);
    }
  }
  const Words command = mpirun_command(hosts, request, mpi, rankfile);
  if (request.dry_run) {
    for (const std::string& line : split(placement, "\n")) std::cout << "# " << line << '\n';
    std::cout << quote_all(command) << '\n' << std::flush;
    return std::cout ? 0 : 1;
  }
  if (!request.quiet) std::cerr << "snaprun: " << quote_all(command) << '\n';
  return supervisor.run(command);
}

}  // namespace snaprun
