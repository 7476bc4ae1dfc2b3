// pysnapml._core: arrays in, arrays out. The Python side gives it scikit-learn's manners.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <variant>

#include "snapml/snapml.hpp"

namespace nb = nanobind;
using namespace nb::literals;
using namespace snapml;

namespace {

template <class Item>
using Vector = nb::ndarray<const Item, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A NumPy array of `items`, which `owner` keeps alive.
template <class Item>
nb::object share(const Item* items, std::initializer_list<std::size_t> shape,
                 std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nb::ndarray<nb::numpy, Item>(const_cast<Item*>(items), shape, keeper).cast();
}

nb::object to_numpy(Table table) {
  const auto owned = std::make_shared<Table>(std::move(table));
  return share(owned->values.data(), {owned->rows, owned->columns}, owned);
}

nb::object to_numpy(LeafIndices leaves) {
  const auto owned = std::make_shared<LeafIndices>(std::move(leaves));
  return share(owned->values.data(), {owned->rows, owned->trees}, owned);
}

template <class Array>
Values to_values(const std::optional<Array>& array) {
  return array ? Values(std::span(array->data(), array->size()), std::make_shared<Array>(*array))
               : Values();
}

IndexView to_indices(const Indices& indices) {
  if (indices.dtype() == nb::dtype<std::int32_t>())
    return static_cast<const std::int32_t*>(indices.data());
  if (indices.dtype() == nb::dtype<std::int64_t>())
    return static_cast<const std::int64_t*>(indices.data());
  throw DataError("sparse indices must be int32 or int64");
}

/// Borrows its arrays, and keeps them alive.
struct Data {
  AnyDataset any;

  template <class Scalar>
  static Data dense(const nb::ndarray<const Scalar, nb::ndim<2>, nb::device::cpu>& cells) {
    Dataset<Scalar> data(MatrixView<Scalar>::strided(cells.data(), cells.shape(0), cells.shape(1),
                                                     cells.stride(0), cells.stride(1)));
    data.storage = std::make_shared<std::decay_t<decltype(cells)>>(cells);
    return {data};
  }

  template <class Scalar>
  static Data sparse(bool by_row, std::size_t rows, std::size_t columns, const Indices& starts,
                     const Indices& indices, const Vector<Scalar>& values) {
    const std::size_t lines = by_row ? rows : columns;
    if (starts.size() != lines + 1 ||
        to_indices(starts)[lines] > std::min(indices.size(), values.size())) {
      throw DataError("the arrays of the sparse matrix do not match its shape");
    }
    Dataset<Scalar> data((by_row ? MatrixView<Scalar>::csr : MatrixView<Scalar>::csc)(
        rows, columns, to_indices(starts), to_indices(indices), values.data()));
    data.storage =
        std::make_shared<std::tuple<Indices, Indices, Vector<Scalar>>>(starts, indices, values);
    return {data};
  }

  void describe(const std::vector<std::string>& names, const std::vector<Names>& categories) {
    std::visit(
        [&](auto& data) {
          data.schema.column_names = names;
          data.schema.categories = categories;
          // As in a file, a number in a column of categories is a name and not a code.
          data.schema.file_columns = static_cast<std::int64_t>(data.columns());
        },
        any);
  }

  void label(const std::optional<Vector<double>>& targets, const Names& class_names,
             const std::optional<Vector<double>>& weights,
             const std::optional<Vector<double>>& offsets) {
    std::visit(
        [&](auto& data) {
          data.targets = to_values(targets);
          data.weights = to_values(weights);
          data.offsets = to_values(offsets);
          data.schema.class_names = class_names;
        },
        any);
  }
};

/// A fitted estimator of any kind. It predicts for data of either scalar.
template <template <class, class> class Estimator>
struct Fitted {
  using Parameters = typename Estimator<double, Cpu>::Parameters;

  Estimator<double, Cpu> estimator;

  static Fitted fit(const std::map<std::string, std::string>& settings, int threads,
                    const Data& data, const Data* validation, const Fitted* earlier,
                    const nb::object& callback) {
    Parameters parameters;
    for (const auto& [name, value] : settings) set_parameter(parameters, name, value);
    const nb::gil_scoped_release unlocked;
    return std::visit(
        [&]<class Scalar>(const Dataset<Scalar>& rows) {
          typename Estimator<Scalar, Cpu>::Options options;
          if constexpr (std::same_as<Parameters, SnapBoostParameters>) {
            if (validation != nullptr)
              options.validation = &std::get<Dataset<Scalar>>(validation->any);
          }
          if constexpr (requires { options.continue_from; }) {
            if (earlier != nullptr) options.continue_from = &earlier->estimator.model();
          }
          options.callback = [&, checked = 0.0](const Progress& progress) mutable {
            // Taking the lock every round would slow small fits in other threads.
            if (callback.is_none() && progress.seconds < checked + 0.05) return true;
            checked = progress.seconds;
            const nb::gil_scoped_acquire locked;
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
            return callback.is_none() ||
                   nb::cast<bool>(callback(nb::cast(progress, nb::rv_policy::copy)));
          };
          return Fitted{Estimator<double, Cpu>::sharing(
              Estimator<Scalar, Cpu>(parameters, {threads}).fit(rows, options))};
        },
        data.any);
  }

  static Fitted read(const FileBytes& file) {
    return {Estimator<double, Cpu>::read(ModelFile(file))};
  }

  template <class Predict>
  nb::object predict(const Data& data, int threads, const Predict& how) const {
    const auto unlocked = [&]<class Scalar>(const Dataset<Scalar>& rows) {
      const nb::gil_scoped_release released;
      return how(Estimator<Scalar, Cpu>::sharing(estimator, {threads}), rows);
    };
    return to_numpy(std::visit(unlocked, data.any));
  }
};

template <template <class, class> class Estimator>
nb::class_<Fitted<Estimator>> bind_estimator(nb::module_& module, const char* name) {
  using Self = Fitted<Estimator>;
  const auto model = [](const Self& self) -> const auto& { return self.estimator.model(); };
  nb::class_<Self> bound(module, name);
  if constexpr (requires(Self self, Dataset<double> rows) { self.estimator.predict_proba(rows); }) {
    bound.def("predict_proba", [](const Self& self, const Data& data, int threads) {
      return self.predict(data, threads, [](const auto& fitted, const auto& rows) {
        return fitted.predict_proba(rows);
      });
    });
  }
  return bound
      .def_static("fit", &Self::fit, "settings"_a, "threads"_a, "data"_a, "validation"_a.none(),
                  "earlier"_a.none(), "callback"_a.none())
      .def_static("load", [](const std::string& path) { return Self::read(FileBytes::open(path)); })
      .def("save", [](const Self& self, const std::string& path) { self.estimator.save(path); })
      .def("predict",
           [](const Self& self, const Data& data, int threads) {
             return self.predict(data, threads, [](const auto& fitted, const auto& rows) {
               return Table{rows.rows(), 1, fitted.predict(rows)};
             });
           })
      .def("predict_raw",
           [](const Self& self, const Data& data, int threads) {
             return self.predict(data, threads, [](const auto& fitted, const auto& rows) {
               return fitted.predict_raw(rows);
             });
           })
      .def_prop_ro(
          "parameters",
          [](const Self& self) { return describe_parameters(self.estimator.parameters()); })
      .def_prop_ro(
          "history", [](const Self& self) { return self.estimator.history(); }, nb::rv_policy::move)
      .def_prop_ro("columns", [=](const Self& self) { return model(self).schema.columns; })
      .def_prop_ro("column_names",
                   [=](const Self& self) { return model(self).schema.column_names; })
      .def_prop_ro("has_categories",
                   [=](const Self& self) { return !model(self).schema.categories.empty(); })
      .def_prop_ro("classes", [=](const Self& self) { return model(self).classes; })
      .def_prop_ro("class_names", [=](const Self& self) { return model(self).schema.class_names; })
      .def("__getstate__",
           [](const Self& self) {
             std::string bytes;
             self.estimator.write([&](std::string_view part) { bytes += part; });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Self* self, const nb::bytes& state) {
        new (self)
            Self(Self::read(FileBytes::from_string({state.c_str(), state.size()}, "the pickle")));
      });
}

template <template <class, class> class Estimator>
void bind_trees(nb::module_& module, const char* name) {
  using Self = Fitted<Estimator>;
  auto bound = bind_estimator<Estimator>(module, name);
  bound
      .def("apply",
           [](const Self& self, const Data& data, int threads) {
             return self.predict(data, threads, [](const auto& fitted, const auto& rows) {
               return fitted.apply(rows);
             });
           })
      .def("export_text",
           [](const Self& self, std::size_t tree) { return self.estimator.export_text(tree); })
      .def("export_graphviz",
           [](const Self& self, std::size_t tree) { return self.estimator.export_graphviz(tree); })
      .def_prop_ro("depth", [](const Self& self) { return self.estimator.depth(); })
      .def_prop_ro("nodes",
                   [](const Self& self) { return self.estimator.model().forest.nodes.size(); })
      .def_prop_ro("feature_importances",
                   [](const Self& self) { return self.estimator.feature_importances(); });
  if constexpr (requires(Self self) { self.estimator.rounds(); })
    bound.def_prop_ro("rounds", [](const Self& self) { return self.estimator.rounds(); });
  if constexpr (requires(Self self) { self.estimator.oob_score(); })
    bound.def_prop_ro("oob_score", [](const Self& self) { return self.estimator.oob_score(); });
}

template <template <class, class> class Estimator>
void bind_linear(nb::module_& module, const char* name) {
  using Self = Fitted<Estimator>;
  bind_estimator<Estimator>(module, name)
      .def("coef", [](const Self& self) { return to_numpy(self.estimator.coef()); })
      .def_prop_ro("intercept", [](const Self& self) { return self.estimator.intercept(); })
      .def("feature_names", [](const Self& self) { return self.estimator.feature_names(); })
      .def_prop_ro("iterations",
                   [](const Self& self) { return self.estimator.model().outcome.iterations; })
      .def_prop_ro("objective",
                   [](const Self& self) { return self.estimator.model().outcome.objective; })
      .def_prop_ro("gap", [](const Self& self) { return self.estimator.model().outcome.gap; })
      .def_prop_ro("shortfall", [](const Self& self) {
        return self.estimator.converged()
                   ? ""
                   : self.estimator.model().outcome.shortfall(self.estimator.parameters());
      });
}

/// Returns the CSR arrays, the width and the labels.
template <class Scalar>
nb::tuple load_svmlight(const std::string& path, std::optional<int> index_base, int threads) {
  Dataset<Scalar> data;
  {
    const nb::gil_scoped_release unlocked;
    data = load<Scalar>(
        path, {.format = FileFormat::svmlight, .index_base = index_base, .threads = threads});
  }
  if (!data.schema.class_names.empty() || data.dropped_rows > 0 ||
      data.targets.size() != data.rows()) {
    throw DataError(path + " has a label that is missing or is not a number");
  }
  const auto& csr = *static_cast<const detail::CsrStorage<Scalar>*>(data.storage.get());
  const std::size_t entries = csr.starts.back();
  return nb::make_tuple(
      share(csr.values.data(), {entries}, data.storage),
      share(reinterpret_cast<const std::int32_t*>(csr.indices.data()), {entries}, data.storage),
      share(reinterpret_cast<const std::int64_t*>(csr.starts.data()), {csr.starts.size()},
            data.storage),
      data.columns(),
      share(data.targets.data(), {data.rows()}, std::make_shared<Values>(data.targets)));
}

void translate_error(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    // A message may quote bytes from a file that are not UTF-8.
    const std::string_view message = thrown.what();
    const nb::object text =
        nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
    PyErr_SetObject(
        dynamic_cast<const FileError*>(&thrown) != nullptr ? PyExc_OSError : PyExc_ValueError,
        text.ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's signature
  nb::register_exception_translator(translate_error);
  module.attr("version") = SNAPML_VERSION;

  nb::class_<ParameterDescription>(module, "Parameter")
      .def_ro("name", &ParameterDescription::name)
      .def_ro("kind", &ParameterDescription::kind)
      .def_ro("value", &ParameterDescription::value)
      .def_ro("allowed", &ParameterDescription::allowed)
      .def_ro("help", &ParameterDescription::help);
  module.def("snapboost_parameters", [] { return describe_parameters(SnapBoostParameters{}); });
  module.def("tree_parameters", [] { return describe_parameters(DecisionTreeParameters{}); });
  module.def("forest_parameters", [] { return describe_parameters(RandomForestParameters{}); });
  module.def("linear_parameters", [] { return describe_parameters(LinearParameters{}); });

  nb::class_<Progress>(module, "Progress")
      .def_ro("trial", &Progress::trial)
      .def_ro("trials", &Progress::trials)
      .def_ro("round", &Progress::round)
      .def_ro("most_rounds", &Progress::most_rounds)
      .def_ro("seconds", &Progress::seconds)
      .def_ro("validation", &Progress::validation)
      .def_ro("objective", &Progress::objective)
      .def_ro("gap", &Progress::gap);

  nb::class_<Data>(module, "Data")
      .def_static("dense", &Data::dense<float>, "cells"_a.noconvert())
      .def_static("dense", &Data::dense<double>, "cells"_a.noconvert())
      .def_static("sparse", &Data::sparse<float>)
      .def_static("sparse", &Data::sparse<double>)
      .def("describe", &Data::describe)
      .def("label", &Data::label, "targets"_a.none(), "class_names"_a, "weights"_a.none(),
           "offsets"_a.none());

  bind_trees<SnapBoostRegressor>(module, "SnapBoostRegressor");
  bind_trees<SnapBoostClassifier>(module, "SnapBoostClassifier");
  bind_trees<DecisionTreeRegressor>(module, "DecisionTreeRegressor");
  bind_trees<DecisionTreeClassifier>(module, "DecisionTreeClassifier");
  bind_trees<RandomForestRegressor>(module, "RandomForestRegressor");
  bind_trees<RandomForestClassifier>(module, "RandomForestClassifier");
  bind_linear<LinearRegression>(module, "LinearRegression");
  bind_linear<LogisticRegression>(module, "LogisticRegression");
  bind_linear<SupportVectorMachine>(module, "SupportVectorMachine");

  module.def("load_svmlight_float32", &load_svmlight<float>, "path"_a, "index_base"_a.none(),
             "threads"_a);
  module.def("load_svmlight_float64", &load_svmlight<double>, "path"_a, "index_base"_a.none(),
             "threads"_a);
}
