// Work on the device that the request names. Models come back as the CPU's estimators.
#pragma once

#include "estimators.hpp"
#include "snapml/cuda.hpp"
#include "stop_signals.hpp"

namespace snapml::tool {

#ifdef SNAPML_TOOL_HAS_CUDA
inline constexpr bool has_cuda = true;
#else
inline constexpr bool has_cuda = false;
#endif

inline Cuda cuda_for(const Request& request) {
  return {request.reading.threads, request.device_ids, request.device_megabytes << 20};
}

/// Refuses a device that cannot be used, before any time is spent on reading.
inline void check_device(const Request& request) {
  if (request.device == Device::cpu) {
    if (!request.device_ids.empty() || request.device_megabytes > 0)
      detail::fail<ParameterError>("--device-ids and --device-memory need --device cuda");
  } else if constexpr (has_cuda) {
    cuda_for(request).devices_in_use();
  } else {
    detail::fail<DeviceError>(
        "this snapml has no CUDA backend; build it where nvcc is, or use --device cpu");
  }
}

/// Calls `work` with the request's backend.
template <class Work>
auto on_device(const Request& request, const Work& work) {
  if constexpr (has_cuda) {
    if (request.device == Device::cuda) return work(cuda_for(request));
  }
  return work(backend_for(request));
}

/// `fit` is given an estimator like this one on the request's device, and returns fitted ones.
template <template <class, class> class Kind, class Scalar, class Fit>
std::vector<Kind<Scalar, Cpu>> fit_on_device(const Request& request, Kind<Scalar, Cpu>& estimator,
                                             const Fit& fit) {
  const auto unless_stopped = [&](std::vector<Kind<Scalar, Cpu>> fitted) {
    stop_if_cancelled(request, fitted.back().report());
    return fitted;
  };
  if constexpr (has_cuda) {
    if (request.device == Device::cuda) {
      Kind<Scalar, Cuda> on_gpu(estimator.parameters(), cuda_for(request));
      std::vector<Kind<Scalar, Cpu>> fitted;
      for (const auto& each : fit(on_gpu))
        fitted.push_back(estimator.sharing(each, estimator.backend()));
      return unless_stopped(std::move(fitted));
    }
  }
  return unless_stopped(fit(estimator));
}

template <class Estimator, class Scalar>
void fit_on_device(const Request& request, Estimator& estimator, const Dataset<Scalar>& data,
                   const typename Estimator::Options& options) {
  estimator = fit_on_device(request, estimator,
                            [&](auto& own) { return std::vector{own.fit(data, options)}; })[0];
}

}  // namespace snapml::tool
