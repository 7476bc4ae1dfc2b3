// What the estimators that learn from targets have in common.
#pragma once

#include "snapml/estimator/estimator.hpp"
#include "snapml/metrics/scored_rows.hpp"
#include "snapml/training/labelled_rows.hpp"

namespace snapml::detail {

template <class Derived, class Family, class Scalar, class Backend>
class Supervised : public Estimator<Derived, Family, Scalar, Backend> {
  using Base = Estimator<Derived, Family, Scalar, Backend>;

 public:
  using Base::Base;
  using typename Base::Options;

  /// Whether a classifier's raw scores are margins, and not logits.
  static constexpr bool has_margins = false;

  Derived& fit(const Dataset<Scalar>& data, const Options& options = {}) {
    return Base::fit(data, options);
  }

  /// `targets` is a container or Eigen vector of numbers or, for a classifier, of strings.
  template <class Targets>
  Derived& fit(const MatrixView<Scalar>& features, const Targets& targets,
               const Options& options = {}) {
    Dataset<Scalar> data;
    or_self(options.communicator).tell_if_failing([&] {
      if constexpr (requires {
                      targets.size_bytes();
                      requires std::is_arithmetic_v<typename Targets::value_type>;
                    }) {
        // A span may be of a device's memory, and so cannot be converted before the backend sees
        // it.
        data = Dataset<Scalar>(
            features,
            this->backend().admit(std::span<const typename Targets::value_type>(targets)));
      } else {
        data = Dataset<Scalar>(features, targets);
      }
    });
    return fit(data, options);
  }

  /// The usual metrics for the kind of model, over the rows of all ranks.
  std::vector<Metric> evaluate(const Dataset<Scalar>& data,
                               Communicator* communicator = nullptr) const {
    Communicator& ranks = or_self(communicator);
    return make_together(ranks, [&] {
      check_same_model(ranks, &this->model());
      const Backend own = this->backend().for_rank(ranks.node());
      const Dataset<Scalar> admitted = own.admit(data);
      check_targets(admitted);
      const LabelledRows<Scalar> rows(admitted, this->model());
      return ScoredRows(own.host_team(), ranks, this->model().loss,
                        as_numbers(rows.targets(), data.rows()), rows.data.weights,
                        raw_scores(own, this->model(), rows.data))
          .summary(Derived::has_margins);
    });
  }
};

}  // namespace snapml::detail
