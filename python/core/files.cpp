// Data files to and from arrays.

#include "data.hpp"
#include "place.hpp"
#include "snapml/io/load.hpp"
#include "snapml/io/save.hpp"

namespace snapml::python {
namespace {

/// `dtype` has the size of an item.
template <class Item>
nb::object copy_to_numpy(const detail::ThreadTeam& team, const Item* items, std::size_t count,
                         nb::handle dtype) {
  const NewArray copy(dtype, count);
  team.run_blocks(count, 1 << 17, [&](detail::Interval some, std::size_t) {
    std::copy_n(items + some.begin, some.size(), copy.memory.items<Item>() + some.begin);
  });
  return copy.array;
}

/// A dense array, or the arguments of SciPy's CSR. They are the caller's to write to, so what is
/// mapped from a file is copied.
template <class Scalar>
nb::object features_to_numpy(const detail::ThreadTeam& team, Dataset<Scalar> data, bool is_parsed) {
  const MatrixView<Scalar> matrix = data.features;
  const NumPy& numpy = NumPy::get();
  const nb::handle dtype = sizeof(Scalar) == 4 ? numpy.float32 : numpy.float64;
  if (!matrix.is_sparse()) {
    return copy_to_numpy(team, matrix.values, matrix.rows * matrix.columns, dtype)
        .attr("reshape")(matrix.rows, matrix.columns,
                         "order"_a = matrix.column_stride == 1 ? "C" : "F");
  }
  if (!is_parsed && matrix.layout == Layout::csr && !matrix.implicit_values &&
      matrix.starts[0] == 0) {
    const std::size_t entries = matrix.starts[matrix.rows];
    const auto copy_of = [&](IndexView view, std::size_t count) {
      return view.visit([&](const auto* items) {
        return copy_to_numpy(team, items, count, sizeof(*items) == 4 ? numpy.int32 : numpy.int64);
      });
    };
    return nb::make_tuple(copy_to_numpy(team, matrix.values, entries, dtype),
                          copy_of(matrix.indices, entries),
                          copy_of(matrix.starts, matrix.rows + 1));
  }
  if (!is_parsed) data.adopt(detail::to_csr(matrix), matrix.columns);
  const auto& csr = *static_cast<const detail::CsrStorage<Scalar>*>(data.storage.get());
  const std::size_t entries = csr.starts.back();
  return nb::make_tuple(
      share(csr.values.data(), {entries}, data.storage),
      share(reinterpret_cast<const std::int32_t*>(csr.indices.data()), {entries}, data.storage),
      share(reinterpret_cast<const std::int64_t*>(csr.starts.data()), {csr.starts.size()},
            data.storage));
}

template <class Scalar>
nb::dict load_rows(const FileBytes& file, const LoadOptions& options) {
  const Dataset<Scalar> data = unlocked([&] { return load<Scalar>(file, options); });
  const detail::ThreadTeam team(options.threads);
  const auto copy_of = [&](const Values& values) {
    return copy_to_numpy(team, values.data(), values.size(), NumPy::get().float64);
  };
  nb::dict parts;
  parts["features"] = features_to_numpy(team, data, options.format == FileFormat::svmlight);
  parts["shape"] = nb::make_tuple(data.rows(), data.columns());
  parts["targets"] = copy_of(data.targets);
  parts["sample_weight"] = copy_of(data.weights);
  parts["offset"] = copy_of(data.offsets);
  parts["column_names"] = data.schema.column_names;
  parts["categories"] = data.schema.categories;
  parts["class_names"] = data.schema.class_names;
  parts["dropped_rows"] = data.dropped_rows;
  return parts;
}

nb::dict load_svmlight(const std::string& path, bool in_floats, std::optional<int> index_base,
                       nb::handle n_jobs) {
  return (in_floats ? load_rows<float> : load_rows<double>)(FileBytes::open(path),
                                                            {.format = FileFormat::svmlight,
                                                             .index_base = index_base,
                                                             .threads = threads_for(n_jobs)});
}

nb::dict load_snap(const std::string& path, nb::handle n_jobs) {
  const FileBytes file = FileBytes::open(path);
  const LoadOptions options{.format = detect_format(file), .threads = threads_for(n_jobs)};
  if (options.format != FileFormat::snap && options.format != FileFormat::ibm_snap)
    throw FileError(path + " is text, not a snap file");
  return (detail::snap_scalar_bytes(file) == 8 ? load_rows<double> : load_rows<float>)(file,
                                                                                       options);
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_svmlight", &load_svmlight, "path"_a, "in_floats"_a, "index_base"_a.none(),
             "n_jobs"_a.none());
  module.def("load_snap", &load_snap, "path"_a, "n_jobs"_a.none());
  module.def("save_snap", [](const Data& data, const std::string& path, bool as_ibm) {
    const SaveOptions options{as_ibm ? FileFormat::ibm_snap : FileFormat::snap};
    unlocked([&] { data.visit([&](const auto& rows) { save(rows, path, options); }); });
  });
  nb::class_<ModelFile>(module, "ModelFile")
      .def("__init__",
           [](ModelFile* self, const std::string& path) {
             unlocked([&] { new (self) ModelFile(FileBytes::open(path)); });
           })
      .def_prop_ro("estimator", &ModelFile::estimator);
}

}  // namespace snapml::python
