// Tells which MPI is installed.

#pragma once

#include "process.hpp"
#include "request.hpp"

namespace snaprun {

enum class MpiFamily { unknown, open_mpi, mpich };

struct MpiVersion {
  MpiFamily family = MpiFamily::unknown;
  std::string number;

  bool operator==(const MpiVersion&) const = default;
  std::string name() const {
    return concat(family == MpiFamily::mpich ? "MPICH " : "Open MPI ", number);
  }
  /// Open MPI 5 has another launcher, whose settings have other names.
  bool uses_prrte() const { return to_integer(number.substr(0, number.find('.'))) >= 5; }
};

struct Mpi {
  /// Absolute, which makes Open MPI look in the same folder on the other hosts.
  std::string mpirun;
  MpiVersion version;
};

/// Reads what `mpirun --version` prints.
inline MpiVersion parse_mpi_version(const std::string& text) {
  const Words words = split(text, blanks);
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if ((words[at] == "MPI)" && text.contains("(Open MPI)")) || words[at] == "(OpenRTE)") {
      return {MpiFamily::open_mpi, words[at + 1]};
    }
    if (words[at] == "Version:" && text.contains("HYDRA")) {
      return {MpiFamily::mpich, words[at + 1]};
    }
  }
  return {};
}

inline Mpi find_mpi(const Request& request) {
  const std::string mpirun = find_program(request.mpirun);
  if (mpirun.empty()) {
    fail("cannot find ", request.mpirun,
         ". Install Open MPI or MPICH, load its module, or give its path with --mpirun");
  }
  const Outcome answer = CapturedCommand({mpirun, "--version"}, "", request.check_seconds).finish();
  const MpiVersion version = parse_mpi_version(answer.output + answer.errors);
  if (version.family == MpiFamily::unknown) {
    fail(mpirun, " is not Open MPI's or MPICH's. Asked for its version: ", failure_reason(answer));
  }
  return {mpirun, version};
}

}  // namespace snaprun
