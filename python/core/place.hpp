// Runs work on the threads and the device that Python names, without the GIL.
#pragma once

#include "module.hpp"
#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/cuda.hpp"

namespace snapml::python {

namespace nb = nanobind;

#ifdef SNAPML_PYTHON_HAS_CUDA
inline constexpr bool has_cuda = true;
#else
inline constexpr bool has_cuda = false;
#endif

/// Calls `work` without the GIL, but lets Python's signal handlers run, and end it by raising.
template <class Work>
auto unlocked(const Work& work) {
  const auto handle_signals = [] {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const detail::Interruption interruption(handle_signals);
  const nb::gil_scoped_release released;
  return work();
}

/// As in joblib, -2 is all but one. None and -1 are left to the library.
inline int threads_for(nb::handle n_jobs) {
  int count = -1;
  if (!n_jobs.is_none() && (!nb::try_cast(n_jobs, count) || count == 0)) {
    throw std::invalid_argument(detail::concat("n_jobs is ", nb::repr(n_jobs).c_str(),
                                               "; it must be None or a whole number other than 0"));
  }
  if (count >= -1) return std::max(count, 0);
  return std::max(static_cast<int>(detail::ThreadTeam(0).size()) + 1 + count, 1);
}

class Place {
 public:
  /// `device` is "cpu", "cuda", or "cuda:" and the numbers of devices.
  Place(nb::handle n_jobs, nb::handle device) : threads_(threads_for(n_jobs)) {
    const nb::str text(device);
    const std::string_view name = text.c_str();
    if (name == "cpu") return;
    if (name == "cuda") device_ids_.emplace();
    if (name.starts_with("cuda:"))
      device_ids_ = detail::Codec<std::vector<int>>::read(name.substr(5));
    if (!device_ids_) {
      throw std::invalid_argument(detail::concat(
          "device is ", detail::quote(name), "; it must be 'cpu', 'cuda', or such as 'cuda:0,1'"));
    }
    if (!has_cuda) {
      throw DeviceError(
          "this pysnapml has no CUDA backend; use device='cpu', or build it where nvcc is with "
          "pip install . -C cmake.define.SNAPML_CUDA=ON");
    }
  }

  /// Calls `work` with the backend.
  template <class Work>
  auto run(const Work& work) const {
    return unlocked([&] {
      if constexpr (has_cuda) {
        if (device_ids_) return work(Cuda{threads_, *device_ids_});
      }
      return work(Cpu{threads_});
    });
  }

  /// Calls `work` with runs of the rows of a result that is being written out.
  void for_each_run(std::size_t rows, detail::FunctionRef<void(detail::Interval)> work) const {
    constexpr std::size_t length = 8192;
    if (rows <= length) return work({0, rows});
    const nb::gil_scoped_release released;
    detail::ThreadTeam(threads_).run_blocks(
        rows, length, [&](detail::Interval some, std::size_t) { work(some); });
  }

 private:
  int threads_;
  std::optional<std::vector<int>> device_ids_;
};

}  // namespace snapml::python
