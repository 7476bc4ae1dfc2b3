// Checks a fit's input and puts it in the terms that the ranks and the backend share.
#pragma once

#include <optional>
#include <vector>

#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_settings.hpp"
#include "snapml/training/labelled_rows.hpp"
#include "snapml/training/together.hpp"

namespace snapml::detail {

template <class Scalar>
struct SnapBoostProblem {
  /// Everything but the base scores and the new trees.
  SnapBoostModel model;
  /// Their weights include those of the classes.
  LabelledRows<Scalar> training;
  std::optional<LabelledRows<Scalar>> validation;
  RowWeights weights;
  WeightTotals totals;

  template <class Backend>
  SnapBoostProblem(const Backend& backend, Communicator& ranks, const Dataset<Scalar>& given,
                   const SnapBoostParameters& parameters, const SnapBoostOptions<Scalar>& options,
                   bool classifier) {
    check_snapboost_parameters(parameters, classifier);
    const Dataset<Scalar> watched =
        options.validation != nullptr ? backend.admit(*options.validation) : Dataset<Scalar>();
    check_targets(watched);
    const Dataset<Scalar> data =
        checked_for_training(backend, ranks, given, options.sample_weight, options.offset);
    check_same_model(ranks, options.continue_from);
    if (options.continue_from != nullptr) {
      resume(*options.continue_from, parameters, classifier);
    } else {
      start(ranks, data, parameters, classifier);
    }
    training = {data, model};
    if (on_any_rank(ranks, options.validation != nullptr)) take_validation(watched);
    const std::vector<double> factors =
        weigh_classes(ranks, parameters.class_weight, model, training);
    if (validation) {
      validation->data.weights =
          apply_class_factors(factors, validation->classes, validation->data.weights);
    }
    weights = make_row_weights(ranks, data.rows(), training.data.weights, totals);
  }

 private:
  void start(Communicator& ranks, const Dataset<Scalar>& data,
             const SnapBoostParameters& parameters, bool classifier) {
    describe_data(ranks, data, classifier, model);
    model.loss = choose_loss(parameters, model.classes.size());
    model.forest.outputs = static_cast<std::uint32_t>(model.loss.outputs);
    model.forest.single_precision = std::is_same_v<Scalar, float>;
  }

  void resume(const SnapBoostModel& earlier, SnapBoostParameters parameters, bool classifier) {
    if (!parameters.objective) parameters.objective = earlier.loss.objective;
    if (earlier.is_classifier() != classifier ||
        choose_loss(parameters, earlier.classes.size()) != earlier.loss) {
      fail<ParameterError>("the model to continue from was trained with another loss");
    }
    if ((earlier.forest.single_precision != 0) != std::is_same_v<Scalar, float>) {
      fail<ParameterError>("the model to continue from was trained on another scalar type");
    }
    model = earlier;
    model.make_plans();
  }

  void take_validation(const Dataset<Scalar>& given) {
    try {
      validation.emplace(given, model);
    } catch (const DataError& error) {
      fail<DataError>("in the validation data, ", error.what());
    }
    validation->data = validation->data.with_whole_rows();
  }
};

}  // namespace snapml::detail
