// PCA and TruncatedSVD.
#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/decomposition/projection.hpp"
#include "snapml/decomposition/projection_trainer.hpp"
#include "snapml/estimator/estimator.hpp"

#define SNAPML_PROJECTION_FUNCTIONS(prefix, Backend)                                               \
  prefix ProjectionModel train_projection(const Backend&, Communicator&, const UnlabelledRows&,    \
                                          const ProjectionSettings&, const Callback&, FitReport&); \
  prefix Table transform_rows(const Backend&, const ProjectionModel&, const Points&);              \
  prefix Table restore_rows(const Backend&, const ProjectionModel&, const Points&)

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
SNAPML_PROJECTION_FUNCTIONS(extern template, Cpu);
#endif

template <class OwnParameters>
struct ProjectionTypes {
  using Model = ProjectionModel;
  using Parameters = OwnParameters;
  template <class Scalar>
  using Options = ProjectionOptions;
};

template <class Derived, class Parameters, class Scalar, class Backend>
class ProjectionEstimator
    : public Estimator<Derived, ProjectionTypes<Parameters>, Scalar, Backend> {
  using Base = Estimator<Derived, ProjectionTypes<Parameters>, Scalar, Backend>;
  friend Base;

 public:
  using Base::Base;

  /// A row of length 1 for each, whose largest entry is positive.
  const Table& components() const { return this->model().components; }
  std::size_t n_components() const { return components().rows; }
  const std::vector<double>& singular_values() const { return this->model().singular_values; }
  const std::vector<double>& explained_variance() const { return this->model().explained_variance; }
  std::vector<double> explained_variance_ratio() const {
    return this->model().explained_variance_ratio();
  }

  /// A column for each component.
  Table transform(const Rows<Scalar>& rows) const {
    return transform_rows(this->backend(), this->model(),
                          points_in(this->backend(), rows, this->model().schema));
  }

  Table fit_transform(const Rows<Scalar>& rows, const ProjectionOptions& options = {}) {
    return this->fit(rows, options).transform(rows);
  }

  /// `values` has a place for each component. It allocates nothing, and starts no threads.
  void transform_row(RowView<Scalar> row, std::span<double> values) const {
    detail::transform_row(this->model_for(row), row, values);
  }

  /// The rows that would give these values, and have nothing along other directions.
  Table inverse_transform(const Table& transformed) const {
    return restore(
        Dataset<double>({transformed.values.data(), transformed.rows, transformed.columns}));
  }
  Table inverse_transform(const MatrixView<Scalar>& transformed) const {
    return restore(Dataset<Scalar>(transformed));
  }

 private:
  template <class Number>
  Table restore(const Dataset<Number>& transformed) const {
    if (transformed.columns() != n_components())
      fail<DataError>("the rows have ", transformed.columns(), " values, but there are ",
                      n_components(), " components");
    return restore_rows(this->backend(), this->model(),
                        points_in(this->backend(), transformed, transformed.schema));
  }

  ProjectionModel train(const Dataset<Scalar>& data, const ProjectionOptions& options,
                        FitReport& report) const {
    return train_together(
        this->backend(), options.communicator, this->parameters(), [&](const Backend& own) {
          Communicator& ranks = or_self(options.communicator);
          if (!data.weights.empty())
            fail<DataError>("the rows have weights, which ", std::string(Derived::name),
                            " does not take");
          const UnlabelledRows rows(own, ranks, data);
          const ProjectionShape shape{rows.all_rows, rows.points.columns(),
                                      sum_count(ranks, rows.points.entries()),
                                      on_any_rank(ranks, rows.points.is_sparse())};
          return train_projection(own, ranks, rows, settings_for(this->parameters(), shape),
                                  options.callback, report);
        });
  }
};

}  // namespace detail

/// The directions of greatest variance. Sparse rows are centred without being made dense.
template <class Scalar = float, class Backend = Cpu>
class PCA
    : public detail::ProjectionEstimator<PCA<Scalar, Backend>, PcaParameters, Scalar, Backend> {
 public:
  static constexpr std::string_view name = "pca";
  using PCA::ProjectionEstimator::ProjectionEstimator;

  static void check_parameters(const PcaParameters& parameters) {
    detail::check_pca_parameters(parameters);
  }

  const std::vector<double>& mean() const { return this->model().mean; }
  double noise_variance() const { return this->model().noise_variance; }
};

/// The first singular vectors of the rows as they are.
template <class Scalar = float, class Backend = Cpu>
class TruncatedSVD : public detail::ProjectionEstimator<TruncatedSVD<Scalar, Backend>,
                                                        TruncatedSvdParameters, Scalar, Backend> {
 public:
  static constexpr std::string_view name = "truncated-svd";
  using TruncatedSVD::ProjectionEstimator::ProjectionEstimator;

  static void check_parameters(const TruncatedSvdParameters& parameters) {
    validate_parameters(parameters);
  }
};

}  // namespace snapml
