find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE core/module.cpp core/data.cpp core/files.cpp
                    core/linear_models.cpp core/metrics.cpp core/searches.cpp core/tree_models.cpp
                    core/unsupervised_models.cpp core/watch.cpp)
# Parsing the headers takes longer than most of these do.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(_core PRIVATE snapml::precompiled)
snapml_settings(_core)
install(TARGETS _core LIBRARY DESTINATION pysnapml)

if(TARGET snapml_cuda)
  target_compile_definitions(_core PRIVATE SNAPML_PYTHON_HAS_CUDA)
  target_link_libraries(_core PRIVATE snapml::cuda)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
  # A wheel cannot hold the links between a library's versions.
  install(FILES $<TARGET_FILE:snapml_cuda> DESTINATION pysnapml
          RENAME $<TARGET_SONAME_FILE_NAME:snapml_cuda>)
endif()

if(TARGET snapml_mpi)
  nanobind_add_module(_mpi NB_SUPPRESS_WARNINGS NOMINSIZE mpi.cpp)
  target_link_libraries(_mpi PRIVATE snapml::mpi)
  set_target_properties(_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  snapml_settings(_mpi)
  install(TARGETS _mpi LIBRARY DESTINATION pysnapml)
endif()
