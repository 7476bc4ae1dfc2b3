// The optional library of instantiations, which keeps builds with many sources short.
#include "snapml/unsupervised.hpp"

namespace snapml::detail {

SNAPML_UNSUPERVISED_TRAINERS(template, Cpu);

}  // namespace snapml::detail
