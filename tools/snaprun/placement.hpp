// How many ranks each host runs, and on which cores.

#pragma once

#include <algorithm>

#include "hosts.hpp"
#include "request.hpp"

namespace snaprun {

inline int ranks_for_gpus(const Host& host, const Request& request) {
  if (host.gpus == 0) {
    fail<UsageError>("the GPUs of ", host.name, " are not known; give --ranks-per-host");
  }
  const auto chosen = static_cast<int>(split(program_option(request, "--device-ids"), ",").size());
  return chosen > 0 ? std::min(chosen, host.gpus) : host.gpus;
}

/// Deals the ranks out in turn, first to the hosts that have slots left. A host that gets none is
/// dropped.
inline void spread_ranks(Hosts& hosts, int ranks) {
  for (; ranks > 0; --ranks) {
    const auto load = [](const Host& host) {
      return std::pair(host.slots > 0 && host.ranks >= host.slots, host.ranks);
    };
    ++std::min_element(hosts.begin(), hosts.end(), [&](const Host& one, const Host& other) {
        return load(one) < load(other);
      })->ranks;
  }
  std::erase_if(hosts, [](const Host& host) { return host.ranks == 0; });
}

inline void assign_ranks(Hosts& hosts, const Request& request) {
  if (request.ranks > 0) return spread_ranks(hosts, request.ranks);
  for (Host& host : hosts) {
    if (request.ranks_per_host > 0) {
      host.ranks = request.ranks_per_host;
    } else if (host.slots > 0 && !request.rank_per_gpu) {
      host.ranks = host.slots;
    } else {
      host.ranks = needs_gpus(request) ? ranks_for_gpus(host, request) : 1;
    }
  }
}

inline long total_ranks(const Hosts& hosts) {
  long ranks = 0;
  for (const Host& host : hosts) ranks += host.ranks;
  return ranks;
}

/// The most cores that any rank has to itself, or 0 if that is not known.
inline int largest_share(const Hosts& hosts) {
  int share = 0;
  for (const Host& host : hosts) {
    if (host.cores > 0) share = std::max({share, 1, host.cores / host.ranks});
  }
  return share;
}

/// Open MPI numbers cores socket by socket, so a run of them shares caches and memory. Every host
/// must have a core for each rank.
inline std::string rankfile_text(const Hosts& hosts) {
  std::string text;
  long rank = 0;
  for (const Host& host : hosts) {
    for (long local = 0; local < host.ranks; ++local) {
      const long first = local * host.cores / host.ranks;
      const long last = (local + 1) * host.cores / host.ranks - 1;
      text += concat("rank ", rank++, '=', host.name, " slot=", first,
                     last > first ? concat('-', last) : "", '\n');
    }
  }
  return text;
}

}  // namespace snaprun
