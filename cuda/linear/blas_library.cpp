#include <dlfcn.h>

#include "linear/blas.hpp"

namespace snapml::detail::cuda {

const BlasFunctions& blas_functions() {
  static const BlasFunctions functions = [] {
    void* library = ::dlopen(concat("libcublas.so.", CUBLAS_VER_MAJOR).c_str(), RTLD_NOW);
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library != nullptr ? reinterpret_cast<Function>(::dlsym(library, name)) : nullptr;
      if (function == nullptr)
        fail<DeviceError>("cuBLAS cannot be loaded: ", std::string(::dlerror()));
    };
    BlasFunctions found{};
    find(found.status_text, "cublasGetStatusString");
    find(found.create, "cublasCreate_v2");
    find(found.destroy, "cublasDestroy_v2");
    find(found.set_stream, "cublasSetStream_v2");
    find(found.multiply, "cublasDgemm_v2");
    return found;
  }();
  return functions;
}

}  // namespace snapml::detail::cuda
