#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/cluster/kmeans_trainer.hpp"
#include "snapml/estimator/estimator.hpp"
#include "snapml/neighbors/all_distances.hpp"

#define SNAPML_KMEANS_FUNCTIONS(prefix, Backend)                                           \
  prefix KMeansModel train_kmeans(const Backend&, Communicator&, const UnlabelledRows&,    \
                                  const KMeansParameters&, const Points*, const Callback&, \
                                  FitReport&);                                             \
  prefix Predicted predict_clusters(const Backend&, const KMeansModel&, const Points&,     \
                                    const Values*);                                        \
  prefix Table all_distances(const Backend&, const Points&, const Points&, Distance, const Schema&)

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
SNAPML_KMEANS_FUNCTIONS(extern template, Cpu);
#endif

struct KMeansTypes {
  using Model = KMeansModel;
  using Parameters = KMeansParameters;
  template <class Scalar>
  using Options = KMeansOptions<Scalar>;
};

}  // namespace detail

/// Lloyd's algorithm, with exact distances.
template <class Scalar = float, class Backend = Cpu>
class KMeans
    : public detail::Estimator<KMeans<Scalar, Backend>, detail::KMeansTypes, Scalar, Backend> {
  friend typename KMeans::Estimator;  // NOLINT(readability-redundant-typename): g++ needs it

 public:
  static constexpr std::string_view name = "kmeans";
  using KMeans::Estimator::Estimator;

  static void check_parameters(const KMeansParameters& parameters) {
    validate_parameters(parameters);
  }

  /// A row for each cluster.
  const Table& cluster_centers() const { return this->model().centres; }
  /// The clusters of this rank's training rows. A loaded model has none.
  const std::vector<std::int64_t>& labels() const { return this->model().labels; }
  double inertia() const { return this->model().inertia; }
  std::size_t n_iter() const { return this->model().iterations; }

  std::vector<std::int64_t> fit_predict(const detail::Rows<Scalar>& rows,
                                        const KMeansOptions<Scalar>& options = {}) {
    return this->fit(rows, options).labels();
  }

  /// Each row's nearest centre, or the first of several.
  std::vector<std::int64_t> predict(const detail::Rows<Scalar>& rows) const {
    return detail::predict_clusters(this->backend(), this->model(), points_of(rows), nullptr)
        .labels;
  }

  /// It allocates nothing, and starts no threads.
  std::int64_t predict_row(RowView<Scalar> row) const {
    return detail::nearest_centre(this->model_for(row), row);
  }

  /// Each row's distance to each centre.
  Table transform(const detail::Rows<Scalar>& rows) const {
    return detail::all_distances(this->backend(), points_of(rows),
                                 detail::Points(cluster_centers()), Distance::euclidean,
                                 this->model().schema);
  }

  /// Minus the inertia of these rows, with their weights, over all ranks.
  double score(const detail::Rows<Scalar>& rows, Communicator* communicator = nullptr) const {
    Communicator& ranks = detail::or_self(communicator);
    return detail::make_together(ranks, [&] {
      detail::check_same_model(ranks, &this->model());
      const Values weights = detail::checked_weights(this->backend(), rows.rows(), rows.weights);
      return 0 - detail::sum_real(ranks,
                                  detail::predict_clusters(this->backend().for_rank(ranks.node()),
                                                           this->model(), points_of(rows), &weights)
                                      .inertia);
    });
  }

 private:
  detail::Points points_of(const Dataset<Scalar>& rows) const {
    return detail::points_in(this->backend(), rows, this->model().schema);
  }

  std::optional<detail::Points> start_of(const KMeansOptions<Scalar>& options,
                                         const Schema& schema) const {
    if (options.continue_from != nullptr) {
      const Table& centres = options.continue_from->centres;
      Dataset<double> earlier({centres.values.data(), centres.rows, centres.columns});
      earlier.schema = options.continue_from->schema;
      return detail::points_in(this->backend(), earlier, schema);
    }
    if (options.initial_centers.rows == 0) return std::nullopt;
    if (options.initial_centers.columns != schema.columns)
      detail::fail<ParameterError>("initial_centers has ", options.initial_centers.columns,
                                   " columns; the data has ", schema.columns);
    return detail::points_in(this->backend(), Dataset<Scalar>(options.initial_centers), schema);
  }

  KMeansModel train(const Dataset<Scalar>& data, const KMeansOptions<Scalar>& options,
                    FitReport& report) const {
    return detail::train_together(
        this->backend(), options.communicator, this->parameters(), [&](const Backend& own) {
          Communicator& ranks = detail::or_self(options.communicator);
          const detail::UnlabelledRows rows(own, ranks, data, options.sample_weight);
          const auto start = start_of(options, rows.schema);
          detail::check_same_settings(
              ranks, {start ? "centres to start from" : "no centres to start from"});
          return detail::train_kmeans(own, ranks, rows, this->parameters(),
                                      start ? &*start : nullptr, options.callback, report);
        });
  }
};

}  // namespace snapml
