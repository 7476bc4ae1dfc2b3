cmake_minimum_required(VERSION 4.4)

file(STRINGS include/snapml/core/version.hpp version_line REGEX "define SNAPML_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(snapml VERSION ${version} LANGUAGES CXX)

set(oldest_GNU 16)
set(oldest_Clang 22)
set(oldest ${oldest_${CMAKE_CXX_COMPILER_ID}})
# Cross compilers lag behind, and the tests on other processors need them.
if(oldest AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "snapml needs GCC ${oldest_GNU} or clang ${oldest_Clang}, and "
                      "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

option(SNAPML_CUDA "Build snapml::cuda if the CUDA toolkit is found" ON)
option(SNAPML_MPI "Offer snapml::mpi if MPI is found" ON)
option(SNAPML_TOOLS "Build the snapml and snaprun programs" ${PROJECT_IS_TOP_LEVEL})
option(SNAPML_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SNAPML_TESTS "Build the tests" OFF)
option(SNAPML_EMULATOR "With the tests, run the CUDA backend on an emulator" ON)
option(SNAPML_BENCHMARKS "Build the benchmarks" OFF)
option(SNAPML_PYTHON "Build the Python module (pip does this)" OFF)
option(SNAPML_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
option(SNAPML_WERROR "Treat warnings in our own programs as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  # We ship and measure the level that users of the headers are told to use.
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()

include(GNUInstallDirs)
include(cmake/Programs.cmake)
find_package(Threads REQUIRED)
find_package(OpenMP COMPONENTS CXX)

add_library(snapml INTERFACE)
add_library(snapml::snapml ALIAS snapml)
# The headers must also suit nvcc, which stops at C++20.
target_compile_features(snapml INTERFACE cxx_std_20)
target_include_directories(snapml INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The installed package looks for OpenMP again, with its user's compiler.
target_link_libraries(snapml INTERFACE Threads::Threads
                                       $<BUILD_INTERFACE:$<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>>)

# Built only when something links it.
add_library(snapml_precompiled STATIC EXCLUDE_FROM_ALL src/cart.cpp src/io.cpp src/linear.cpp
                                                       src/points.cpp src/prediction.cpp
                                                       src/snapboost.cpp)
add_library(snapml::precompiled ALIAS snapml_precompiled)
target_link_libraries(snapml_precompiled PUBLIC snapml)
target_compile_definitions(snapml_precompiled PUBLIC SNAPML_PRECOMPILED)
set_target_properties(snapml_precompiled PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                    CXX_VISIBILITY_PRESET hidden)
snapml_settings(snapml_precompiled)

if(SNAPML_MPI)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(SNAPML_MPI AND TARGET MPI::MPI_CXX)
  add_library(snapml_mpi INTERFACE)
  add_library(snapml::mpi ALIAS snapml_mpi)
  target_link_libraries(snapml_mpi INTERFACE snapml MPI::MPI_CXX)
endif()

add_subdirectory(cuda)

if(SNAPML_TESTS)
  enable_testing()
endif()
if(SNAPML_TOOLS)
  add_subdirectory(tools)
endif()
if(SNAPML_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SNAPML_TESTS)
  add_subdirectory(tests)
endif()
if(SNAPML_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(TARGET snapml_cuda AND (SNAPML_TESTS OR SNAPML_BENCHMARKS))
  add_subdirectory(benchmarks/gpu)
endif()
if(SNAPML_PYTHON)
  add_subdirectory(python)
endif()
if(SNAPML_INSTALL)
  include(cmake/Install.cmake)
endif()
