#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/cluster/dbscan_trainer.hpp"
#include "snapml/estimator/estimator.hpp"

#define SNAPML_DBSCAN_FUNCTIONS(prefix, Backend) \
  prefix DbscanModel train_dbscan(const Backend&, const UnlabelledRows&, const DbscanParameters&)

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
SNAPML_DBSCAN_FUNCTIONS(extern template, Cpu);
#endif

struct DbscanTypes {
  using Model = DbscanModel;
  using Parameters = DbscanParameters;
  template <class Scalar>
  using Options = DbscanOptions;
};

}  // namespace detail

/// Clusters of any shape, where rows are dense. It is exact, and takes memory in proportion to the
/// rows.
template <class Scalar = float, class Backend = Cpu>
class DBSCAN
    : public detail::Estimator<DBSCAN<Scalar, Backend>, detail::DbscanTypes, Scalar, Backend> {
  friend typename DBSCAN::Estimator;  // NOLINT(readability-redundant-typename): g++ needs it

 public:
  static constexpr std::string_view name = "dbscan";
  using DBSCAN::Estimator::Estimator;

  static void check_parameters(const DbscanParameters& parameters) {
    detail::check_dbscan_parameters(parameters);
  }

  /// Each training row's cluster, or -1 for noise.
  const std::vector<std::int64_t>& labels() const { return this->model().labels; }
  const std::vector<std::uint64_t>& core_sample_indices() const {
    return this->model().core_sample_indices;
  }
  std::size_t n_clusters() const { return this->model().clusters; }

  std::vector<std::int64_t> fit_predict(const detail::Rows<Scalar>& rows,
                                        const DbscanOptions& options = {}) {
    return this->fit(rows, options).labels();
  }

 private:
  DbscanModel train(const Dataset<Scalar>& data, const DbscanOptions& options,
                    FitReport& /*report*/) const {
    return detail::train_dbscan(
        this->backend(), {this->backend(), detail::or_self(nullptr), data, options.sample_weight},
        this->parameters());
  }
};

}  // namespace snapml
