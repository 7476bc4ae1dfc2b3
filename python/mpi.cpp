// pysnapml._mpi. It is a module of its own, so that only programs that use MPI load its library.

#include "snapml/comm/mpi.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>

namespace nb = nanobind;

NB_MODULE(_mpi, module) {  // NOLINT(performance-unnecessary-value-param): the macro's signature
  module.def("library_version", [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    return std::string(text.data());
  });
  // Fortran's handle is an integer in every MPI.
  nb::class_<snapml::Mpi, snapml::Communicator>(module, "Mpi")
      .def("__init__",
           [](snapml::Mpi* self, MPI_Fint handle) {
             const nb::gil_scoped_release released;
             new (self) snapml::Mpi(MPI_Comm_f2c(handle));
           })
      // Ending is collective, so it must not wait for the last reference to go.
      .def("close", [](nb::handle self) { nb::inst_destruct(self); });
}
