// Exact search for the nearest rows.
#pragma once

#include <memory>

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/estimator/fitted.hpp"
#include "snapml/neighbors/neighbor_index.hpp"

namespace snapml {

#ifdef SNAPML_PRECOMPILED
extern template class detail::NeighborIndex<Cpu>;
#endif

/// It keeps the rows: a dataset's own are shared, and the caller's are copied. Without a
/// communicator, many threads may search at once.
template <class ScalarType = float, class Backend = Cpu>
class NearestNeighbors {
 public:
  using Scalar = ScalarType;
  using Parameters = NeighborsParameters;
  using Options = NeighborsOptions;

  explicit NearestNeighbors(Parameters parameters = {}, Backend backend = {})
      : parameters_(parameters), backend_(std::move(backend)) {}

  /// If it throws, the estimator keeps the rows that it had.
  NearestNeighbors& fit(const detail::Rows<Scalar>& rows, const Options& options = {}) {
    index_ = detail::train_together(
        backend_, options.communicator, parameters_, [&](const Backend& own) {
          validate_parameters(parameters_);
          Communicator& ranks = detail::or_self(options.communicator);
          return std::make_shared<const Index>(own, ranks, detail::UnlabelledRows(own, ranks, rows),
                                               parameters_);
        });
    return *this;
  }

  /// The nearest `k` to each query, or else `n_neighbors` of them.
  Neighbors kneighbors(const detail::Rows<Scalar>& queries, std::optional<int> k = {}) const {
    return search(&queries, {k.value_or(parameters_.n_neighbors)});
  }

  /// The same for each of the fitted rows, which is not its own neighbour.
  Neighbors kneighbors(std::optional<int> k = {}) const {
    return search(nullptr, {k.value_or(parameters_.n_neighbors)});
  }

  /// All the rows that are no farther than the radius or, for the inner product, whose product is
  /// at least that.
  Neighbors radius_neighbors(const detail::Rows<Scalar>& queries,
                             std::optional<double> radius = {}) const {
    return search(&queries, {std::nullopt, radius.value_or(parameters_.radius)});
  }

  Neighbors radius_neighbors(std::optional<double> radius = {}) const {
    return search(nullptr, {std::nullopt, radius.value_or(parameters_.radius)});
  }

  const Parameters& parameters() const { return parameters_; }
  const Backend& backend() const { return backend_; }
  bool is_fitted() const { return index_ != nullptr; }
  const Schema& schema() const { return index().schema(); }
  /// The one that this rank uses.
  SearchAlgorithm algorithm() const { return index().algorithm(); }

 private:
  using Index = detail::NeighborIndex<Backend>;

  const Index& index() const {
    if (!is_fitted()) detail::fail<NotFittedError>("the estimator is not fitted; call fit first");
    return *index_;
  }

  Neighbors search(const Dataset<Scalar>* queries, detail::Question question) const {
    return detail::make_together(index().ranks(), [&] {
      if (queries == nullptr) return index().search_self(question);
      return index().search(detail::points_in(backend_, *queries, schema()), question);
    });
  }

  Parameters parameters_;
  Backend backend_;
  std::shared_ptr<const Index> index_;
};

}  // namespace snapml
