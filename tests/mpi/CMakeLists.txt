snapml_program(snapml_mpi_tests communicator_test.cpp training_test.cpp)
target_link_libraries(snapml_mpi_tests PRIVATE snapml::mpi test_main)
target_include_directories(snapml_mpi_tests PRIVATE ..)
target_compile_options(snapml_mpi_tests PRIVATE -O0)
set_target_properties(snapml_mpi_tests PROPERTIES UNITY_BUILD ON)
snapml_add_mpi_test("the library" ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:snapml_mpi_tests>)
# These need 11 GB, and run only under `ctest -C large`.
snapml_add_mpi_test("large messages and problems" ${MPIEXEC_EXECUTABLE} -n 3
                    $<TARGET_FILE:snapml_mpi_tests> [.large] CONFIGURATIONS large)

if(TARGET snapml_tool)
  foreach(name IN ITEMS ranks checkpoints)
    snapml_add_mpi_test("the tool's ${name}" ${CMAKE_CURRENT_SOURCE_DIR}/check-${name}.sh
                        $<TARGET_FILE:snapml_tool>)
  endforeach()
endif()
