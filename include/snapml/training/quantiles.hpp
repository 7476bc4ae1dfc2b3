#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

struct QuantileItem {
  /// The `ordered_bits` of a double.
  std::uint64_t key;
  std::uint64_t mass;
};

/// For each group, the lowest value at or below which lies `alpha` of its mass over all ranks, or 0
/// if it has none. The answer is settled a few bits at a time, so ranks exchange only small counts.
inline std::vector<double> weighted_quantiles(const ThreadTeam& team, Communicator& ranks,
                                              std::vector<std::vector<QuantileItem>> groups,
                                              double alpha) {
  constexpr int digit_bits = 4;
  constexpr int first_shift = 64 - digit_bits;
  using Counts = std::array<std::uint64_t, 1U << digit_bits>;
  std::vector<std::uint64_t> answers(groups.size());
  std::vector<std::uint64_t> wanted(groups.size());
  std::vector<Counts> counts(groups.size());

  for (int shift = first_shift; shift >= 0; shift -= digit_bits) {
    team.run_blocks(groups.size(), divide_up(groups.size(), 64), [&](Interval some, std::size_t) {
      for (std::size_t i = some.begin; i < some.end; ++i) {
        Counts masses{};
        std::size_t kept = 0;
        for (const QuantileItem item : groups[i]) {
          const std::uint64_t digit = (item.key ^ answers[i]) >> shift;
          const std::uint64_t in_the_running = digit < masses.size() ? 1 : 0;
          masses[digit % masses.size()] += item.mass * in_the_running;
          groups[i][kept] = item;
          kept += in_the_running;
        }
        groups[i].resize(kept);
        counts[i] = masses;
      }
    });
    sum_counters(ranks, counts.data(), counts.size());
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (shift == first_shift) {
        const std::uint64_t total =
            std::accumulate(counts[i].begin(), counts[i].end(), std::uint64_t{0});
        wanted[i] = std::min(
            total, static_cast<std::uint64_t>(std::ceil(alpha * static_cast<double>(total))));
      }
      std::uint64_t digit = 0;
      for (; counts[i][digit] < wanted[i]; ++digit) wanted[i] -= counts[i][digit];
      answers[i] |= digit << shift;
    }
  }
  std::vector<double> quantiles(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    quantiles[i] = wanted[i] > 0 ? from_ordered_bits(answers[i]) : 0;
  }
  return quantiles;
}

}  // namespace snapml::detail
