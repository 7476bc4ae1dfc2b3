// The optional library of instantiations, which keeps builds with many sources short.
#include "snapml/linear/linear.hpp"

namespace snapml::detail {

template std::vector<LinearFit> train_linear(const Cpu&, const Dataset<float>&,
                                             const LinearParameters&, const LinearOptions&,
                                             LinearFamily, const RegularizationPath*);
template std::vector<LinearFit> train_linear(const Cpu&, const Dataset<double>&,
                                             const LinearParameters&, const LinearOptions&,
                                             LinearFamily, const RegularizationPath*);

}  // namespace snapml::detail
