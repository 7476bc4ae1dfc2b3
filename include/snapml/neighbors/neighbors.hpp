#pragma once

#include <array>
#include <span>
#include <vector>

#include "snapml/core/parameters.hpp"
#include "snapml/core/values.hpp"

namespace snapml {

/// How near rows are found. It changes only the time that is taken.
enum class SearchAlgorithm { brute, kd_tree };

constexpr auto choices(SearchAlgorithm /*tag*/) {
  using Choice = detail::Choice<SearchAlgorithm>;
  return std::array{Choice{"brute", SearchAlgorithm::brute},
                    Choice{"kd_tree", SearchAlgorithm::kd_tree}};
}

/// The rows that were found for each query, from the nearest. Ties are in the order of the rows.
struct Neighbors {
  /// Where each query's are in the other two, and where the last one's end.
  std::vector<std::size_t> starts{0};
  /// Counted over the rows of all ranks.
  std::vector<std::size_t> indices;
  /// For the inner product, the products: the nearest row has the greatest.
  std::vector<double> distances;

  std::size_t queries() const { return starts.size() - 1; }

  std::span<const std::size_t> indices_of(std::size_t query) const {
    return {indices.data() + starts[query], indices.data() + starts[query + 1]};
  }

  std::span<const double> distances_of(std::size_t query) const {
    return {distances.data() + starts[query], distances.data() + starts[query + 1]};
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.starts, self.indices, self.distances);
  }
};

/// The mean share of a query's first `k` neighbours that have its label. `labels` has those of all
/// the rows that were searched.
inline double precision_at_k(const Neighbors& found, const Values& labels,
                             const Values& query_labels, std::size_t k) {
  if (query_labels.size() != found.queries() || found.queries() == 0)
    detail::fail<DataError>(found.queries(), " queries have ", query_labels.size(),
                            " labels; there must be one for each of at least 1");
  std::size_t agreeing = 0;
  for (std::size_t query = 0; query < found.queries(); ++query) {
    const auto rows = found.indices_of(query);
    if (k == 0 || k > rows.size())
      detail::fail<ParameterError>("k is ", k, "; it must be from 1 to ", rows.size(),
                                   ", the neighbours of query ", query);
    for (const std::size_t row : rows.first(k)) {
      if (row >= labels.size())
        detail::fail<DataError>("row ", row, " was found, but there are ", labels.size(),
                                " labels");
      agreeing += labels[row] == query_labels[query] ? 1U : 0U;
    }
  }
  return static_cast<double>(agreeing) / static_cast<double>(k * found.queries());
}

}  // namespace snapml
