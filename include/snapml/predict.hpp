// For programs that only predict: loads any saved decision tree, random forest or SnapBoost model.
// It holds no training code and no readers of text, so it builds quickly.
#pragma once

#include <string>
#include <variant>

#include "snapml/backend/cpu/prediction/tree_prediction.hpp"
#include "snapml/ensemble/snapboost_model.hpp"
#include "snapml/estimator/predictors.hpp"
#include "snapml/io/model_file.hpp"
#include "snapml/tree/cart_model.hpp"

namespace snapml {
namespace detail {

/// As much of the CPU backend as trees need to predict.
struct PredictingCpu {
  /// 0 takes as many as OpenMP, the affinity mask and the CPU quota allow.
  int threads = 0;

  ThreadTeam host_team() const { return ThreadTeam(threads); }

  template <class Scalar>
  static const Dataset<Scalar>& admit(const Dataset<Scalar>& data) {
    return data;
  }

  template <class Scalar>
  void add_trees(const MatrixView<Scalar>& matrix, const ForestView& forest,
                 std::span<double> scores, const PredictionPlans* plans) const {
    cpu::predict_trees({threads, best_instruction_set(), forest, plans}, matrix,
                       {.scores = scores.data()});
  }
};

struct AnyTreeModel : SupervisedModel {
  std::variant<CartModel, SnapBoostModel> own;

  explicit AnyTreeModel(const ModelFile& file) {
    const std::string& name = file.estimator();
    if (name.starts_with("snapboost-")) {
      own.emplace<SnapBoostModel>();
    } else if (!name.starts_with("decision-tree-") && !name.starts_with("random-forest-")) {
      fail<FileError>(file.name(), " holds a ", quote(name), ", which is not made of trees");
    }
    std::visit(
        [&](auto& model) {
          file.read_model(model);
          static_cast<SupervisedModel&>(*this) = model;
        },
        own);
  }

  template <class Scalar>
  void add_scores(const PredictingCpu& backend, const Dataset<Scalar>& given, Table& scores) const {
    if (const auto* cart = std::get_if<CartModel>(&own))
      return cart->add_scores(backend, given, scores);
    const auto& boosted = std::get<SnapBoostModel>(own);
    const Dataset<Scalar> rows = given.with_whole_rows();
    boosted.add_tree_scores(backend, rows, scores);
    if (boosted.ridges.coefficients.empty()) return;
    // Row by row, because the kernels for a batch would make this header heavy.
    backend.host_team().run_blocks(rows.rows(), 256, [&](Interval some, std::size_t) {
      for_each_whole_row(rows.features, some, schema.columns,
                         [&](std::size_t row, RowView<Scalar> cells) {
                           boosted.ridges.add_scores(schema, cells, 0, scores.row(row));
                         });
    });
  }

  template <class Scalar>
  void write_scores(const RowView<Scalar>& row, std::size_t first, std::span<double> scores) const {
    std::visit([&](const auto& model) { model.write_scores(row, first, scores); }, own);
  }
};

template <class Scalar, bool classifier>
class SavedTrees : public Fitted<AnyTreeModel, Scalar, PredictingCpu> {
 public:
  explicit SavedTrees(const std::string& path, PredictingCpu backend = {})
      : SavedTrees(ModelFile(FileBytes::open(path)), backend) {}

  explicit SavedTrees(const ModelFile& file, PredictingCpu backend = {})
      : SavedTrees::Fitted(backend) {
    this->set_model(std::make_shared<const AnyTreeModel>(file));
    if (this->model().is_classifier() == classifier) return;
    fail<FileError>(file.name(), " holds a ", quote(file.estimator()), "; load it as a ",
                    classifier ? "SavedRegressor" : "SavedClassifier");
  }
};

}  // namespace detail

/// Made from a path and, perhaps, `{.threads = n}`. They predict as the estimators do: to the bit,
/// or to within rounding if SnapBoost has ridge rounds.
template <class Scalar = float>
using SavedRegressor = detail::Regressor<detail::SavedTrees<Scalar, false>>;

template <class Scalar = float>
using SavedClassifier = detail::ProbabilisticClassifier<detail::SavedTrees<Scalar, true>>;

}  // namespace snapml
