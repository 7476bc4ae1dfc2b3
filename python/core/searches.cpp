// Nearest neighbours, and the mover's distances.

#include "fitted.hpp"
#include "snapml/unsupervised.hpp"

namespace snapml::python {
namespace {

/// Where each query's are, their distances and their rows.
nb::tuple neighbors_to_numpy(Neighbors found) {
  return nb::make_tuple(to_numpy(std::move(found.starts)), to_numpy(std::move(found.distances)),
                        to_numpy(std::move(found.indices)));
}

void sort_by_row(Neighbors& found) {
  std::vector<std::pair<std::size_t, double>> pairs;
  for (std::size_t query = 0; query < found.queries(); ++query) {
    const std::size_t first = found.starts[query];
    pairs.clear();
    for (std::size_t at = first; at < found.starts[query + 1]; ++at)
      pairs.emplace_back(found.indices[at], found.distances[at]);
    std::sort(pairs.begin(), pairs.end());
    for (std::size_t i = 0; i < pairs.size(); ++i)
      std::tie(found.indices[first + i], found.distances[first + i]) = pairs[i];
  }
}

/// Unlike the estimator, it takes queries of either scalar.
struct Index {
  /// The queries are null for the fitted rows.
  std::function<Neighbors(const Data*, detail::Question)> search;

  static Index of(const Fit& fit, const Data& data) {
    const auto parameters = parameters_from<NeighborsParameters>(fit.settings);
    Communicator& ranks = detail::or_self(fit.communicator);
    return fit.place.run([&]<class Backend>(const Backend& backend) {
      const auto index =
          detail::train_together(backend, &ranks, parameters, [&](const Backend& own) {
            return std::make_shared<const detail::NeighborIndex<Backend>>(
                own, ranks, data.visit([&](const auto& rows) {
                  return detail::UnlabelledRows(own, ranks, rows);
                }),
                parameters);
          });
      return Index{[index, backend](const Data* queries, detail::Question question) {
        return detail::make_together(index->ranks(), [&] {
          if (queries == nullptr) return index->search_self(question);
          return queries->visit([&](const auto& rows) {
            return index->search(detail::points_in(backend, rows, index->schema()), question);
          });
        });
      }};
    });
  }
};

AnyRows any_rows(const Data& data) {
  return data.visit([](const auto& rows) { return AnyRows(rows); });
}

Distance distance_named(const std::string& name) {
  Distance distance{};
  detail::read_parameter("metric", distance, {}, name);
  return distance;
}

/// Without a metric, the bins are costs. Without k, it gives all the distances.
nb::object compare_by_transport(const Data& bins, const std::optional<std::string>& metric,
                                const Data& rows, const Data& queries, std::optional<int> k,
                                int act, bool symmetric, const Place& place,
                                Communicator* communicator) {
  const TransportOptions options{act, symmetric, distance_named(metric.value_or("euclidean")),
                                 communicator};
  const auto search = [&](const auto& ask) {
    return place.run([&](const auto& backend) {
      return detail::search_by_transport(backend, any_rows(bins),
                                         metric ? std::optional(options.metric) : std::nullopt,
                                         any_rows(rows), any_rows(queries), options, ask);
    });
  };
  if (!k)
    return to_numpy(
        search([](const auto& all, const auto& asked) { return all.distances(asked); }));
  return neighbors_to_numpy(
      search([&](const auto& all, const auto& asked) { return all.nearest(asked, *k); }));
}

nb::tuple top_k(const Doubles& distances, nb::handle row_labels, nb::handle query_labels, int k) {
  const Values labels = to_values(row_labels);
  const Values asked = to_values(query_labels);
  TopK best = unlocked([&] {
    const Table table{
        labels.size(), asked.size(), {distances.data(), distances.data() + distances.size()}};
    if (table.values.size() != table.rows * table.columns)
      throw DataError("there must be a distance for each row's label and each query's");
    return evaluate_topk(table, labels, asked, k);
  });
  return nb::make_tuple(neighbors_to_numpy(std::move(best.neighbors)), best.precision);
}

double precision_of(const nb::ndarray<const std::size_t, nb::ndim<2>, nb::c_contig>& indices,
                    nb::handle row_labels, nb::handle query_labels, std::size_t k) {
  Neighbors found{.indices = {indices.data(), indices.data() + indices.size()}, .distances = {}};
  while (found.queries() < indices.shape(0))
    found.starts.push_back(found.starts.back() + indices.shape(1));
  return precision_at_k(found, to_values(row_labels), to_values(query_labels), k);
}

}  // namespace

void bind_searches(nb::module_& module) {
  nb::class_<Index>(module, "NearestNeighbors")
      .def_static("defaults", [] { return describe_parameters(NeighborsParameters{}); })
      .def_static("fit", &Index::of)
      .def(
          "search",
          [](const Index& self, const Data* queries, std::optional<int> k, double radius,
             bool by_row) {
            return neighbors_to_numpy(unlocked([&] {
              Neighbors found = self.search(queries, {k, radius});
              if (by_row) sort_by_row(found);
              return found;
            }));
          },
          "queries"_a.none(), "k"_a.none(), "radius"_a, "by_row"_a);
  module.def(
      "ground_distances", [](const Data& vectors, const std::string& metric, const Place& place) {
        return to_numpy(place.run([&](const auto& backend) {
          return compute_ground_distances(any_rows(vectors), distance_named(metric), backend);
        }));
      });
  module.def("transport", &compare_by_transport, "bins"_a, "metric"_a.none(), "rows"_a, "queries"_a,
             "k"_a.none(), "act"_a, "symmetric"_a, "place"_a, "communicator"_a.none());
  module.def("top_k", &top_k);
  module.def("precision_at_k", &precision_of);
}

}  // namespace snapml::python
