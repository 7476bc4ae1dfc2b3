include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET snapml::snapml)
  include(${CMAKE_CURRENT_LIST_DIR}/snapmlTargets.cmake)
  # Without OpenMP the library works, on one thread.
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(TARGET OpenMP::OpenMP_CXX)
    set_property(TARGET snapml::snapml APPEND PROPERTY INTERFACE_LINK_LIBRARIES OpenMP::OpenMP_CXX)
  endif()
endif()
