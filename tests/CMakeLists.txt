find_package(Catch2 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

snapml_program(snapml_tests
  binary_files_test.cpp
  common_checks_test.cpp
  core_test.cpp
  csv_test.cpp
  eigen_test.cpp
  invariance_test.cpp
  least_squares_test.cpp
  linear_optimum_test.cpp
  linear_test.cpp
  math_test.cpp
  memory_test.cpp
  metrics_test.cpp
  oracle_test.cpp
  seam_test.cpp
  snapboost_test.cpp
  svmlight_test.cpp
  values_test.cpp)
target_link_libraries(snapml_tests PRIVATE Eigen3::Eigen)
target_compile_definitions(snapml_tests PRIVATE SNAPML_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The library's own code is optimised in snapml::precompiled; the tests would only build slower.
target_compile_options(snapml_tests PRIVATE -O0)
target_precompile_headers(snapml_tests PRIVATE support.hpp)

if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(snapml_tests PRIVATE Catch2::Catch2WithMain)
else()
  target_sources(snapml_tests PRIVATE catch2_main.cpp)
  set_source_files_properties(catch2_main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(snapml_tests PRIVATE Catch2::Catch2)
  target_compile_definitions(snapml_tests PRIVATE SNAPML_CATCH2_V2)
endif()

if(TARGET snapml_tool)
  target_sources(snapml_tests PRIVATE tool_test.cpp)
  target_compile_definitions(snapml_tests PRIVATE SNAPML_TOOL="$<TARGET_FILE:snapml_tool>"
                                                  SNAPML_DOCS="${PROJECT_SOURCE_DIR}/docs")
  add_dependencies(snapml_tests snapml_tool)
endif()

include(Catch)
# Two tests at once, each spinning on all the cores, would wait for each other.
catch_discover_tests(snapml_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600
                                             ENVIRONMENT OMP_WAIT_POLICY=passive)
