// pysnapml._core: arrays in, arrays out. The Python side gives it scikit-learn's manners.

#include "module.hpp"

#include "fitted.hpp"
#include "snapml/core/version.hpp"

namespace snapml::python {
namespace {

void translate_error(const std::exception_ptr& error, void* input_error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    // A message may quote bytes from a file that are not UTF-8.
    const std::string_view message = thrown.what();
    const nb::object text =
        nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
    PyObject* kind = PyExc_RuntimeError;
    if (dynamic_cast<const FileError*>(&thrown) != nullptr) kind = PyExc_OSError;
    if (dynamic_cast<const DataError*>(&thrown) != nullptr ||
        dynamic_cast<const ParameterError*>(&thrown) != nullptr)
      kind = static_cast<PyObject*>(input_error);
    PyErr_SetObject(kind, text.ptr());
  }
}

void bind_fits(nb::module_& module) {
  nb::class_<ParameterDescription>(module, "Parameter")
      .def_ro("name", &ParameterDescription::name)
      .def_ro("kind", &ParameterDescription::kind)
      .def_ro("value", &ParameterDescription::value)
      .def_ro("allowed", &ParameterDescription::allowed)
      .def_ro("help", &ParameterDescription::help);
  nb::class_<Progress>(module, "Progress", "Where a fit stands after a round.")
      .def_ro("trial", &Progress::trial)
      .def_ro("trials", &Progress::trials)
      .def_ro("round", &Progress::round)
      .def_ro("most_rounds", &Progress::most_rounds)
      .def_ro("seconds", &Progress::seconds)
      .def_ro("validation", &Progress::validation)
      .def_ro("objective", &Progress::objective)
      .def_ro("gap", &Progress::gap);
  nb::class_<Communicator>(module, "Communicator")
      .def_prop_ro("rank", &Communicator::rank)
      .def("total",
           [](Communicator& ranks, double own) {
             return unlocked([&] { return detail::sum_real(ranks, own); });
           })
      .def("refuse", [](Communicator& ranks, const std::string& message) {
        unlocked([&] { ranks.tell_if_failing([&] { throw DataError(message); }); });
      });
  nb::class_<Place>(module, "Place")
      .def(nb::init<nb::handle, nb::handle>(), "n_jobs"_a.none(), "device"_a.none());
  nb::class_<Fit>(module, "Fit")
      .def(nb::init<Settings, Place, Communicator*, nb::object>(), "settings"_a, "place"_a,
           "communicator"_a.none(), "callback"_a.none(), nb::keep_alive<1, 4>());
}

}  // namespace
}  // namespace snapml::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's signature
  using namespace snapml::python;
  PyObject* input_error = PyErr_NewExceptionWithDoc("pysnapml._core.InputError",
                                                    "The library refuses a parameter or the data.",
                                                    PyExc_ValueError, nullptr);
  module.attr("InputError") = nb::handle(input_error);
  nb::register_exception_translator(translate_error, input_error);
  // Estimators that live until the interpreter ends are no fault.
  nb::set_leak_warnings(false);
  NumPy::get();
  module.attr("version") = SNAPML_VERSION;
  bind_fits(module);
  bind_data(module);
  bind_linear_models(module);
  bind_tree_models(module);
  bind_unsupervised_models(module);
  bind_searches(module);
  bind_files(module);
  bind_metrics(module);
  bind_watch(module);
}
