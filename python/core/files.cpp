// Data files to and from arrays.

#include "data.hpp"
#include "place.hpp"
#include "snapml/io/load.hpp"
#include "snapml/io/save.hpp"

namespace snapml::python {
namespace {

/// A dense array, or the arguments of SciPy's CSR. They are the caller's to write to, so what is
/// mapped from a file is copied.
template <class Scalar>
nb::object features_to_numpy(Dataset<Scalar> data, bool is_parsed) {
  const MatrixView<Scalar> matrix = data.features;
  if (!matrix.is_sparse()) {
    const NewArray cells(sizeof(Scalar) == 4 ? NumPy::get().float32 : NumPy::get().float64,
                         matrix.rows * matrix.columns);
    matrix.for_each_stored(
        [&, to = cells.memory.items<Scalar>()](std::size_t row, std::size_t column, Scalar value) {
          to[row * matrix.columns + column] = value;
        });
    return cells.array.attr("reshape")(matrix.rows, matrix.columns);
  }
  if (!is_parsed) {
    data.adopt(
        detail::collect_csr<Scalar>(matrix.rows, [&](auto emit) { matrix.for_each_stored(emit); }),
        matrix.columns);
  }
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
  const auto copy_of = [](const Values& values) {
    return to_numpy(std::vector<double>(values.begin(), values.end()));
  };
  nb::dict parts;
  parts["features"] = features_to_numpy(data, options.format == FileFormat::svmlight);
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
