#include "fitted.hpp"
#include "snapml/unsupervised.hpp"

namespace snapml::python {
namespace {

using Clusters = Fitted<KMeans>;

/// scikit-learn's KMeans has labels of 32 bits.
nb::object narrow_labels(const std::vector<std::int64_t>& labels) {
  const NewArray narrow(NumPy::get().int32, labels.size());
  detail::for_each_index(labels.size(),
                         [to = narrow.memory.items<std::int32_t>(), from = labels.data()](
                             std::size_t i) { to[i] = static_cast<std::int32_t>(from[i]); });
  return narrow.array;
}

/// `centres` is null or has the data's scalar. Returns the model, and the rows' labels.
nb::tuple fit_kmeans(const Fit& fit, const Data& data, const Data* centres) {
  const Clusters fitted =
      Clusters::train(fit, data, [&]<class Scalar>(KMeansOptions<Scalar>& options) {
        if (centres != nullptr)
          options.initial_centers = std::get<Dataset<Scalar>>(centres->any).features;
      });
  const KMeansModel& model = fitted.model();
  return nb::make_tuple(
      Clusters::of(fitted.estimator.parameters(),
                   {model.schema, model.centres, model.inertia, model.iterations}),
      narrow_labels(model.labels));
}

nb::object nearest_centres(const Clusters& self, nb::handle rows, nb::handle n_jobs,
                           nb::handle device) {
  const Place place(n_jobs, device);
  return visit_rows(rows, self.model().schema, [&](const auto& data) {
    if (const auto row = single_row(data, self.model().schema))
      return narrow_labels({detail::nearest_centre(self.model(), *row)});
    return narrow_labels(
        self.apply(data, place, [&](const auto& fitted) { return fitted.predict(data); }));
  });
}

nb::object score_clusters(const Clusters& self, nb::handle rows, nb::handle n_jobs,
                          nb::handle device) {
  const Place place(n_jobs, device);
  return visit_rows(rows, self.model().schema, [&](const auto& data) {
    return nb::cast(
        self.apply(data, place, [&](const auto& fitted) { return fitted.score(data); }));
  });
}

template <class Self>
nb::object transform_rows(const Self& self, nb::handle rows, nb::handle n_jobs, nb::handle device,
                          bool keeps_floats) {
  const Place place(n_jobs, device);
  return visit_rows(rows, self.model().schema, [&]<class Scalar>(const Dataset<Scalar>& data) {
    const Shape shape{false, keeps_floats && std::same_as<Scalar, float>};
    if constexpr (std::same_as<typename Self::Model, ProjectionModel>) {
      if (const auto row = single_row(data, self.model().schema)) {
        return row_to_numpy(self.estimator.n_components(), shape, [&](std::span<double> values) {
          detail::transform_row(self.model(), *row, values);
        });
      }
    }
    return to_numpy(
        self.apply(data, place, [&](const auto& fitted) { return fitted.transform(data); }), shape,
        place);
  });
}

template <class Self>
nb::object restore_rows(const Self& self, nb::handle values, nb::handle n_jobs, nb::handle device,
                        bool keeps_floats) {
  const Place place(n_jobs, device);
  return nb::cast<const Data&>(values).visit([&]<class Scalar>(const Dataset<Scalar>& data) {
    const auto restore = [&](const auto& fitted) {
      return fitted.inverse_transform(data.features);
    };
    return to_numpy(self.apply(data, place, restore),
                    {false, keeps_floats && std::same_as<Scalar, float>}, place);
  });
}

template <template <class, class> class Kind>
void bind_projection(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  auto bound = bind_fitted<Kind>(module, name);
  def_on_rows(bound, "transform", &transform_rows<Self>);
  def_on_rows(bound, "restore", &restore_rows<Self>);
  bound.def_static("fit", &Self::train_plainly).def("attributes", [](const Self& self) {
    const ProjectionModel& model = self.model();
    nb::dict named;
    named["components_"] = to_numpy(model.components);
    named["singular_values_"] = to_numpy(model.singular_values);
    named["explained_variance_"] = to_numpy(model.explained_variance);
    named["explained_variance_ratio_"] = to_numpy(model.explained_variance_ratio());
    if constexpr (requires { self.estimator.mean(); }) {
      named["mean_"] = to_numpy(model.mean);
      named["noise_variance_"] = model.noise_variance;
    }
    return named;
  });
}

void bind_kmeans(nb::module_& module) {
  auto bound = bind_fitted<KMeans>(module, "KMeans");
  def_on_rows(bound, "labels", &nearest_centres);
  def_on_rows(bound, "score", &score_clusters);
  def_on_rows(bound, "transform", &transform_rows<Clusters>);
  bound.def_static("fit", &fit_kmeans, "fit"_a, "data"_a, "centres"_a.none())
      .def("centres", [](const Clusters& self) { return to_numpy(self.model().centres); })
      .def_prop_ro("inertia", [](const Clusters& self) { return self.model().inertia; })
      .def_prop_ro("iterations", [](const Clusters& self) { return self.model().iterations; });
}

void bind_dbscan(nb::module_& module) {
  using Self = Fitted<DBSCAN>;
  bind_fitted<DBSCAN>(module, "DBSCAN")
      .def_static("fit", &Self::train_plainly)
      .def("labels", [](const Self& self) { return to_numpy(self.model().labels); })
      .def("cores", [](const Self& self) { return to_numpy(self.model().core_sample_indices); });
}

}  // namespace

void bind_unsupervised_models(nb::module_& module) {
  bind_kmeans(module);
  bind_dbscan(module);
  bind_projection<PCA>(module, "PCA");
  bind_projection<TruncatedSVD>(module, "TruncatedSVD");
}

}  // namespace snapml::python
