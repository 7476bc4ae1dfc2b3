#include "snapml/metrics/metrics.hpp"

#include "arrays.hpp"
#include "place.hpp"

namespace snapml::python {

void bind_metrics(nb::module_& module) {
  using Measure = double (*)(const Values&, Predictions, const MetricOptions&);
  const auto bind = [&](const char* name, Measure measure) {
    const auto measured = [=](nb::handle targets, const Doubles& predicted, nb::handle weights,
                              std::vector<double> classes, Communicator* communicator) {
      const Values truth = to_values(targets);
      const MetricOptions options{to_values(weights), std::move(classes), communicator};
      return unlocked([&] {
        return measure(truth,
                       Table{predicted.shape(0),
                             predicted.ndim() > 1 ? predicted.shape(1) : 1,
                             {predicted.data(), predicted.data() + predicted.size()}},
                       options);
      });
    };
    module.def(name, measured, "targets"_a, "predicted"_a, "weights"_a.none(), "classes"_a,
               "communicator"_a.none());
  };
  bind("accuracy_score", accuracy_score);
  bind("hinge_loss", hinge_loss);
  bind("log_loss", log_loss);
  bind("mean_squared_error", mean_squared_error);
  bind("r2_score", r2_score);
  bind("roc_auc_score", roc_auc_score);
}

}  // namespace snapml::python
