// Decides from the hosts' answers whether the job can start.

#pragma once

#include <iostream>

#include "probe.hpp"

namespace snaprun {

inline int usable_gpus(const Probe& probe) {
  if (probe.number("slurm-gpus") > 0) return probe.number("slurm-gpus");
  if (!probe.facts.contains("visible-gpus")) return probe.number("gpus");
  int visible = 0;
  int slices = 0;
  // CUDA stops at the first entry that names no device, such as -1.
  for (const std::string& entry : split(probe.text("visible-gpus"), ", ")) {
    const int index = to_integer(entry).value_or(-1);
    if (entry.starts_with("MIG-")) {
      ++slices;
    } else if (entry.starts_with("GPU-") || (index >= 0 && index < probe.number("gpus"))) {
      ++visible;
    } else {
      break;
    }
  }
  return visible + slices;
}

inline void record_hardware(Host& host, const Probe& probe) {
  host.gpus = usable_gpus(probe);
  if (in_slurm_allocation()) return;
  const int allowed = probe.number("allowed");
  host.is_whole = probe.number("cores") > 0 && allowed == probe.number("online");
  host.cores = host.is_whole ? probe.number("cores") : allowed;
}

inline std::string mpi_problem(const Probe& probe, const Mpi& mpi) {
  const std::string mpirun = probe.text("mpirun");
  // MPICH starts its helper by the path that it has here.
  if (mpirun.empty() || (mpi.version.family == MpiFamily::mpich && mpirun != mpi.mpirun)) {
    return concat(mpi.version.name(), " is not installed: there is no ", mpi.mpirun);
  }
  const MpiVersion version = parse_mpi_version(probe.text("mpi"));
  if (version == mpi.version) return {};
  if (version.family == MpiFamily::unknown) return concat(mpirun, " says: ", probe.text("mpi"));
  return concat("it has ", version.name(), ", but this machine has ", mpi.version.name());
}

/// `key` says whether the ranks are started by the program's "path" or by its "name".
inline std::string program_problem(const Probe& probe, const std::string& key,
                                   const std::string& program) {
  if (probe.text(key) == "absent") {
    return program.contains("/") ? concat("there is no ", quote(program))
                                 : concat(quote(program), " is not on the PATH");
  }
  if (probe.text(key) != "ready") return concat(quote(program), " is not an executable file");
  const Words lacking = split(probe.text(key + "-lacks"), blanks);
  if (lacking.empty()) return {};
  return concat(quote(program), " needs libraries that are missing: ", join(lacking, ", "));
}

/// Where this machine has the program, or would have it. A remote login's PATH is often shorter.
inline std::string program_path(const Request& request) {
  const std::string& name = request.program[0];
  return name.contains("/") ? absolute_path(name) : find_program(name);
}

/// Reports every problem of every host before it fails. Fills in the hosts' cores and GPUs, and
/// returns the word that starts the program on all of them.
inline std::string check_hosts(Hosts& hosts, const Request& request, const Mpi& mpi) {
  const std::string path = program_path(request);
  const std::vector<Probe> probes = probe_hosts(hosts, request, mpi, path);
  const auto is_everywhere = [&](const std::string& key) {
    return std::all_of(probes.begin(), probes.end(), [&](const Probe& probe) {
      return !probe.failure.empty() || probe.text(key) == "ready";
    });
  };
  const bool by_name = path.empty() || (!is_everywhere("path") && is_everywhere("name"));
  std::string program = by_name ? request.program[0] : path;

  Words failed;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    Host& host = hosts[index];
    const Probe& probe = probes[index];
    Words problems = {probe.failure};
    if (probe.failure.empty()) {
      record_hardware(host, probe);
      problems = {mpi_problem(probe, mpi),
                  program_problem(probe, by_name ? "name" : "path", program)};
      if (needs_gpus(request) && host.gpus == 0) {
        problems.emplace_back(
            "it has no GPU that the job may use, by nvidia-smi and CUDA_VISIBLE_DEVICES");
      }
      if (!probe.facts.contains("directory")) {
        std::cerr << "snaprun: warning: " << host.name << ": there is no directory "
                  << quote(std::filesystem::current_path().string())
                  << ", so relative paths will not work there\n";
      }
    }
    std::erase(problems, "");
    for (const std::string& problem : problems) {
      std::cerr << "snaprun: " << host.name << ": " << problem << '\n';
    }
    if (!problems.empty()) failed.push_back(host.name);
  }
  if (!failed.empty()) fail("nothing was started, as the checks failed on ", join(failed, ", "));
  return program;
}

}  // namespace snaprun
