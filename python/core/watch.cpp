// In scikit-learn a model is its attributes, and users assign to them or write into them. A watch
// tells, in a fraction of a microsecond for most models, whether a native model still says the
// same.

#include <deque>

#include "arrays.hpp"
#include "module.hpp"

namespace snapml::python {
namespace {

class Watch {
 public:
  Watch() = default;
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  /// From now on this name must stay bound to the same object, or unbound.
  void add_name(const nb::dict& attributes, const nb::str& name) {
    bindings_.emplace_back(name, nb::borrow(PyDict_GetItem(attributes.ptr(), name.ptr())));
  }

  /// And this contiguous array must keep its bytes.
  void add_array(nb::handle array) {
    copies_.emplace_back(arrays_.emplace_back(array, PyBUF_ANY_CONTIGUOUS).bytes());
  }

  bool finds_no_change(const nb::dict& attributes) const {
    for (const auto& [name, object] : bindings_) {
      if (PyDict_GetItem(attributes.ptr(), name.ptr()) != object.ptr()) return false;
    }
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      if (arrays_[i].bytes() != copies_[i]) return false;
    }
    return true;
  }

 private:
  std::vector<std::pair<nb::str, nb::object>> bindings_;
  std::deque<Memory> arrays_;
  std::vector<std::string> copies_;
};

}  // namespace

void bind_watch(nb::module_& module) {
  nb::class_<Watch>(module, "Watch")
      .def(nb::init<>())
      .def("add_name", &Watch::add_name)
      .def("add_array", &Watch::add_array)
      .def("finds_no_change", &Watch::finds_no_change);
}

}  // namespace snapml::python
