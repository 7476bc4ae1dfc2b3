// One read of the features gives a single output's scores, loss and gradient.
#pragma once

#include "linear/line_sums.hpp"
#include "linear/row_terms.hpp"
#include "runtime/row_source.hpp"

namespace snapml::detail::cuda {

class FusedPass {
 public:
  explicit FusedPass(const Gpu& gpu) : gpu_(gpu), sums_(gpu), columns_(gpu) {}

  struct Model {
    /// Without the intercept.
    std::span<const double> coefficients;
    double intercept;
    /// Taken from the stored cells. Sparse rows may have none.
    const Vector& shifts;
    const double* device_shifts;
    /// Otherwise the products of dense floats are taken in floats.
    bool precise;
  };

  /// Overwrites the gradient, whose last entry is the intercept's.
  PassTotals run(RowSource& source, const Model& model, const RowTerms& terms,
                 std::span<double> gradient);

 private:
  template <class Scalar, class Real>
  void run_dense(RowSource& source, const Model& model, const RowTerms& terms);
  void run_sparse(RowSource& source, const Model& model, const RowTerms& terms);

  Gpu gpu_;
  /// A line has a gradient's columns, and then the totals.
  LineSums sums_;
  DeviceArray<std::byte> columns_;
  /// For a dense source. It is fixed at the first pass, so that sums repeat.
  std::size_t most_lines_ = 0;
};

}  // namespace snapml::detail::cuda
