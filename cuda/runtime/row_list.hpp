#pragma once

#include "runtime/loops.hpp"

namespace snapml::detail::cuda {

inline constexpr std::uint32_t row_left_out = UINT32_MAX;

template <class Takes>
struct MarkRow {
  Takes takes;
  std::uint32_t* marks;

  __device__ void operator()(std::size_t row) const {
    marks[row] = takes(row) ? static_cast<std::uint32_t>(row) : row_left_out;
  }
};

/// The rows that pass a test, in order.
class RowList {
 public:
  explicit RowList(const Gpu& gpu) : gpu_(gpu), rows_(gpu), count_(gpu), storage_(gpu) {}

  /// `takes(row)` runs once for each row, on the device.
  template <class Takes>
  void select(std::size_t rows, const Takes& takes) {
    for_each(gpu_, rows, MarkRow<Takes>{takes, rows_.resize(rows)});
    close_gaps();
  }

  const DeviceArray<std::uint32_t>& rows() const { return rows_; }

 private:
  void close_gaps();

  Gpu gpu_;
  DeviceArray<std::uint32_t> rows_;
  DeviceArray<std::int64_t> count_;
  DeviceArray<std::byte> storage_;
};

}  // namespace snapml::detail::cuda
