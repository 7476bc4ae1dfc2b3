find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  message(WARNING "The snaprun program is not built: it needs CLI11.")
  return()
endif()

add_executable(snaprun main.cpp)
target_link_libraries(snaprun PRIVATE snapml::snapml CLI11::CLI11)
snapml_settings(snaprun)
# It spends its time waiting, and CLI11 takes long to optimise.
target_compile_options(snaprun PRIVATE -O0)
set_target_properties(snaprun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SNAPML_INSTALL)
  install(TARGETS snaprun OPTIONAL)
endif()

if(SNAPML_TESTS)
  foreach(test plans real-mpirun)
    add_test(NAME snaprun-${test} COMMAND ${PROJECT_SOURCE_DIR}/tests/snaprun/${test}.sh
                                          $<TARGET_FILE:snaprun>)
    set_tests_properties(snaprun-${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
  endforeach()
endif()
