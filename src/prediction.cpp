// The optional library of instantiations, which keeps builds with many sources short.
#include "snapml/backend/cpu/prediction/tree_prediction.hpp"

namespace snapml::detail::cpu {

template Engine predict_trees(const PredictionRequest&, const MatrixView<float>&, LeafSink);
template Engine predict_trees(const PredictionRequest&, const MatrixView<double>&, LeafSink);

}  // namespace snapml::detail::cpu
