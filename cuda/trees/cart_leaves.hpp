#pragma once

#include "trees/cart_rows.hpp"

namespace snapml::detail::cuda {

struct LeafJob {
  RowRange rows;
  bool is_in_second_list;
  /// Where its classes go.
  std::uint32_t first_class;
};

struct LeafTotals {
  double weight;
  double mean;
  double variance;
  std::uint32_t classes;
};

struct ClassWeight {
  std::uint32_t label;
  double weight;
};

/// What the leaves of a finished decision tree hold. All are summed at once, on the device.
class CartLeaves {
 public:
  CartLeaves(const Gpu& gpu, const CartView& rows)
      : gpu_(gpu), rows_(rows), jobs_(gpu), totals_(gpu), classes_(gpu) {}

  void sum(const NodeRows<DrawnRow>& nodes);
  void read(std::size_t node, LeafContents& leaf) const;

 private:
  Gpu gpu_;
  CartView rows_;
  DeviceArray<LeafJob> jobs_;
  DeviceArray<LeafTotals> totals_;
  DeviceArray<ClassWeight> classes_;
  /// For each node that is a leaf.
  std::vector<std::uint32_t> job_of_node_;
  std::vector<LeafJob> host_jobs_;
  std::vector<LeafTotals> host_totals_;
  std::vector<ClassWeight> host_classes_;
};

}  // namespace snapml::detail::cuda
