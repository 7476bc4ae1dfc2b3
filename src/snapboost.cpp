// The optional library of instantiations, which keeps builds with many sources short.
#include "snapml/ensemble/snapboost.hpp"

namespace snapml::detail {

template SnapBoostModel train_snapboost(const Cpu&, const Dataset<float>&,
                                        const SnapBoostParameters&, const SnapBoostOptions<float>&,
                                        bool, FitReport&);
template SnapBoostModel train_snapboost(const Cpu&, const Dataset<double>&,
                                        const SnapBoostParameters&, const SnapBoostOptions<double>&,
                                        bool, FitReport&);

}  // namespace snapml::detail
