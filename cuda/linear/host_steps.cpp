#include "linear/host_steps.hpp"

#include "snapml/backend/cpu/cpu.hpp"

namespace snapml {
namespace detail::cuda {

struct HostDesign::Loaded {
  std::shared_ptr<const void> storage;
  cpu::Design design;
};

HostDesign::Loaded& HostDesign::loaded() {
  const auto load = [&]<class Scalar>(const MatrixView<Scalar>& matrix) {
    const Dataset<Scalar> data = Dataset<Scalar>(matrix).on_host();
    return Loaded{data.storage, Cpu{threads_}.make_design(data.features, columns_, responses_)};
  };
  if (!loaded_) loaded_ = std::make_shared<Loaded>(std::visit(load, matrix_));
  return *loaded_;
}

void HostDesign::extract(std::span<const std::uint32_t> indices, std::span<Column> columns) {
  loaded().design.extract(indices, columns);
}

SquareMatrix HostDesign::triangularise(const Vector& centres, bool is_far, bool has_intercept,
                                       double target_shift) {
  cpu::Design& design = loaded().design;
  design.features()->choose_shifts(responses_.weights);
  design.centre(centres, is_far);
  return design.triangularise(has_intercept, target_shift);
}

}  // namespace detail::cuda

double Cuda::factorise(detail::SquareMatrix& matrix) const {
  return Cpu{threads}.factorise(matrix);
}

}  // namespace snapml
