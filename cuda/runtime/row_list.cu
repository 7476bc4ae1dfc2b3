#include <cub/device/device_select.cuh>

#include "runtime/row_list.hpp"

namespace snapml::detail::cuda {
namespace {

struct IsListed {
  __host__ __device__ bool operator()(std::uint32_t row) const { return row != row_left_out; }
};

}  // namespace

void RowList::close_gaps() {
  if (rows_.size() == 0) return;
  const DeviceScope scope(gpu_.id());
  std::int64_t* count = count_.resize(1);
  std::size_t bytes = 0;
  const auto select = [&](void* storage) {
    check(cub::DeviceSelect::If(storage, bytes, rows_.data(), count,
                                static_cast<std::int64_t>(rows_.size()), IsListed(),
                                cudaStreamPerThread),
          "selecting rows");
  };
  select(nullptr);
  select(storage_.resize(bytes));
  rows_.resize(static_cast<std::size_t>(count_.download()[0]));
}

}  // namespace snapml::detail::cuda
