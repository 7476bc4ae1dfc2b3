// The steps of linear solvers whose results the host needs whole, and which therefore run there.
#pragma once

#include "snapml/backend/cuda/cuda.hpp"

namespace snapml::detail::cuda {

/// It reads rows that are on a device only once one of these is called.
class HostDesign {
 public:
  HostDesign(int threads, const AnyMatrix& matrix, std::size_t columns, const Responses& responses)
      : threads_(threads), matrix_(matrix), columns_(columns), responses_(responses) {}

  void extract(std::span<const std::uint32_t> indices, std::span<Column> columns);
  SquareMatrix triangularise(const Vector& centres, bool is_far, bool has_intercept,
                             double target_shift);

 private:
  struct Loaded;
  Loaded& loaded();

  int threads_;
  AnyMatrix matrix_;
  std::size_t columns_;
  Responses responses_;
  std::shared_ptr<Loaded> loaded_;
};

}  // namespace snapml::detail::cuda
