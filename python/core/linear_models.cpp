#include "shortest_fit.hpp"
#include "supervised.hpp"

namespace snapml::python {
namespace {

/// Returns the model and, if it is wanted and the solver has one, `LinearOptions::gram_root`.
template <class Self>
nb::tuple fit_linear(const Fit& fit, const Data& data, const Self* earlier, bool wants_root) {
  Table root;
  Self fitted = Self::train(fit, data, [&](LinearOptions& options) {
    if (earlier != nullptr) options.continue_from = &earlier->model();
    if (wants_root) options.gram_root = &root;
  });
  return nb::make_tuple(std::move(fitted), root.rows > 0 ? to_numpy(std::move(root)) : nb::none());
}

/// The last column held `value` in every row, to stand for an intercept that is penalised.
template <class Self>
Self without_last_column(const Self& self, double value) {
  LinearModel model = self.model();
  Schema& schema = model.schema;
  schema.file_columns = static_cast<std::int64_t>(--schema.columns);
  if (!schema.column_names.empty()) schema.column_names.pop_back();
  if (!schema.categories.empty()) schema.categories.pop_back();
  std::vector<double>& coefficients = model.function.coefficients;
  coefficients.resize(coefficients.size() - model.loss.outputs);
  for (double& intercept : std::span(coefficients).last(model.loss.outputs)) intercept *= value;
  LinearParameters parameters = self.estimator.parameters();
  parameters.fit_intercept = true;
  return Self::of(parameters, std::move(model));
}

/// Returns the model and the singular values.
nb::tuple fit_shortest(const Fit& fit, const Data& data, double least_share) {
  const auto parameters = parameters_from<LinearParameters>(fit.settings);
  std::vector<double> values;
  LinearModel model = fit.place.run([&](const auto& backend) {
    return data.visit([&](const auto& rows) {
      return shortest_fit(backend, rows, parameters.fit_intercept, least_share, values);
    });
  });
  return nb::make_tuple(Fitted<LinearRegression>::of(parameters, std::move(model)),
                        to_numpy(std::move(values)));
}

template <template <class, class> class Kind>
void bind_linear(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  bind_supervised<Kind>(module, name)
      .def_static("fit", &fit_linear<Self>, "fit"_a, "data"_a, "earlier"_a.none(), "wants_root"_a)
      .def("without_last_column", &without_last_column<Self>)
      .def("coef", [](const Self& self) { return to_numpy(self.model().coef()); })
      .def("feature_names", [](const Self& self) { return self.model().feature_names(); })
      .def_prop_ro("intercept", [](const Self& self) { return self.model().intercept(); })
      .def_prop_ro("iterations", [](const Self& self) { return self.model().outcome.iterations; })
      .def_prop_ro("objective", [](const Self& self) { return self.model().outcome.objective; })
      .def_prop_ro("gap", [](const Self& self) { return self.model().outcome.gap; })
      .def_prop_ro("shortfall", [](const Self& self) {
        return self.estimator.converged() ||
                       self.estimator.report().stop_reason == StopReason::cancelled
                   ? ""
                   : self.model().outcome.shortfall(self.estimator.parameters());
      });
}

}  // namespace

void bind_linear_models(nb::module_& module) {
  bind_linear<LinearRegression>(module, "LinearRegression");
  module.def("fit_shortest", &fit_shortest);
  bind_linear<LogisticRegression>(module, "LogisticRegression");
  bind_linear<SupportVectorMachine>(module, "SupportVectorMachine");
}

}  // namespace snapml::python
