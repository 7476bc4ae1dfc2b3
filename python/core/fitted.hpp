// What is bound for every estimator that has a model file.
#pragma once

#include "data.hpp"
#include "place.hpp"

namespace snapml::python {

using Settings = std::map<std::string, std::string>;

template <class Parameters>
Parameters parameters_from(const Settings& settings) {
  Parameters parameters;
  for (const auto& [name, value] : settings) set_parameter(parameters, name, value);
  return parameters;
}

/// What Python says of any fit.
struct Fit {
  Settings settings;
  Place place;
  Communicator* communicator;
  /// None, or a function that is given the progress and says whether to go on.
  nb::object callback;
};

/// How a table of doubles goes back to Python.
struct Shape {
  bool is_flat;
  bool in_floats;
};

inline nb::object to_numpy(Table table, Shape shape, const Place& place) {
  const std::size_t columns = table.columns;
  if (!shape.in_floats)
    return shape.is_flat ? to_numpy(std::move(table.values)) : to_numpy(std::move(table));
  const NewArray floats(NumPy::get().float32, table.rows, shape.is_flat ? 0 : columns);
  place.for_each_run(table.rows, [&](detail::Interval rows) {
    detail::for_each_index(rows.size() * columns,
                           [to = floats.memory.items<float>() + rows.begin * columns,
                            from = table.values.data() + rows.begin * columns](std::size_t i) {
                             to[i] = static_cast<float>(from[i]);
                           });
  });
  return floats.array;
}

/// The same for one row, whose `count` values `write` gives.
template <class Write>
nb::object row_to_numpy(std::size_t count, Shape shape, const Write& write) {
  const NumPy& numpy = NumPy::get();
  const NewArray row(shape.in_floats ? numpy.float32 : numpy.float64, 1, shape.is_flat ? 0 : count);
  std::vector<double> doubles(shape.in_floats ? count : 0);
  write(shape.in_floats ? std::span(doubles) : std::span(row.memory.items<double>(), count));
  for (std::size_t i = 0; i < doubles.size(); ++i)
    row.memory.items<float>()[i] = static_cast<float>(doubles[i]);
  return row.array;
}

/// A fitted estimator of some kind. It predicts for data of either scalar, on any backend.
template <template <class, class> class Kind>
struct Fitted {
  using Estimator = Kind<double, Cpu>;
  using Model = Estimator::Model;
  using Parameters = Estimator::Parameters;

  Estimator estimator;

  const Model& model() const { return estimator.model(); }

  /// `complete` is given the options, to add those of its kind.
  template <class Complete>
  static Fitted train(const Fit& fit, const Data& data, const Complete& complete) {
    const auto parameters = parameters_from<Parameters>(fit.settings);
    return data.visit([&]<class Scalar>(const Dataset<Scalar>& rows) {
      typename Kind<Scalar, Cpu>::Options options;
      if constexpr (requires { options.communicator; }) {
        options.communicator = fit.communicator;
        if (!fit.callback.is_none())
          options.callback = [&](const Progress& progress) {
            const nb::gil_scoped_acquire locked;
            return nb::cast<bool>(fit.callback(nb::cast(progress, nb::rv_policy::copy)));
          };
      }
      complete(options);
      return fit.place.run([&]<class Backend>(const Backend& backend) {
        return Fitted{
            Estimator::sharing(Kind<Scalar, Backend>(parameters, backend).fit(rows, options))};
      });
    });
  }

  static Fitted train_plainly(const Fit& fit, const Data& data) {
    return train(fit, data, [](const auto&) {});
  }

  static Fitted of(const Parameters& parameters, Model model) {
    struct Adopter : Estimator {
      using Estimator::adopt;
      using Estimator::Estimator;
    } adopter(parameters);
    adopter.adopt(std::move(model), {});
    return {adopter};
  }

  static Fitted read(const ModelFile& file) { return {Estimator::read(file)}; }

  /// Calls `work` with the estimator for these rows and this place.
  template <class Scalar, class Work>
  auto apply(const Dataset<Scalar>& /*rows*/, const Place& place, const Work& work) const {
    return place.run([&]<class Backend>(const Backend& backend) {
      return work(Kind<Scalar, Backend>::sharing(estimator, backend));
    });
  }
};

/// Binds a method whose arguments are the rows, n_jobs, the device and `Extra`.
template <class Self, class... Extra>
void def_on_rows(nb::class_<Self>& bound, const char* name,
                 nb::object (*method)(const Self&, nb::handle, nb::handle, nb::handle, Extra...)) {
  bound.def(name, method, nb::arg().none(), nb::arg().none(), nb::arg().none(),
            std::conditional_t<true, nb::arg, Extra>()...);
}

template <template <class, class> class Kind>
nb::class_<Fitted<Kind>> bind_fitted(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  nb::class_<Self> bound(module, name);
  bound.attr("name") = std::string(Self::Estimator::name);
  return bound
      .def_static("defaults", [] { return describe_parameters(typename Self::Parameters{}); })
      .def_static(
          "check",
          [](const Settings& settings) { parameters_from<typename Self::Parameters>(settings); })
      .def_static("load",
                  [](const ModelFile& file) { return unlocked([&] { return Self::read(file); }); })
      .def("save", [](const Self& self,
                      const std::string& path) { unlocked([&] { self.estimator.save(path); }); })
      .def_prop_ro(
          "parameters",
          [](const Self& self) { return describe_parameters(self.estimator.parameters()); })
      .def_prop_ro("columns", [](const Self& self) { return self.model().schema.columns; })
      .def_prop_ro("column_names",
                   [](const Self& self) { return self.model().schema.column_names; })
      .def_prop_ro("categorical",
                   [](const Self& self) {
                     const Schema& schema = self.model().schema;
                     std::vector<std::size_t> columns;
                     for (std::size_t column = 0; column < schema.categories.size(); ++column) {
                       if (schema.is_categorical(column)) columns.push_back(column);
                     }
                     return columns;
                   })
      .def("__getstate__",
           [](const Self& self) {
             std::string bytes;
             self.estimator.write([&](std::string_view part) { bytes += part; });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Self* self, const nb::bytes& state) {
        new (self) Self(Self::read(
            ModelFile(FileBytes::from_string({state.c_str(), state.size()}, "the pickle"))));
      });
}

}  // namespace snapml::python
