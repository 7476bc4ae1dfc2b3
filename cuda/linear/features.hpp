// The centred features of a linear model, and the passes over them.
#pragma once

#include "linear/blas.hpp"
#include "linear/fused_pass.hpp"

namespace snapml::detail::cuda {

class Features {
 public:
  Features(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix, std::size_t columns,
           Residence residence);

  RowSource& source() { return source_; }
  std::size_t rows() const { return source_.rows(); }
  std::size_t columns() const { return source_.columns(); }
  const Vector& centres() const { return centres_; }
  /// The centres less the shifts. It is empty if there is nothing left of them.
  const Vector& unshifted() const { return unshifted_; }
  /// What is taken from the stored cells: the centres of dense rows, and those of a sparse matrix's
  /// full columns if they are far from zero. It is null if there are none.
  const double* shifts() const { return device_shifts_.data(); }

  /// `shifts` is as `column_shifts` gives it. `weights` is null if all rows weigh 1.
  ColumnMoments moments(const Vector& shifts, const double* weights);
  /// The shifts that a sparse matrix may have are those in `full_columns` that are not 0.
  void centre(const Vector& centres, const Vector& full_columns);

  /// A pass for a single output.
  PassTotals sweep(std::span<const double> coefficients, bool precise, const RowTerms& terms,
                   std::span<double> gradient);

  /// A pass for any number of outputs, in doubles. `on_products` gets some rows' products on the
  /// device, row by row. If there is a gradient, it leaves their factors in that place.
  void sweep_outputs(std::span<const double> coefficients, std::size_t outputs,
                     FunctionRef<void(Interval, double*)> on_products,
                     std::span<double> gradient = {});

  /// Sums each row's shifted squares times `ruler`, or times 1 if that is empty.
  void weigh_squares(std::span<const double> ruler, double* sums);

  /// The sum of the listed rows' outer products, each with a 1 after it and times its factor. The
  /// list is in order, and the factors are by row.
  SquareMatrix gram(const DeviceArray<std::uint32_t>& listed, const double* factors);

 private:
  Gpu gpu_;
  RowSource source_;
  Vector centres_;
  Vector shifts_;
  Vector unshifted_;
  DeviceArray<double> device_centres_{gpu_};
  DeviceArray<double> device_shifts_{gpu_};
  FusedPass fused_{gpu_};
  LineSums sums_{gpu_};
  Blas blas_{gpu_};
  DeviceArray<double> coefficients_{gpu_};
  DeviceArray<double> packed_{gpu_};
  DeviceArray<double> products_{gpu_};
};

}  // namespace snapml::detail::cuda
