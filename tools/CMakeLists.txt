add_subdirectory(snaprun)

find_package(CLI11 QUIET)
find_package(nlohmann_json QUIET)
find_package(LibArchive QUIET)
find_package(ZLIB QUIET)
if(NOT (CLI11_FOUND AND nlohmann_json_FOUND AND LibArchive_FOUND AND ZLIB_FOUND))
  # The headers need none of these, so they can still be installed.
  message(WARNING "The snapml program is not built: it needs CLI11, nlohmann/json, libarchive "
                  "and zlib. On Debian or Ubuntu, scripts/install-packages.sh installs them.")
  return()
endif()

# The tests link the same code with their emulator.
add_library(snapml_commands OBJECT)
set(optimised data_commands describe input launch memory_estimate model_commands progress_bar
              stop_signals)
set(unoptimised main report search_command train_command train_supervised train_unsupervised)
# In this order, because the linker keeps the first copy of an inline function.
foreach(group IN ITEMS optimised unoptimised)
  list(TRANSFORM ${group} REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/snapml/\\0.cpp")
  snapml_add_joined(snapml_commands ${group}.cpp ${${group}})
endforeach()
# Parsing flags takes no time to run and long to optimise.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/unoptimised.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(snapml_commands PUBLIC snapml::precompiled CLI11::CLI11
                      nlohmann_json::nlohmann_json LibArchive::LibArchive ZLIB::ZLIB)
snapml_settings(snapml_commands)
if(TARGET snapml_mpi)
  target_compile_definitions(snapml_commands PRIVATE SNAPML_TOOL_HAS_MPI)
  target_link_libraries(snapml_commands PUBLIC snapml::mpi)
endif()
add_executable(snapml_tool)
target_link_libraries(snapml_tool PRIVATE snapml_commands)
if(TARGET snapml_cuda)
  target_compile_definitions(snapml_commands PRIVATE SNAPML_TOOL_HAS_CUDA)
  target_link_libraries(snapml_tool PRIVATE snapml::cuda)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(snapml_tool PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
endif()
set_target_properties(snapml_tool PROPERTIES OUTPUT_NAME snapml INSTALL_RPATH_USE_LINK_PATH ON
                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SNAPML_INSTALL)
  # The headers can be installed without building anything.
  install(TARGETS snapml_tool OPTIONAL)
endif()
