// Python's matrices as datasets, without a copy.
#pragma once

#include <optional>
#include <variant>

#include "arrays.hpp"
#include "snapml/core/dataset.hpp"

namespace snapml::python {

/// Borrows its arrays, and keeps them alive.
struct Data {
  std::variant<Dataset<float>, Dataset<double>> any;

  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return std::visit(visitor, any);
  }
};

/// Calls `visitor` with a view of a matrix of aligned floats or doubles. Returns a null object for
/// any other array.
template <class Visitor>
nb::object visit_matrix(const Memory& cells, const Visitor& visitor) {
  const auto visit_as = [&]<class Scalar>(Scalar /*tag*/) -> nb::object {
    constexpr std::ptrdiff_t size = sizeof(Scalar);
    const auto address = reinterpret_cast<std::intptr_t>(cells->buf);
    if ((address | cells->strides[0] | cells->strides[1]) % size != 0) return {};
    return visitor(MatrixView<Scalar>::strided(cells.items<Scalar>(), cells.extent(0),
                                               cells.extent(1), cells->strides[0] / size,
                                               cells->strides[1] / size));
  };
  if (cells->ndim != 2) return {};
  if (cells.format() == "f") return visit_as(float{});
  return cells.format() == "d" ? visit_as(double{}) : nb::object();
}

/// Calls `visitor` with a dataset, if `rows` is a Data or an array that has nothing to be checked
/// or converted. Otherwise it returns None, and Python does that and asks again.
template <class Visitor>
nb::object visit_rows(nb::handle rows, const Schema& model, const Visitor& visitor) {
  if (!rows.type().is(NumPy::get().array_type))
    return nb::isinstance<Data>(rows) ? nb::cast<const Data&>(rows).visit(visitor) : nb::none();
  if (!model.column_names.empty() || !model.categories.empty()) return nb::none();
  std::optional<Memory> cells;
  try {
    cells.emplace(rows, PyBUF_RECORDS_RO);
  } catch (const nb::python_error&) {
    return nb::none();
  }
  const nb::object result = visit_matrix(*cells, [&]<class Scalar>(const MatrixView<Scalar>& view) {
    return view.rows > 0 && view.columns == model.columns ? visitor(Dataset<Scalar>(view))
                                                          : nb::object();
  });
  return result.is_valid() ? result : nb::none();
}

/// The only row of a dense dataset, if a model can take that as it is.
template <class Scalar>
std::optional<RowView<Scalar>> single_row(const Dataset<Scalar>& data, const Schema& model) {
  if (data.rows() != 1 || data.features.is_sparse() || !data.offsets.empty() ||
      !data.schema.categories.empty() || !model.categories.empty())
    return std::nullopt;
  RowView<Scalar> row(data.features.values, data.columns());
  row.stride = data.features.column_stride;
  return row;
}

}  // namespace snapml::python
