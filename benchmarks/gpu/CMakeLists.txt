# They need no Google Benchmark, which a machine without a network may lack.
find_package(CUDAToolkit REQUIRED)
snapml_program(time_gpu EXCLUDE_FROM_ALL time_gpu.cpp)
target_link_libraries(time_gpu PRIVATE snapml::cuda CUDA::cudart_static)
snapml_program(time_backends EXCLUDE_FROM_ALL time_backends.cpp)
target_link_libraries(time_backends PRIVATE snapml::cuda)

if(SNAPML_TESTS)
  # For scripts/gpu.sh. Make would build two named targets one after the other.
  add_custom_target(gpu_programs DEPENDS snapml_gpu_tests time_gpu time_backends)
endif()
