#pragma once

#include "runtime/loops.hpp"

namespace snapml::detail::cuda {

/// Partial sums in several lines, each cell of which only one thread adds to. So the totals over
/// the lines repeat from run to run.
class LineSums {
 public:
  explicit LineSums(const Gpu& gpu) : gpu_(gpu), cells_(gpu), totals_(gpu) {}

  double* start(std::size_t lines, std::size_t width) {
    width_ = width;
    return cells_.zeros(lines * width);
  }

  /// Enough lines to fill the device if a thread takes two cells of each, but few enough to be a
  /// small part of the free memory.
  std::size_t lines_for(std::size_t rows, std::size_t width) const {
    const std::size_t room = (gpu_.free_bytes() / sizeof(double) + cells_.capacity()) / 16 / width;
    return std::max<std::size_t>(
        1, std::min({divide_up(2048 * gpu_.processors(), width), rows / 8, room}));
  }

  Vector totals() {
    const std::size_t width = width_;
    const std::span<const double> cells = cells_.span();
    if (cells.size() == width) return cells_.download();
    double* sums = totals_.resize(width);
    for_each_by_warp(gpu_, width, [=] __device__(std::size_t column) {
      double sum = 0;
      for (std::size_t at = own_lane() * width + column; at < cells.size();
           at += warp_lanes * width)
        sum += cells[at];
      sum = warp_reduce(sum);
      if (own_lane() == 0) sums[column] = sum;
    });
    return totals_.download();
  }

 private:
  Gpu gpu_;
  std::size_t width_ = 0;
  DeviceArray<double> cells_;
  DeviceArray<double> totals_;
};

}  // namespace snapml::detail::cuda
