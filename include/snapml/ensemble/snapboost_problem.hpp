// Checks a fit's input and puts it in the terms that the ranks and the backend share.
#pragma once

#include <optional>
#include <vector>

#include "snapml/backend/gradients.hpp"
#include "snapml/core/conform.hpp"
#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_settings.hpp"
#include "snapml/training/class_labels.hpp"
#include "snapml/training/shared_schema.hpp"

namespace snapml::detail {

/// Refuses targets that the loss is not defined for.
[[gnu::cold]] inline void check_domain(const Loss& loss, const Values& targets,
                                       const Values& weights, const Schema& schema) {
  if (!schema.class_names.empty()) {
    fail<DataError>("the target holds text, such as ", quote(schema.class_names[0]),
                    "; a regressor needs numbers");
  }
  // Squares must not overflow.
  constexpr double largest = 1e100;
  Range allowed = Range::from_to(-largest, largest);
  if (loss.link() == Link::logit) allowed = Range::from_to(0, 1);
  if (loss.link() == Link::log) allowed = {0, largest, loss.constant < 2, true};
  for (std::size_t row = 0; row < targets.size(); ++row) {
    if (allowed.contains(targets[row]) || weights.at_or(row, 1) == 0) continue;
    fail<DataError>("the target of row ", row, " is ", targets[row], "; for the ",
                    Codec<Objective>::write(loss.objective), " objective it must be ",
                    allowed.text());
  }
}

/// Rows in a model's terms: its columns, its category codes and its class numbers.
template <class Scalar>
struct LabelledRows {
  Dataset<Scalar> data;
  std::vector<std::uint16_t> classes;

  LabelledRows() = default;

  LabelledRows(const Dataset<Scalar>& given, const SnapBoostModel& model)
      : data(given.rows() > 0 ? conform(given, model.schema)
                              : Dataset<Scalar>({nullptr, 0, model.schema.columns})) {
    check_offsets(data.rows(), model.loss.outputs, data.offsets);
    if (model.is_classifier()) {
      classes = model.class_list().number(data.targets, data.schema, data.weights);
    } else {
      check_domain(model.loss, data.targets, data.weights, data.schema);
    }
  }

  Targets targets() const {
    if (!classes.empty()) return {{}, classes};
    return {{data.targets.data(), data.targets.size()}, {}};
  }
};

template <class Scalar>
void check_targets(const Dataset<Scalar>& data) {
  check_targets(data.rows(), data.targets, data.weights, data.schema.class_names);
}

/// For each column, whether it is categorical.
[[gnu::cold]] inline std::vector<std::uint8_t> categorical_columns(const SnapBoostParameters& given,
                                                                   const Schema& schema) {
  std::vector<std::uint8_t> categorical(schema.columns);
  for (std::size_t column = 0; column < schema.categories.size(); ++column) {
    categorical[column] = schema.is_categorical(column) ? 1 : 0;
  }
  for (const int column : given.categorical_features) {
    if (static_cast<std::size_t>(column) >= schema.columns) {
      fail<ParameterError>("categorical_features has ", column, "; it must be below ",
                           schema.columns);
    }
    categorical[static_cast<std::size_t>(column)] = 1;
  }
  return categorical;
}

template <class Scalar>
struct SnapBoostProblem {
  /// Everything but the base scores and the new trees.
  SnapBoostModel model;
  /// Their weights include those of the classes.
  LabelledRows<Scalar> training;
  std::optional<LabelledRows<Scalar>> validation;
  RowWeights weights;
  WeightTotals totals;

  SnapBoostProblem(Communicator& ranks, Dataset<Scalar> data, const SnapBoostParameters& parameters,
                   const SnapBoostOptions<Scalar>& options, bool classifier) {
    if (!options.sample_weight.empty()) data.weights = options.sample_weight;
    if (!options.offset.empty()) data.offsets = options.offset;
    data.schema.columns = data.columns();
    fail_together(ranks, [&] {
      check_snapboost_parameters(parameters, classifier);
      check_targets(data);
      if (options.validation != nullptr) check_targets(*options.validation);
      if (!data.schema.is_consistent())
        fail<DataError>("the schema does not describe the features");
    });
    if (sum_count(ranks, data.rows()) == 0) fail<DataError>("there are no rows to train on");

    if (options.continue_from != nullptr) {
      resume(*options.continue_from, parameters, classifier);
    } else {
      start(ranks, data, parameters, classifier);
    }
    fail_together(ranks, [&] { training = {data, model}; });
    if (sum_count(ranks, options.validation != nullptr ? 1 : 0) > 0) {
      fail_together(ranks, [&] {
        take_validation(options.validation != nullptr ? *options.validation : Dataset<Scalar>());
      });
    }
    if (!parameters.class_weight.empty()) weigh_classes(ranks, parameters.class_weight);
    weights = make_row_weights(ranks, data.rows(), training.data.weights, totals);
  }

 private:
  void start(Communicator& ranks, const Dataset<Scalar>& data,
             const SnapBoostParameters& parameters, bool classifier) {
    model.schema = agree_on_schema(ranks, data.schema, data.rows());
    if (model.schema.columns == 0) fail<DataError>("there are no feature columns to train on");
    if (classifier) {
      model.classes = find_classes(ranks, data.targets, data.schema.class_names, data.weights,
                                   model.schema.class_names);
    }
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
  }

  void take_validation(const Dataset<Scalar>& given) {
    try {
      validation.emplace(given, model);
    } catch (const DataError& error) {
      fail<DataError>("in the validation data, ", error.what());
    }
    validation->data = validation->data.with_whole_rows();
  }

  void weigh_classes(Communicator& ranks, std::string_view request) {
    const Values& own = training.data.weights;
    const std::vector<double> factors = class_factors(
        request, model.class_list(),
        class_totals(ranks, training.classes.size(), training.classes, model.classes.size(),
                     [&](std::size_t row) { return own.at_or(row, 1); }));
    training.data.weights = apply_class_factors(factors, training.classes, own);
    if (!validation) return;
    validation->data.weights =
        apply_class_factors(factors, validation->classes, validation->data.weights);
  }
};

}  // namespace snapml::detail
