#include "data.hpp"

#include "module.hpp"

namespace snapml::python {
namespace {

using Indices = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

IndexView to_indices(const Indices& indices) {
  if (indices.dtype() == nb::dtype<std::int32_t>())
    return static_cast<const std::int32_t*>(indices.data());
  if (indices.dtype() == nb::dtype<std::int64_t>())
    return static_cast<const std::int64_t*>(indices.data());
  throw DataError("sparse indices must be int32 or int64");
}

nb::object dense_data(nb::handle array) {
  const auto cells = hold(array, PyBUF_RECORDS_RO);
  nb::object made = visit_matrix(*cells, [&]<class Scalar>(const MatrixView<Scalar>& view) {
    Dataset<Scalar> data(view);
    data.storage = cells;
    return nb::cast(Data{data});
  });
  if (!made.is_valid()) throw nb::type_error("the matrix must be of aligned floats or doubles");
  return made;
}

template <class Scalar>
Data sparse_data(bool by_row, std::size_t rows, std::size_t columns, const Indices& starts,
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

void describe_columns(Data& given, const std::vector<std::string>& names,
                      const std::vector<Names>& categories) {
  std::visit(
      [&](auto& data) {
        data.schema.column_names = names;
        data.schema.categories = categories;
        // As in a file, a number in a column of categories is a name and not a code.
        data.schema.file_columns = static_cast<std::int64_t>(data.columns());
      },
      given.any);
}

void label_rows(Data& given, nb::handle targets, const Names& class_names, nb::handle weights,
                nb::handle offsets) {
  std::visit(
      [&](auto& data) {
        data.targets = to_values(targets);
        data.weights = to_values(weights);
        data.offsets = to_values(offsets);
        data.schema.class_names = class_names;
      },
      given.any);
}

void check_entries(const Data& given) {
  given.visit([](const auto& data) { detail::check_structure(data.features); });
}

}  // namespace

void bind_data(nb::module_& module) {
  nb::class_<Data>(module, "Data")
      .def_static("dense", &dense_data)
      .def_static("sparse", &sparse_data<float>)
      .def_static("sparse", &sparse_data<double>)
      .def("check_entries", &check_entries)
      .def("describe", &describe_columns)
      .def("label", &label_rows, "targets"_a = nb::none(), "class_names"_a = Names(),
           "weights"_a = nb::none(), "offsets"_a = nb::none());
}

}  // namespace snapml::python
