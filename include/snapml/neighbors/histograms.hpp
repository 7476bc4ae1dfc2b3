#pragma once

#include "snapml/backend/host/host.hpp"
#include "snapml/backend/transport.hpp"

namespace snapml::detail {

/// Each row's masses over their sum. `what` names the rows in errors, which count from `first_row`.
inline Histograms make_histograms(const Host& host, const Points& points, const char* what,
                                  std::size_t first_row = 0) {
  Histograms made;
  made.starts.resize(points.rows() + 1);
  const std::size_t cost = 2 * points.entries() / (points.rows() + 1);
  std::vector<std::vector<std::uint8_t>> is_used(host.team.size());
  host.run_by_cost(points.rows(), cost, [&](Interval some, std::size_t thread) {
    is_used[thread].resize(points.columns());
    for (std::size_t row = some.begin; row < some.end; ++row) {
      std::size_t count = 0;
      points.for_each_entry(row, [&, used = is_used[thread].data()](std::size_t bin, double mass) {
        if (!(mass >= 0 && mass <= limits::cell_size))
          fail<DataError>("row ", first_row + row, " of the ", what, " has ", mass, " in column ",
                          bin, "; a mass must be from 0 to ", limits::cell_size);
        used[bin] |= static_cast<std::uint8_t>(mass > 0);
        count += mass > 0 ? 1 : 0;
      });
      made.starts[row + 1] = count;
    }
  });
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());

  std::vector<std::uint32_t> place_of(points.columns());
  for (std::uint32_t bin = 0; bin < place_of.size(); ++bin) {
    place_of[bin] = static_cast<std::uint32_t>(made.bins.size());
    if (std::any_of(is_used.begin(), is_used.end(),
                    [&](const auto& used) { return !used.empty() && used[bin] != 0; }))
      made.bins.push_back(bin);
  }
  made.places = Buffer<std::uint32_t>(made.starts.back());
  made.masses = Buffer<double>(made.starts.back());
  host.run_by_cost(points.rows(), cost, [&](Interval some, std::size_t) {
    std::vector<std::pair<std::uint32_t, double>> entries;
    for (std::size_t row = some.begin; row < some.end; ++row) {
      entries.resize(made.entries(row).size() + 1);
      auto next = entries.begin();
      double total = 0;
      points.for_each_entry(row, [&](std::size_t bin, double mass) {
        *next = {place_of[bin], mass};
        next += mass > 0 ? 1 : 0;
        total += mass;
      });
      entries.pop_back();
      if (!std::is_sorted(entries.begin(), entries.end()))
        std::sort(entries.begin(), entries.end());
      for (std::size_t at = made.starts[row]; const auto& [place, mass] : entries) {
        made.places[at] = place;
        made.masses[at++] = mass / total;
      }
    }
  });
  return made;
}

}  // namespace snapml::detail
