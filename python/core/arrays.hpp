// NumPy arrays in and out.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <string_view>
#include <vector>

#include "snapml/core/values.hpp"

namespace snapml::python {

namespace nb = nanobind;

template <class Item>
using Vector = nb::ndarray<const Item, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

/// What is used of NumPy. It is never released, because Python may have ended by then.
struct NumPy {
  nb::module_ module = nb::module_::import_("numpy");
  nb::object array_type = module.attr("ndarray");
  nb::object empty = module.attr("empty");
  nb::object float32 = module.attr("dtype")("float32");
  nb::object float64 = module.attr("dtype")("float64");
  nb::object int32 = module.attr("dtype")("int32");
  nb::object int64 = module.attr("dtype")("int64");
  nb::str dtype{"dtype"};

  static const NumPy& get() {
    static const NumPy& numpy = *new NumPy;
    return numpy;
  }
};

/// An array's memory, which stays where it is while this lives. It is quicker to get than an
/// nb::ndarray by more than one row takes to predict. Making and destroying it need the GIL.
class Memory {
 public:
  Memory(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { PyBuffer_Release(&view_); }

  const Py_buffer* operator->() const { return &view_; }
  std::string_view format() const { return view_.format; }
  std::size_t extent(int axis) const { return static_cast<std::size_t>(view_.shape[axis]); }
  std::string_view bytes() const { return {items<char>(), static_cast<std::size_t>(view_.len)}; }

  template <class Item>
  Item* items() const {
    return static_cast<Item*>(view_.buf);
  }

 private:
  Py_buffer view_{};
};

/// Memory that may be let go without the GIL.
inline std::shared_ptr<const Memory> hold(nb::handle array, int flags) {
  return {new Memory(array, flags), [](const Memory* memory) {
            const nb::gil_scoped_acquire locked;
            delete memory;
          }};
}

/// A new array, whose items are yet to be written. With no `columns` it has one dimension.
struct NewArray {
  nb::object array;
  Memory memory{array, PyBUF_WRITABLE};

  NewArray(nb::handle dtype, std::size_t rows, std::size_t columns = 0)
      : array(columns == 0 ? NumPy::get().empty(rows, dtype)
                           : NumPy::get().empty(nb::make_tuple(rows, columns), dtype)) {}
};

/// An array of `items`, which `owner` keeps alive.
template <class Item>
nb::object share(const Item* items, std::initializer_list<std::size_t> shape,
                 std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nb::ndarray<nb::numpy, Item>(const_cast<Item*>(items), shape, keeper).cast();
}

template <class Item>
nb::object to_numpy(std::vector<Item> items, std::initializer_list<std::size_t> shape) {
  // NumPy takes a null pointer as a request to allocate.
  items.reserve(1);
  const auto owned = std::make_shared<std::vector<Item>>(std::move(items));
  return share(owned->data(), shape, owned);
}

template <class Item>
nb::object to_numpy(std::vector<Item> items) {
  const std::size_t size = items.size();
  return to_numpy(std::move(items), {size});
}

/// Sharing takes several microseconds, so a small table is copied.
inline nb::object to_numpy(Table table) {
  if (table.columns > 0 && table.values.size() <= 1024) {
    const NewArray copy(NumPy::get().float64, table.rows, table.columns);
    std::copy(table.values.begin(), table.values.end(), copy.memory.items<double>());
    return copy.array;
  }
  return to_numpy(std::move(table.values), {table.rows, table.columns});
}

/// Of a contiguous array of doubles, which they keep alive, or of None.
inline Values to_values(nb::handle array) {
  if (array.is_none()) return {};
  const auto memory = hold(array, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
  if (memory->format() != "d") throw nb::type_error("the array must be of aligned doubles");
  return {std::span(memory->items<const double>(), memory->bytes().size() / sizeof(double)),
          memory};
}

}  // namespace snapml::python
