#include "memory_estimate.hpp"
namespace snapml::tool {
void add_memory(Report&, const JobShape&) {}
template <class Scalar>
JobShape measure_shape(const Request&, const FileBytes&, const Dataset<Scalar>&, std::size_t) {
  return {};
}
template JobShape measure_shape(const Request&, const FileBytes&, const Dataset<float>&,
                                std::size_t);
template JobShape measure_shape(const Request&, const FileBytes&, const Dataset<double>&,
                                std::size_t);
}  // namespace snapml::tool
