// Checks the rows that a classifier or regressor is given, and puts them in a model's terms.
#pragma once

#include <vector>

#include "snapml/backend/gradients.hpp"
#include "snapml/comm/shared_schema.hpp"
#include "snapml/core/conform.hpp"
#include "snapml/training/class_labels.hpp"
#include "snapml/training/supervised_model.hpp"

namespace snapml::detail {

/// Refuses targets that the loss is not defined for.
inline void check_domain(const Loss& loss, const Values& targets, const Values& weights,
                         const Schema& schema) {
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

  LabelledRows(const Dataset<Scalar>& given, const SupervisedModel& model)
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

inline std::vector<double> as_numbers(Targets targets, std::size_t rows) {
  std::vector<double> numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) numbers[row] = targets[row];
  return numbers;
}

/// The data with a fit's own weights and offsets.
template <class Backend, class Scalar>
Dataset<Scalar> checked_for_training(const Backend& backend, Communicator& ranks,
                                     Dataset<Scalar> data, const Values& weights,
                                     const Values& offsets) {
  if (!weights.empty()) data.weights = weights;
  if (!offsets.empty()) data.offsets = offsets;
  data.schema.columns = data.columns();
  data = backend.admit(data);
  check_targets(data);
  if (!data.schema.is_consistent()) fail<DataError>("the schema does not describe the features");
  if (sum_count(ranks, data.rows()) == 0) fail<DataError>("there are no rows to train on");
  return data;
}

/// Gives a new model the schema and the classes that all ranks' data has.
template <class Scalar>
void describe_data(Communicator& ranks, const Dataset<Scalar>& data, bool classifier,
                   SupervisedModel& model) {
  model.schema = agree_on_schema(ranks, data.schema, data.rows());
  if (model.schema.columns == 0) fail<DataError>("there are no feature columns to train on");
  if (classifier) {
    model.classes = find_classes(ranks, data.targets, data.schema.class_names, data.weights,
                                 model.schema.class_names);
  }
}

/// Multiplies the weights as a `class_weight` parameter asks, and returns the classes' factors.
template <class Scalar>
std::vector<double> weigh_classes(Communicator& ranks, std::string_view request,
                                  const SupervisedModel& model, LabelledRows<Scalar>& rows) {
  if (request.empty()) return {};
  const Values& own = rows.data.weights;
  std::vector<double> factors =
      class_factors(request, model.class_list(),
                    class_totals(ranks, rows.classes.size(), rows.classes, model.classes.size(),
                                 [&](std::size_t row) { return own.at_or(row, 1); }));
  rows.data.weights = apply_class_factors(factors, rows.classes, own);
  return factors;
}

}  // namespace snapml::detail
