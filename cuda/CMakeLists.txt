# The CUDA backend. The tests compile the same sources again, for their emulator.

# The host code that needs no CUDA header.
add_library(snapml_cuda_trainers OBJECT EXCLUDE_FROM_ALL trainers.cpp linear/host_steps.cpp
                                                         points/point_set.cpp)
target_link_libraries(snapml_cuda_trainers PUBLIC snapml)
target_include_directories(snapml_cuda_trainers PRIVATE .)
set_target_properties(snapml_cuda_trainers PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(snapml_cuda_trainers PRIVATE -fno-semantic-interposition)
snapml_settings(snapml_cuda_trainers)

# Adds the kernels to a target. Each folder's are joined into one source with the given extension.
function(snapml_add_kernels target extension)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  foreach(folder IN ITEMS runtime trees linear points)
    file(GLOB kernels CONFIGURE_DEPENDS ${root}/${folder}/*.cu)
    snapml_add_joined(${target} kernels/${folder}.${extension} ${kernels})
  endforeach()
  target_sources(${target} PRIVATE ${root}/runtime/gpu.cpp ${root}/linear/blas.cpp
                                   $<TARGET_OBJECTS:snapml_cuda_trainers>)
  target_include_directories(${target} PRIVATE ${root})
  target_link_libraries(${target} PUBLIC snapml)
endfunction()

if(NOT SNAPML_CUDA)
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "nvcc was not found, so snapml::cuda is not built")
  return()
endif()
find_package(CUDAToolkit 13.0 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "snapml::cuda is not built: it needs CUDA 13.0 or later")
  return()
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;86-real;90" CACHE STRING "GPUs to build for")
endif()
enable_language(CUDA)

# It holds the CUDA runtime, so a program needs only this one library, and starts without a driver.
add_library(snapml_cuda SHARED linear/blas_library.cpp)
add_library(snapml::cuda ALIAS snapml_cuda)
snapml_add_kernels(snapml_cuda cu)
target_include_directories(snapml_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(snapml_cuda PRIVATE ${CMAKE_DL_LIBS})
# A program's own copies of inline functions may be unoptimised, and must not replace the library's.
target_link_options(snapml_cuda PRIVATE LINKER:-Bsymbolic-functions)
snapml_settings(snapml_cuda)
target_compile_options(snapml_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr;--threads=0>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills>"
  # With this, a kernel that spills registers fails the build.
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SNAPML_WERROR}>>:-Werror=all-warnings>")
if(OpenMP_CXX_FOUND)
  # nvcc's host compiler may not be ours, so it gets the flag that all of them take.
  target_compile_options(snapml_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp>)
endif()
set_target_properties(snapml_cuda PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  CUDA_RUNTIME_LIBRARY Static
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  # For cuBLAS, which is loaded at its first use.
  BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR}
  INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(snapml_cuda PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
