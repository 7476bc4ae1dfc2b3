// What the command line asks for.

#pragma once

#include <string>

#include "text.hpp"

namespace snaprun {

constexpr int most_ranks = 1 << 16;

struct Request {
  Words host_lists;
  std::string host_file;
  int ranks = 0;
  int ranks_per_host = 0;
  bool rank_per_gpu = false;

  std::string mpirun = "mpirun";
  Words mpi_arguments;
  std::string rankfile;

  bool dry_run = false;
  bool skip_checks = false;
  bool quiet = false;
  int check_seconds = 30;
  int grace_seconds = 120;

  /// The program and its arguments.
  Words program;
};

/// The value of one of the program's own flags, or nothing.
inline std::string program_option(const Request& request, const std::string& flag) {
  const Words& words = request.program;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at] == flag && at + 1 < words.size()) return words[at + 1];
    if (words[at].starts_with(flag + "=")) return words[at].substr(flag.size() + 1);
  }
  return {};
}

inline bool needs_gpus(const Request& request) {
  return request.rank_per_gpu || program_option(request, "--device") == "cuda";
}

/// Whether --mpiarg has one of these words. mpirun takes a flag with one dash or two.
inline bool passes_to_mpirun(const Request& request, const Words& names) {
  for (const std::string& argument : request.mpi_arguments) {
    const std::string word = argument.substr(0, argument.find('='));
    for (const std::string& name : names) {
      if (word == name || (name.starts_with('-') && word == "-" + name)) return true;
    }
  }
  return false;
}

}  // namespace snaprun
