# The estimators' tests and the backend's own are compiled once, and linked with the real library
# and with one that runs on the emulator.
list(TRANSFORM estimator_tests PREPEND ../)
add_library(cuda_tests OBJECT EXCLUDE_FROM_ALL ${estimator_tests} backend_test.cpp)
target_link_libraries(cuda_tests PUBLIC snapml::precompiled test_main Eigen3::Eigen)
target_include_directories(cuda_tests PUBLIC ..)
target_compile_definitions(cuda_tests PUBLIC SNAPML_TEST_CUDA
                                             SNAPML_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_compile_options(cuda_tests PUBLIC -O0)
set_target_properties(cuda_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
snapml_settings(cuda_tests)

if(TARGET snapml_cuda)
  find_package(CUDAToolkit REQUIRED)
  snapml_program(snapml_gpu_tests device_memory.cpp needs_gpu.cpp)
  target_link_libraries(snapml_gpu_tests PRIVATE cuda_tests snapml::cuda CUDA::cudart_static)
  # One process, because each would take a second to start on the GPU.
  add_test(NAME "gpu/the estimators' tests" COMMAND snapml_gpu_tests)
  set_tests_properties("gpu/the estimators' tests" PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
endif()

if(NOT SNAPML_EMULATOR)
  return()
endif()
find_package(Boost REQUIRED COMPONENTS context)
# With BUILD_SHARED_LIBS it can be preloaded, in place of the real library.
add_library(emulated_cuda emulator/cublas.cpp emulator/grid.cpp emulator/runtime.cpp)
snapml_add_kernels(emulated_cuda cpp)
target_include_directories(emulated_cuda PUBLIC emulator/include)
target_link_libraries(emulated_cuda PRIVATE Boost::context)
# Kernels read a word as two halves, as CUDA allows.
target_compile_options(emulated_cuda PRIVATE -fno-strict-aliasing)
snapml_settings(emulated_cuda)

snapml_program(snapml_emulator_tests device_memory.cpp emulator_test.cpp)
target_link_libraries(snapml_emulator_tests PRIVATE cuda_tests emulated_cuda)
catch_discover_tests(snapml_emulator_tests TEST_PREFIX emulator/ TEST_SPEC "~[long]"
                     PROPERTIES ${test_properties})

if(TARGET snapml_cuda AND TARGET snapml_commands)
  add_executable(snapml_emulated)
  target_link_libraries(snapml_emulated PRIVATE snapml_commands emulated_cuda)
  add_test(NAME "emulator/the tool trains on a GPU"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-tool.sh $<TARGET_FILE:snapml_emulated>)
endif()
