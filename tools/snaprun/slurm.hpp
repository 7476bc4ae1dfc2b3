// The hosts of the Slurm allocation that snaprun runs in.

#pragma once

#include "hosts.hpp"
#include "process.hpp"

namespace snaprun {

inline bool in_slurm_allocation() {
  return !environment("SLURM_JOB_ID").empty() && !environment("SLURM_JOB_NODELIST").empty();
}

/// Reads a variable with a count for each node, where 8(x2),4 stands for 8,8,4.
inline std::vector<int> slurm_counts(const char* variable, std::size_t nodes) {
  const std::string text = environment(variable);
  std::vector<int> counts;
  for (const std::string& item : split(text, ",")) {
    const Words numbers = split(item, "(x)");
    const int count = numbers.empty() ? 0 : to_integer(numbers[0]).value_or(0);
    const int repeats = numbers.size() > 1 ? to_integer(numbers[1]).value_or(0) : 1;
    if (count < 1 || repeats < 1) fail("cannot read ", variable, "=", text);
    counts.insert(counts.end(), std::min(static_cast<std::size_t>(repeats), nodes + 1), count);
  }
  if (counts.size() != nodes) fail(variable, "=", text, " does not match the job's node list");
  return counts;
}

inline Hosts allocated_hosts(int seconds) {
  const Outcome listed =
      CapturedCommand({"scontrol", "show", "hostnames", environment("SLURM_JOB_NODELIST")}, "",
                      seconds)
          .finish();
  const Words names = split(listed.output, blanks);
  if (listed.status != 0 || names.empty()) {
    fail("scontrol cannot list the job's nodes: ", failure_reason(listed));
  }
  const std::vector<int> cpus = slurm_counts("SLURM_JOB_CPUS_PER_NODE", names.size());
  // Slurm sets SLURM_TASKS_PER_NODE to the CPUs even if the job did not ask for tasks.
  const bool has_tasks =
      !environment("SLURM_NTASKS").empty() || !environment("SLURM_NTASKS_PER_NODE").empty();
  const std::vector<int> tasks = has_tasks ? slurm_counts("SLURM_TASKS_PER_NODE", names.size())
                                           : std::vector<int>(names.size());
  Hosts hosts;
  for (std::size_t node = 0; node < names.size(); ++node) {
    check_host_name(names[node], "SLURM_JOB_NODELIST");
    // The shell of salloc is outside the job even on one of its nodes, and has no such variable.
    hosts.push_back({.name = names[node],
                     .is_local = names[node] == environment("SLURMD_NODENAME"),
                     .slots = tasks[node],
                     .cores = cpus[node],
                     .gpus = to_integer(environment("SLURM_GPUS_ON_NODE")).value_or(0)});
  }
  return hosts;
}

/// The allocation, or the part of it that is `named`.
inline Hosts slurm_hosts(const Hosts& named, int seconds) {
  Hosts allocated = allocated_hosts(seconds);
  if (named.empty()) return allocated;
  Hosts chosen;
  for (const Host& host : named) {
    const auto node = std::find_if(allocated.begin(), allocated.end(), [&](const Host& each) {
      return each.name == host.name || (each.is_local && host.is_local);
    });
    if (node == allocated.end()) {
      fail<UsageError>(host.name, " is not among this Slurm job's nodes, ",
                       environment("SLURM_JOB_NODELIST"));
    }
    chosen.push_back(*node);
    if (host.slots > 0) chosen.back().slots = host.slots;
  }
  return chosen;
}

}  // namespace snaprun
