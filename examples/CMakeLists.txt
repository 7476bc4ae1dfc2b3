# This one builds from the headers alone, as a user's program does.
add_executable(example_quickstart quickstart.cpp)
target_link_libraries(example_quickstart PRIVATE snapml::snapml)
set_target_properties(example_quickstart PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(name IN ITEMS custom_loss from_a_file generate_table lasso_path thread_ranks)
  snapml_program(example_${name} ${name}.cpp)
  if(SNAPML_TESTS)
    add_test(NAME "the example ${name} runs" COMMAND example_${name})
    set_tests_properties("the example ${name} runs" PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
  endif()
endforeach()

# scripts/demo.sh uses this one.
snapml_program(example_split_rows split_rows.cpp)
