// The optional library of instantiations, which keeps builds with many sources short.
#include "snapml/tree/decision_tree.hpp"

namespace snapml::detail {

template CartModel train_cart(const Cpu&, const Dataset<float>&, const RandomForestParameters&,
                              const CartOptions&, bool, FitReport&);
template CartModel train_cart(const Cpu&, const Dataset<double>&, const RandomForestParameters&,
                              const CartOptions&, bool, FitReport&);

}  // namespace snapml::detail
