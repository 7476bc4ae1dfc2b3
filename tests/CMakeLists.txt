find_package(Catch2 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

# These run on every backend.
set(estimator_tests
  cart_oracle_test.cpp
  cart_test.cpp
  checkpoint_test.cpp
  common_checks_test.cpp
  concurrency_test.cpp
  dbscan_test.cpp
  decomposition_test.cpp
  invariance_test.cpp
  kmeans_test.cpp
  least_squares_test.cpp
  linear_optimum_test.cpp
  linear_test.cpp
  neighbors_test.cpp
  oracle_test.cpp
  snapboost_test.cpp
  transport_test.cpp
  values_test.cpp)

snapml_program(snapml_tests
  ${estimator_tests}
  binary_files_test.cpp
  core_test.cpp
  csv_test.cpp
  eigen_test.cpp
  files_on_ranks_test.cpp
  large_test.cpp
  manual_test.cpp
  math_test.cpp
  memory_test.cpp
  metrics_test.cpp
  prediction_test.cpp
  svmlight_test.cpp)
target_link_libraries(snapml_tests PRIVATE Eigen3::Eigen)
target_compile_definitions(snapml_tests PRIVATE SNAPML_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
foreach(page IN ITEMS clustering decomposition linear-models search snapboost trees-and-forests)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "```cpp\n([^`]*)```" block "${text}")
  file(CONFIGURE OUTPUT manual/${page}.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)
endforeach()
target_include_directories(snapml_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The library's own code is optimised in snapml::precompiled; the tests would only build slower.
target_compile_options(snapml_tests PRIVATE -O0)
# The sources use much the same templates, so together they build and lint several times sooner.
set_target_properties(snapml_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(test_main INTERFACE)
  target_link_libraries(test_main INTERFACE Catch2::Catch2WithMain)
else()
  add_library(test_main STATIC catch2_main.cpp)
  target_link_libraries(test_main PUBLIC Catch2::Catch2)
  target_compile_definitions(test_main PUBLIC SNAPML_CATCH2_V2)
  target_compile_features(test_main PRIVATE cxx_std_23)
  target_compile_options(test_main PRIVATE -O0)
endif()
# Catch2's macros use __COUNTER__.
target_compile_options(test_main INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)

if(TARGET snapml_tool)
  target_sources(snapml_tests PRIVATE tool_test.cpp)
  target_compile_definitions(snapml_tests PRIVATE SNAPML_TOOL="$<TARGET_FILE:snapml_tool>"
                                                  SNAPML_DOCS="${PROJECT_SOURCE_DIR}/docs")
  add_dependencies(snapml_tests snapml_tool)
endif()

include(Catch)
target_link_libraries(snapml_tests PRIVATE test_main)
# Two tests at once, each spinning on all the cores, would wait for each other.
set(test_properties SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
catch_discover_tests(snapml_tests PROPERTIES ${test_properties})
add_test(NAME "more than 2^31 cells" COMMAND snapml_tests [.large] CONFIGURATIONS large)
set_tests_properties("more than 2^31 cells" PROPERTIES RUN_SERIAL ON)

# For ThreadSanitizer, which must have its own operator new.
snapml_program(thread_tests EXCLUDE_FROM_ALL concurrency_test.cpp)
target_link_libraries(thread_tests PRIVATE test_main)

# scripts/fuzz.sh builds it, with clang.
snapml_program(readers_fuzzer EXCLUDE_FROM_ALL fuzz/readers_fuzzer.cpp)
target_link_options(readers_fuzzer PRIVATE -fsanitize=fuzzer)

add_subdirectory(cuda)
if(TARGET snapml_mpi)
  add_subdirectory(mpi)
endif()
