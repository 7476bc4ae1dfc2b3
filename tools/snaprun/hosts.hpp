// The hosts of a job, as -H and host files name them.

#pragma once

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "request.hpp"
#include "text.hpp"

namespace snaprun {

struct Host {
  std::string name;
  bool is_local = false;
  /// The ranks that the host list or Slurm asks for; 0 if it does not say.
  int slots = 0;
  /// In a Slurm allocation, the job's CPUs. It is 0 where the checks are skipped.
  int cores = 0;
  int gpus = 0;
  /// Whether the job may use every core, so that a rankfile's core numbers are safe.
  bool is_whole = false;
  int ranks = 0;
};

using Hosts = std::vector<Host>;

inline std::string own_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

inline bool is_own_address(const std::string& text) {
  ifaddrs* interfaces = nullptr;
  if (::getifaddrs(&interfaces) != 0) return false;
  bool found = false;
  for (const ifaddrs* each = interfaces; each != nullptr && !found; each = each->ifa_next) {
    std::array<char, NI_MAXHOST> address{};
    found = each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
            ::getnameinfo(each->ifa_addr, sizeof(sockaddr_in), address.data(), address.size(),
                          nullptr, 0, NI_NUMERICHOST) == 0 &&
            text == address.data();
  }
  ::freeifaddrs(interfaces);
  return found;
}

inline bool is_this_machine(const std::string& name) {
  const std::string own = own_host_name();
  return name == "localhost" || name == own || name.starts_with(own + ".") ||
         own.starts_with(name + ".") || is_own_address(name);
}

/// ssh would take a leading dash for an option, and mpirun hands names to remote shells.
inline void check_host_name(const std::string& name, const std::string& source) {
  if (!name.empty() && name[0] != '-' && name[0] != '.' && is_alphanumeric_or("-._", name)) return;
  fail<UsageError>(source, ": ", quote(name), " is not a host name. ",
                   name.contains("@")
                       ? "Set the user in ~/.ssh/config"
                       : "A name has letters, digits, '_' and, after the first, '-' and '.'");
}

inline int parse_slots(const std::string& text, const std::string& source) {
  const int slots = to_integer(text).value_or(0);
  if (slots < 1 || slots > most_ranks) {
    fail<UsageError>(source, ": ", quote(text), " is not a number of ranks from 1 to ", most_ranks);
  }
  return slots;
}

/// Reads HOST or HOST:N.
inline Host parse_host(const std::string& entry, const std::string& source) {
  const std::size_t colon = entry.rfind(':');
  Host host{.name = entry.substr(0, colon)};
  check_host_name(host.name, source);
  host.is_local = is_this_machine(host.name);
  if (colon != entry.npos) host.slots = parse_slots(entry.substr(colon + 1), source);
  return host;
}

/// A host that is named again gets more ranks, as with mpirun.
inline void add_host(Hosts& hosts, const Host& host) {
  for (Host& known : hosts) {
    if (known.name != host.name && !(known.is_local && host.is_local)) continue;
    known.slots = std::max(known.slots, 1) + std::max(host.slots, 1);
    if (known.slots > most_ranks) fail<UsageError>(host.name, " is given too many ranks");
    return;
  }
  hosts.push_back(host);
}

/// Without a byte-order mark. Windows tools write UTF-16, whose ASCII is every other byte.
inline std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char byte = 0; file.get(byte);) text += byte;
  if (!file.eof()) fail("cannot read ", path, ": ", std::strerror(errno));
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    std::erase(text.erase(0, 2), '\0');
  }
  return text;
}

inline void add_host_line(Hosts& hosts, std::string line, const std::string& source) {
  line = join(split(line.substr(0, line.find('#')), blanks), " ");
  for (const std::string_view spaced : {" =", "= "}) {
    for (std::size_t at = 0; (at = line.find(spaced)) != line.npos;) line.replace(at, 2, "=");
  }
  Hosts named;
  for (const std::string& word : split(line, " ,")) {
    const std::size_t equals = word.find('=');
    const std::string key = word.substr(0, equals);
    // Grid Engine and others write the count alone, which is no host's name.
    const bool is_count = to_integer(word).has_value();
    if (named.empty() || (equals == word.npos && !is_count)) {
      named.push_back(parse_host(word, source));
    } else if (is_count || key == "slots" || key == "cpu") {
      named.back().slots = parse_slots(is_count ? word : word.substr(equals + 1), source);
    } else if (key != "max_slots" && key != "max-slots") {
      fail<UsageError>(source, ": ", quote(word), " is not understood; write HOST slots=N");
    }
  }
  for (const Host& host : named) add_host(hosts, host);
}

/// The hosts that the command line names, if any.
inline Hosts named_hosts(const Request& request) {
  Hosts hosts;
  for (const std::string& list : request.host_lists) {
    const Words entries = split(list, ",");
    if (entries.empty()) fail<UsageError>("-H names no host");
    for (const std::string& entry : entries) {
      add_host(hosts, parse_host(join(split(entry, blanks), " "), "-H"));
    }
  }
  if (request.host_file.empty()) return hosts;
  std::istringstream lines(read_text(request.host_file));
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    add_host_line(hosts, line, concat(request.host_file, ", line ", ++number));
  }
  if (hosts.empty()) fail<UsageError>(request.host_file, " names no host");
  return hosts;
}

}  // namespace snaprun
