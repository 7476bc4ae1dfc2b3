// Asks hosts what they have.

#pragma once

#include <deque>
#include <map>

#include "hosts.hpp"
#include "mpi.hpp"
#include "process.hpp"
#include "slurm.hpp"

namespace snaprun {

/// One function, so that the shell has read all of it before anything in it can read its input.
constexpr std::string_view probe_script = R"sh(
say() { printf '\nsnaprun-%s=%s\n' "$1" "$(printf %s "$2" | tr '\n' ' ')"; }
describe() {
  if [ ! -e "$2" ]; then say "$1" absent
  elif [ -f "$2" ] && [ -x "$2" ]; then
    say "$1" ready
    say "$1-lacks" "$(ldd "$2" 2>/dev/null | awk '/=> not found/ { print $1 }' | sort -u)"
  else say "$1" not-executable
  fi
}
probe() {
  export LC_ALL=C
  [ -z "$libraries" ] || export LD_LIBRARY_PATH="$libraries"
  PATH=${mpirun%/*}:$PATH
  [ ! -d "$directory" ] || say directory yes
  describe path "$path"
  describe name "$(command -v -- "$name")"
  [ -x "$mpirun" ] || mpirun=$(command -v "${mpirun##*/}")
  say mpirun "$mpirun"
  [ -z "$mpirun" ] || say mpi "$("$mpirun" --version 2>&1 | head -n 2)"
  say online "$(getconf _NPROCESSORS_ONLN)"
  say allowed "$(unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc)"
  say cores "$(cat /sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list |
    sort -u | grep -c .)"
  say gpus "$(nvidia-smi -L | grep -c '^GPU ')"
  [ -z "${CUDA_VISIBLE_DEVICES+set}" ] || say visible-gpus "$CUDA_VISIBLE_DEVICES"
  say slurm-gpus "${SLURM_GPUS_ON_NODE-}"
  say finished yes
}
probe </dev/null 2>/dev/null
)sh";

struct Probe {
  /// Why the host did not answer; empty if it did.
  std::string failure;
  std::map<std::string, std::string> facts;

  std::string text(const std::string& key) const {
    return facts.contains(key) ? facts.at(key) : "";
  }
  int number(const std::string& key) const { return to_integer(text(key)).value_or(0); }
};

/// ssh joins its command into text for a shell of any kind, so the command is fixed and the script
/// goes to its standard input.
inline Words shell_on(const Host& host) {
  if (host.is_local) return {"sh", "-s"};
  if (!in_slurm_allocation()) {
    return {"ssh", "-x", "-T", "-o", "BatchMode=yes", host.name, "sh", "-s"};
  }
  return {"srun",       "--nodes=1",
          "--ntasks=1", "--ntasks-per-node=1",
          "--overlap",  "--cpu-bind=none",
          "--mpi=none", "--nodelist=" + host.name,
          "sh",         "-s"};
}

inline std::string connection_advice(const Host& host, const std::string& errors) {
  if (errors.contains("Host key verification failed")) {
    return concat(" Run 'ssh ", host.name, "' to check its key.");
  }
  if (errors.contains("Permission denied (")) {
    return concat(" MPI needs a login with no password: try 'ssh-copy-id ", host.name, "'.");
  }
  return {};
}

inline Probe read_probe(const Host& host, const Outcome& outcome) {
  constexpr std::string_view mark = "snaprun-";
  Probe probe;
  // Login scripts print lines of their own.
  for (const std::string& line : split(outcome.output, "\r\n")) {
    const std::size_t equals = line.find('=');
    if (!line.starts_with(mark) || equals == line.npos) continue;
    probe.facts[line.substr(mark.size(), equals - mark.size())] = line.substr(equals + 1);
  }
  if (probe.facts.contains("finished")) return probe;
  probe.failure = probe.facts.empty() ? concat(shell_on(host)[0], " failed: ")
                                      : "it was reached, but the checks did not finish: ";
  probe.failure += failure_reason(outcome) + connection_advice(host, outcome.errors);
  return probe;
}

/// Looks for the program both at `path` and by its name.
inline std::vector<Probe> probe_hosts(const Hosts& hosts, const Request& request, const Mpi& mpi,
                                      const std::string& path) {
  const std::string& name = request.program[0];
  const std::string script = concat(
      "path=", quote(path), " name=", quote(name.contains("/") ? path : name),
      " mpirun=", quote(mpi.mpirun), " directory=", quote(std::filesystem::current_path().string()),
      " libraries=", quote(environment("LD_LIBRARY_PATH")), probe_script);
  constexpr std::size_t most_at_once = 32;
  std::deque<CapturedCommand> running;
  std::vector<Probe> probes;
  for (std::size_t started = 0; probes.size() < hosts.size(); running.pop_front()) {
    while (started < hosts.size() && running.size() < most_at_once) {
      running.emplace_back(shell_on(hosts[started++]), script, request.check_seconds);
    }
    probes.push_back(read_probe(hosts[probes.size()], running.front().finish()));
  }
  return probes;
}

}  // namespace snaprun
