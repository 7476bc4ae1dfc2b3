# This one builds from the headers alone, as a user's program does.
add_executable(example_quickstart quickstart.cpp)
target_link_libraries(example_quickstart PRIVATE snapml::snapml)
set_target_properties(example_quickstart PROPERTIES EXCLUDE_FROM_ALL ON)

# So does this one, from the light header.
add_executable(example_predict_only predict_only.cpp)
target_link_libraries(example_predict_only PRIVATE snapml::snapml)
snapml_settings(example_predict_only)
if(SNAPML_TESTS)
  add_test(NAME "the example predict_only runs"
           COMMAND example_predict_only ${PROJECT_SOURCE_DIR}/tests/data/v2-forest.model 3 0)
  set_tests_properties("the example predict_only runs" PROPERTIES PASS_REGULAR_EXPRESSION "^20.5\n")
endif()

foreach(name IN ITEMS clusters custom_loss every_estimator from_a_file generate_table lasso_path
                      random_forest similar_documents thread_ranks)
  snapml_program(example_${name} ${name}.cpp)
  if(SNAPML_TESTS)
    add_test(NAME "the example ${name} runs" COMMAND example_${name})
    # Open MPI leaks.
    set_tests_properties("the example ${name} runs" PROPERTIES
      ENVIRONMENT "OMP_WAIT_POLICY=passive;ASAN_OPTIONS=detect_leaks=0")
  endif()
endforeach()

# scripts/demo.sh uses this one.
snapml_program(example_split_rows split_rows.cpp)

if(TARGET snapml_cuda)
  add_executable(example_on_a_gpu on_a_gpu.cpp)
  target_link_libraries(example_on_a_gpu PRIVATE snapml::cuda)
  snapml_settings(example_on_a_gpu)
endif()

if(TARGET snapml_mpi)
  snapml_program(example_in_a_simulation in_a_simulation.cpp)
  target_link_libraries(example_in_a_simulation PRIVATE snapml::mpi)
  target_link_libraries(example_every_estimator PRIVATE snapml::mpi)
  target_compile_definitions(example_every_estimator PRIVATE WITH_MPI)
  if(SNAPML_TESTS)
    snapml_add_mpi_test("every estimator's example runs" ${MPIEXEC_EXECUTABLE} -n 2
                        $<TARGET_FILE:example_every_estimator>)
    snapml_add_mpi_test("the example learns" ${MPIEXEC_EXECUTABLE} -n 2
                        $<TARGET_FILE:example_in_a_simulation>)
    set_tests_properties("mpi/the example learns" PROPERTIES PASS_REGULAR_EXPRESSION "r2 0\\.9")
  endif()
endif()
