// Each cluster's weighted sum of rows. Only the rows that have changed cluster are read.
#pragma once

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"

namespace snapml::detail {

class ClusterSums {
 public:
  /// Sums are of the rows less `origin`, which is zero if any rank's are very sparse.
  ClusterSums(const Host& host, const Space& space, const Values& weights, const Vector& origin,
              std::size_t clusters)
      : host_(host),
        space_(space),
        weights_(weights),
        origin_(origin),
        is_about_zero_(dot(origin, origin) == 0),
        clusters_(clusters),
        counted_(space.rows(), Assignment::none),
        parts_(std::clamp<std::size_t>(space.entries() / (clusters * width() + 20'000), 1,
                                       host.team.size())) {
    for (Part& part : parts_) part = {Vector(clusters * width()), Vector(2 * clusters)};
  }

  /// A cluster's line has its sums, and then its weight.
  std::size_t width() const { return space_.columns() + 1; }

  /// Writes every cluster's line, and returns how many rows with weight have moved.
  std::size_t update(std::span<const std::uint32_t> labels, std::span<double> lines) {
    std::vector<std::size_t> moved(parts_.size());
    host_.team.run(parts_.size(), [&](std::size_t index, std::size_t) {
      const Interval rows = even_part(space_.rows(), parts_.size(), index);
      moved[index] = move_rows(rows, labels, parts_[index]);
      if (moved[index] > 0) redo_shrunken(rows, parts_[index]);
    });
    host_.run_by_cost(lines.size(), parts_.size(), [&](Interval some, std::size_t) {
      std::copy_n(&parts_[0].lines[some.begin], some.size(), &lines[some.begin]);
      for (std::size_t index = 1; index < parts_.size(); ++index)
        add_scaled(1, &parts_[index].lines[some.begin], some.size(), &lines[some.begin]);
    });
    return std::accumulate(moved.begin(), moved.end(), std::size_t{0});
  }

 private:
  /// A fixed share of the rows, so that sums repeat.
  struct Part {
    Vector lines;
    /// For each cluster, the most that its sums' squares and its weight have been.
    Vector peaks;
    Vector spread{};
  };

  void add_row(std::size_t row, double weight, std::size_t cluster, Part& part) const {
    double* line = &part.lines[cluster * width()];
    line[space_.columns()] += weight;
    if (!space_.is_sparse()) {
      return space_.with_cells(row, [&](auto kernels, const auto* cells) {
        kernels.add_offsets(cells, origin_.data(), weight, space_.columns(), line);
      });
    }
    if (is_about_zero_)
      return space_.for_each_entry(row,
                                   [=](std::size_t j, double value) { line[j] += weight * value; });
    part.spread.resize(space_.columns());
    space_.read_row(row, part.spread.data());
    add_scaled(-1, origin_, part.spread);
    add_scaled(weight, part.spread.data(), space_.columns(), line);
  }

  std::size_t move_rows(Interval rows, std::span<const std::uint32_t> labels, Part& part) {
    constexpr std::size_t run = 4096;
    const std::size_t ahead = divide_up(512, space_.columns() + 16);
    std::array<std::uint32_t, run> listed;
    std::size_t moved = 0;
    for (std::size_t first = rows.begin; first < rows.end; first += run) {
      std::size_t count = 0;
      const std::uint32_t* counted = counted_.data();
      for (std::size_t row = first, end = std::min(rows.end, first + run); row < end; ++row) {
        listed[count] = static_cast<std::uint32_t>(row);
        count += labels[row] != counted[row] ? 1U : 0U;
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (i + ahead < count) space_.prefetch(listed[i + ahead]);
        const std::size_t row = listed[i];
        const double weight = weights_.at_or(row, 1);
        const std::uint32_t earlier = std::exchange(counted_[row], labels[row]);
        if (weight == 0) continue;
        if (earlier != Assignment::none) add_row(row, -weight, earlier, part);
        add_row(row, weight, labels[row], part);
        ++moved;
      }
    }
    return moved;
  }

  /// A large or heavy row leaves its rounding errors behind, so a line that has shrunk much is
  /// summed afresh.
  void redo_shrunken(Interval rows, Part& part) const {
    std::vector<std::uint8_t> is_stale(clusters_);
    for (std::size_t cluster = 0; cluster < clusters_; ++cluster) {
      double* line = &part.lines[cluster * width()];
      double* peaks = &part.peaks[2 * cluster];
      const double squares = dot(line, line, space_.columns());
      const double weight = line[space_.columns()];
      is_stale[cluster] = peaks[0] > 1e8 * squares || peaks[1] > 1e4 * weight ? 1 : 0;
      peaks[0] = is_stale[cluster] != 0 ? squares : std::max(peaks[0], squares);
      peaks[1] = is_stale[cluster] != 0 ? std::max(weight, 0.0) : std::max(peaks[1], weight);
      if (is_stale[cluster] != 0) std::fill_n(line, width(), 0.0);
    }
    if (std::count(is_stale.begin(), is_stale.end(), 1) == 0) return;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (is_stale[counted_[row]] != 0) add_row(row, weights_.at_or(row, 1), counted_[row], part);
    }
  }

  const Host& host_;
  const Space& space_;
  const Values& weights_;
  const Vector& origin_;
  bool is_about_zero_;
  std::size_t clusters_;
  /// The cluster whose line has each row.
  std::vector<std::uint32_t> counted_;
  std::vector<Part> parts_;
};

}  // namespace snapml::detail
