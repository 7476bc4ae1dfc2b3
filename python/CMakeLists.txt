find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE module.cpp)
target_link_libraries(_core PRIVATE snapml::precompiled)
install(TARGETS _core LIBRARY DESTINATION pysnapml)
