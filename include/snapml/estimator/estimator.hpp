// What all estimators have in common.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snapml/core/progress.hpp"
#include "snapml/estimator/fitted.hpp"
#include "snapml/io/model_file.hpp"
#include "snapml/training/together.hpp"

namespace snapml::detail {

/// Parameters, a backend and, once fitted, a model. `Family` names the types of the model, the
/// parameters and the options. `Derived` has a `name` and says how to `train`.
template <class Derived, class Family, class ScalarType, class Backend>
class Estimator : public Fitted<typename Family::Model, ScalarType, Backend> {
 public:
  using Scalar = ScalarType;
  using Model = Family::Model;
  using Parameters = Family::Parameters;
  using Options = Family::template Options<Scalar>;

  explicit Estimator(Parameters parameters = {}, Backend backend = {})
      : Estimator::Fitted(std::move(backend)), parameters_(std::move(parameters)) {}

  /// If it throws, the estimator keeps the model that it had.
  Derived& fit(const Rows<Scalar>& data, const Options& options = {}) {
    FitReport report;
    Model model = static_cast<const Derived&>(*this).train(data, options, report);
    adopt(std::move(model), std::move(report));
    return static_cast<Derived&>(*this);
  }

  const Parameters& parameters() const { return parameters_; }

  /// How the last fit went. A loaded model has an empty report.
  const FitReport& report() const { return *report_; }
  const std::vector<Progress>& history() const { return report_->history; }

  /// Replaces the file in one step, or throws and leaves it as it was.
  void save(const std::string& path) const {
    write_atomically(path, [&](const ByteSink& sink) { write(sink); });
  }

  void write(const ByteSink& sink) const {
    write_model(sink, Derived::name, parameters_, this->model());
  }

  static Derived load(const std::string& path, Backend backend = {}) {
    return read(ModelFile(FileBytes::open(path)), std::move(backend));
  }

  static Derived read(const ModelFile& file, Backend backend = {}) {
    Derived estimator(Parameters{}, std::move(backend));
    auto model = std::make_shared<Model>();
    file.read(Derived::name, estimator.parameters_, *model);
    if constexpr (requires { Derived::is_classifier; }) {
      if (model->is_classifier() != Derived::is_classifier) file.refuse();
    }
    estimator.set_model(std::move(model));
    return estimator;
  }

  /// An estimator with another's model, which is not copied. Its scalar and backend may differ.
  template <class Other>
  static Derived sharing(const Other& other, Backend backend = {}) {
    static_assert(Other::name == Derived::name);
    Derived estimator(other.parameters_, std::move(backend));
    estimator.set_model(other.shared_model());
    estimator.report_ = other.report_;
    return estimator;
  }

 protected:
  void adopt(Model model, FitReport report) {
    auto shared_report = std::make_shared<const FitReport>(std::move(report));
    this->set_model(std::make_shared<const Model>(std::move(model)));
    report_ = std::move(shared_report);
  }

 private:
  template <class, class, class, class>
  friend class Estimator;

  Parameters parameters_;
  std::shared_ptr<const FitReport> report_ = std::make_shared<FitReport>();
};

}  // namespace snapml::detail
