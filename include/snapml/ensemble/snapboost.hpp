// SnapBoost: Newton boosting in which every round draws the depth of its trees.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/ensemble/snapboost_trainer.hpp"
#include "snapml/io/model_file.hpp"

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
extern template SnapBoostModel train_snapboost(const Cpu&, const Dataset<float>&,
                                               const SnapBoostParameters&,
                                               const SnapBoostOptions<float>&, bool, FitReport&);
extern template SnapBoostModel train_snapboost(const Cpu&, const Dataset<double>&,
                                               const SnapBoostParameters&,
                                               const SnapBoostOptions<double>&, bool, FitReport&);
#endif

/// Rows to predict for: a dataset, a view or an Eigen matrix.
template <class Scalar>
struct Rows : Dataset<Scalar> {
  Rows(const Dataset<Scalar>& data) : Dataset<Scalar>(data) {}

  template <std::convertible_to<MatrixView<Scalar>> Matrix>
  Rows(const Matrix& matrix) : Dataset<Scalar>(MatrixView<Scalar>(matrix)) {}
};

/// What the classifier and the regressor have in common. Its const functions are safe to call from
/// many threads at once.
template <class Derived, class Scalar, class Backend>
class SnapBoostEstimator {
 public:
  using Parameters = SnapBoostParameters;
  using Options = SnapBoostOptions<Scalar>;

  explicit SnapBoostEstimator(Parameters parameters = {}, Backend backend = {})
      : parameters_(std::move(parameters)), backend_(std::move(backend)) {}

  /// Throws the ParameterError that `fit` would, as far as that can be told without data.
  static void check_parameters(const Parameters& parameters) {
    check_snapboost_parameters(parameters, Derived::is_classifier);
  }

  /// If it throws, the estimator keeps the model that it had.
  Derived& fit(const Dataset<Scalar>& data, const Options& options = {}) {
    FitReport report;
    model_ = std::make_shared<const SnapBoostModel>(
        train_snapboost(backend_, data, parameters_, options, Derived::is_classifier, report));
    report_ = std::make_shared<FitReport>(std::move(report));
    return static_cast<Derived&>(*this);
  }

  /// `targets` is a container or Eigen vector of numbers or, for a classifier, of strings.
  template <class Targets>
  Derived& fit(const MatrixView<Scalar>& features, const Targets& targets,
               const Options& options = {}) {
    return fit(Dataset<Scalar>(features, targets), options);
  }

  /// The sums of the trees before the link, with the dataset's offsets if it has any.
  Table predict_raw(const Rows<Scalar>& rows) const {
    return raw_scores(conform<Scalar>(rows, model().schema));
  }

  /// The usual metrics for the kind of model, over the rows of all ranks.
  std::vector<Metric> evaluate(const Dataset<Scalar>& data,
                               Communicator* communicator = nullptr) const {
    Communicator& ranks = or_self(communicator);
    LabelledRows<Scalar> rows;
    fail_together(ranks, [&] {
      check_targets(data);
      rows = {data, model()};
    });
    return ScoredRows(backend_.host_team(), ranks, model().loss,
                      as_numbers(rows.targets(), data.rows()), data.weights, raw_scores(rows.data))
        .summary();
  }

  bool is_fitted() const { return model_ != nullptr; }

  const SnapBoostModel& model() const {
    if (!is_fitted()) fail<NotFittedError>("the estimator is not fitted; call fit or load first");
    return *model_;
  }

  const Parameters& parameters() const { return parameters_; }
  Backend& backend() { return backend_; }
  std::size_t rounds() const { return model().rounds; }
  std::vector<double> feature_importances() const { return model().feature_importances(); }

  /// How the last fit went. A loaded model has an empty report.
  const FitReport& report() const { return *report_; }
  const std::vector<Progress>& history() const { return report_->history; }

  /// Replaces the file in one step, or throws and leaves it as it was.
  void save(const std::string& path) const {
    write_atomically(path, [&](const ByteSink& sink) { write(sink); });
  }

  void write(const ByteSink& sink) const { write_model(sink, Derived::name, parameters_, model()); }

  static Derived load(const std::string& path, Backend backend = {}) {
    return read(ModelFile(FileBytes::open(path)), std::move(backend));
  }

  static Derived read(const ModelFile& file, Backend backend = {}) {
    Derived estimator(Parameters{}, std::move(backend));
    auto model = std::make_shared<SnapBoostModel>();
    file.read(Derived::name, estimator.parameters_, *model);
    if (!model->is_sound() || model->is_classifier() != Derived::is_classifier) file.refuse();
    estimator.model_ = std::move(model);
    return estimator;
  }

  /// An estimator with another's model, which is not copied. Its scalar and backend may differ.
  template <class Other>
  static Derived sharing(const Other& other, Backend backend = {}) {
    static_assert(Other::is_classifier == Derived::is_classifier);
    Derived estimator(other.parameters_, std::move(backend));
    estimator.model_ = other.model_;
    estimator.report_ = other.report_;
    return estimator;
  }

 protected:
  /// Raw scores after the link.
  Table predict_linked(const Rows<Scalar>& rows) const {
    Table scores = predict_raw(rows);
    backend_.host_team().run_blocks(scores.rows, 4096, [&](Interval some, std::size_t) {
      for (std::size_t row = some.begin; row < some.end; ++row)
        model_->loss.apply_link(scores.row(row).data());
    });
    return scores;
  }

  const SnapBoostModel& model_for(const RowView<Scalar>& row) const {
    if (row.size != row.unknown_size && row.size != model().schema.columns) {
      fail<DataError>("the row has ", row.size, " values; the model was trained on ",
                      model_->schema.columns);
    }
    return model();
  }

 private:
  template <class, class, class>
  friend class SnapBoostEstimator;

  Table raw_scores(const Dataset<Scalar>& conformed) const {
    check_offsets(conformed.rows(), model_->loss.outputs, conformed.offsets);
    Table scores = model_->starting_scores(conformed.rows(), conformed.offsets);
    backend_.add_trees(conformed.with_whole_rows().features, model_->forest.view(), scores.values);
    return scores;
  }

  Parameters parameters_;
  Backend backend_;
  std::shared_ptr<const SnapBoostModel> model_;
  std::shared_ptr<const FitReport> report_ = std::make_shared<FitReport>();
};

}  // namespace detail

template <class Scalar = float, class Backend = Cpu>
class SnapBoostRegressor
    : public detail::SnapBoostEstimator<SnapBoostRegressor<Scalar, Backend>, Scalar, Backend> {
 public:
  static constexpr std::string_view name = "snapboost-regressor";
  static constexpr bool is_classifier = false;

  using SnapBoostRegressor::SnapBoostEstimator::SnapBoostEstimator;

  std::vector<double> predict(const detail::Rows<Scalar>& rows) const {
    return this->predict_linked(rows).values;
  }

  /// Allocates nothing and starts no threads. A category is given as its position in the schema.
  double predict_row(RowView<Scalar> row) const {
    const SnapBoostModel& model = this->model_for(row);
    double score = model.raw_score(row, 0);
    model.loss.apply_link(&score);
    return score;
  }
};

template <class Scalar = float, class Backend = Cpu>
class SnapBoostClassifier
    : public detail::SnapBoostEstimator<SnapBoostClassifier<Scalar, Backend>, Scalar, Backend> {
 public:
  static constexpr std::string_view name = "snapboost-classifier";
  static constexpr bool is_classifier = true;

  using SnapBoostClassifier::SnapBoostEstimator::SnapBoostEstimator;

  /// The sorted labels or, if they are text, 0, 1, 2 and so on.
  const std::vector<double>& classes() const { return this->model().classes; }

  /// The sorted labels if they are text, and otherwise empty.
  const Names& class_names() const { return this->model().schema.class_names; }

  /// For each row, the likeliest of `classes()`.
  std::vector<double> predict(const detail::Rows<Scalar>& rows) const {
    const Table scores = this->predict_raw(rows);
    const SnapBoostModel& model = this->model();
    std::vector<double> labels(scores.rows);
    for (std::size_t row = 0; row < labels.size(); ++row) {
      labels[row] = model.classes[model.loss.likeliest_class(scores.row(row).data())];
    }
    return labels;
  }

  /// A column for each of `classes()`.
  Table predict_proba(const detail::Rows<Scalar>& rows) const {
    Table linked = this->predict_linked(rows);
    if (linked.columns > 1) return linked;
    Table both{linked.rows, 2, std::vector<double>(2 * linked.rows)};
    for (std::size_t row = 0; row < linked.rows; ++row) {
      both.row(row)[0] = 1 - linked.values[row];
      both.row(row)[1] = linked.values[row];
    }
    return both;
  }

  /// Allocates nothing and starts no threads. A category is given as its position in the schema.
  double predict_row(RowView<Scalar> row) const {
    const SnapBoostModel& model = this->model_for(row);
    double best_score = model.raw_score(row, 0);
    if (model.loss.outputs == 1) return model.classes[model.loss.likeliest_class(&best_score)];
    std::size_t best = 0;
    for (std::size_t k = 1; k < model.loss.outputs; ++k) {
      const double score = model.raw_score(row, k);
      if (score <= best_score) continue;
      best_score = score;
      best = k;
    }
    return model.classes[best];
  }

  /// Like `predict_row`. `probabilities` has a place for each class.
  void predict_proba_row(RowView<Scalar> row, std::span<double> probabilities) const {
    const SnapBoostModel& model = this->model_for(row);
    if (probabilities.size() != model.classes.size()) {
      detail::fail<DataError>("there is room for ", probabilities.size(), " probabilities, but ",
                              model.classes.size(), " classes");
    }
    const std::span<double> scores = probabilities.last(model.loss.outputs);
    for (std::size_t k = 0; k < scores.size(); ++k) scores[k] = model.raw_score(row, k);
    model.loss.apply_link(scores.data());
    if (scores.size() == 1) probabilities[0] = 1 - scores[0];
  }
};

}  // namespace snapml
