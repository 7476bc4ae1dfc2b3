// Works out mpirun's arguments.

#pragma once

#include <algorithm>

#include "mpi.hpp"
#include "placement.hpp"
#include "slurm.hpp"

namespace snaprun {

inline bool user_binds_ranks(const Request& request) {
  const std::string text = join(request.mpi_arguments, " ");
  return passes_to_mpirun(request, {"-bind-to", "-rankfile", "-rf", "-cpu-set", "-cpu-list"}) ||
         text.contains(":PE=") || text.contains(":pe=") || text.contains("rankfile:");
}

inline bool user_places_ranks(const Request& request) {
  return user_binds_ranks(request) || passes_to_mpirun(request, {"-map-by", "-rank-by"});
}

inline bool is_crowded(const Host& host) { return host.cores > 0 && host.ranks > host.cores; }

/// A rankfile would take ranks outside an affinity mask or a Slurm job's CPUs.
inline bool uses_rankfile(const Hosts& hosts, const Request& request, const Mpi& mpi) {
  return mpi.version.family == MpiFamily::open_mpi && !user_places_ranks(request) &&
         std::all_of(hosts.begin(), hosts.end(),
                     [](const Host& host) { return host.is_whole && !is_crowded(host); });
}

inline std::string host_list(const Hosts& hosts) {
  Words entries;
  for (const Host& host : hosts) entries.push_back(concat(host.name, ':', host.ranks));
  return join(entries, ",");
}

/// The value for OMP_NUM_THREADS, or nothing if the user has chosen or the binding says it already.
inline std::string thread_setting(const Hosts& hosts, const Request& request, bool is_bound) {
  if (is_bound || !environment("OMP_NUM_THREADS").empty() ||
      passes_to_mpirun(request, {"OMP_NUM_THREADS"}) || largest_share(hosts) == 0) {
    return {};
  }
  return std::to_string(largest_share(hosts));
}

inline Words open_mpi_arguments(const Hosts& hosts, const Request& request, const Mpi& mpi,
                                const std::string& rankfile) {
  Words words = {"--host", host_list(hosts)};
  const bool prrte = mpi.version.uses_prrte();
  // Left alone, Open MPI binds a rank to one core or one socket, with all its threads.
  if (!rankfile.empty()) {
    append(words,
           prrte ? Words{"--map-by", "rankfile:file=" + rankfile} : Words{"--rankfile", rankfile});
  } else if (!user_binds_ranks(request)) {
    append(words, {"--bind-to", "none"});
  }
  // A rank that waits would spin on a core that another needs.
  if (std::any_of(hosts.begin(), hosts.end(), is_crowded) &&
      !passes_to_mpirun(request, {"mpi_yield_when_idle"})) {
    append(words, {"--mca", "mpi_yield_when_idle", "1"});
  }
  // It counts a job's tasks as its slots, however many CPUs each has.
  if (in_slurm_allocation() && !user_places_ranks(request)) words.emplace_back("--oversubscribe");

  const auto turn_on = [&](const std::string& setting) {
    if (passes_to_mpirun(request, {setting})) return;
    append(words, {prrte ? "--prtemca" : "--mca", setting, "1"});
  };
  const auto count_remote = [&](auto condition) {
    return std::count_if(hosts.begin(), hosts.end(),
                         [&](const Host& host) { return !host.is_local && condition(host.name); });
  };
  if (!in_slurm_allocation()) {
    // Hosts would otherwise log in to each other, or under shortened names, which is not checked.
    if (count_remote([](const std::string&) { return true; }) > 1) {
      turn_on(prrte ? "plm_ssh_no_tree_spawn" : "plm_rsh_no_tree_spawn");
    }
    if (count_remote([](const std::string& name) { return name.contains("."); }) > 0) {
      turn_on(prrte ? "prte_keep_fqdn_hostnames" : "orte_keep_fqdn_hostnames");
    }
  }

  for (const char* variable : {"LD_LIBRARY_PATH", "OMP_NUM_THREADS", "OMP_WAIT_POLICY"}) {
    if (environment(variable).empty() || passes_to_mpirun(request, {variable})) continue;
    append(words, {"-x", variable});
  }
  const std::string threads = thread_setting(hosts, request, !rankfile.empty());
  if (!threads.empty()) append(words, {"-x", "OMP_NUM_THREADS=" + threads});
  return words;
}

/// MPICH binds nothing and passes the whole environment on.
inline Words mpich_arguments(const Hosts& hosts, const Request& request) {
  Words words = {"-hosts", host_list(hosts)};
  const std::string threads = thread_setting(hosts, request, false);
  if (!threads.empty()) append(words, {"-genv", "OMP_NUM_THREADS", threads});
  return words;
}

/// mpirun reads some words even after the program's name: a lone colon starts a second program.
/// Then every word gets a prefix, which a fixed script removes before it becomes the program.
inline Words hide_from_mpirun(const Words& program) {
  const auto is_read = [](const std::string& word) {
    if (!word.starts_with('-')) return word == ":";
    return word.ends_with("mca") || word.ends_with("-tune") || word.ends_with("-map-by") ||
           word.ends_with("-bind-to") || word.ends_with("-rank-by");
  };
  if (std::none_of(program.begin(), program.end(), is_read)) return program;
  Words words = {"/bin/sh", "-c", R"(for word do shift; set -- "$@" "${word#+}"; done; exec "$@")",
                 "snaprun"};
  for (const std::string& word : program) words.push_back("+" + word);
  return words;
}

/// `rankfile` is empty if the ranks are not to be bound.
inline Words mpirun_command(const Hosts& hosts, const Request& request, const Mpi& mpi,
                            const std::string& rankfile) {
  Words command = {mpi.mpirun, "-n", std::to_string(total_ranks(hosts))};
  append(command, mpi.version.family == MpiFamily::open_mpi
                      ? open_mpi_arguments(hosts, request, mpi, rankfile)
                      : mpich_arguments(hosts, request));
  append(command, request.mpi_arguments);
  append(command, hide_from_mpirun(request.program));
  return command;
}

}  // namespace snaprun
