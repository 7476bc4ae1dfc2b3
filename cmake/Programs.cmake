# Settings for what this project compiles itself. None of them reaches users of the headers.

function(snapml_settings target)
  target_compile_features(${target} PRIVATE cxx_std_23)
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${SNAPML_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
endfunction()

function(snapml_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE snapml::precompiled)
  snapml_settings(${target})
endfunction()

# Adds one source that includes the others, because parsing the headers takes longer than most of
# them do.
function(snapml_add_joined target source)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${ARGN})
  file(CONFIGURE OUTPUT ${source} CONTENT "${includes}")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
endfunction()

# Ranks spin while they wait, so such a test has the machine to itself. Open MPI leaks.
function(snapml_add_mpi_test name)
  add_test(NAME "mpi/${name}" COMMAND ${ARGN})
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_odls_base_sigkill_timeout=0
                  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties("mpi/${name}" PROPERTIES ENVIRONMENT "${environment}" RUN_SERIAL ON
                                                TIMEOUT 300)
endfunction()
