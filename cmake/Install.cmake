include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/snapml)
install(DIRECTORY include/snapml TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS snapml EXPORT snapmlTargets)
install(EXPORT snapmlTargets NAMESPACE snapml:: DESTINATION ${package_dir})
# The headers can be installed without building anything.
install(FILES $<TARGET_FILE:snapml_precompiled> TYPE LIB OPTIONAL)
if(TARGET snapml_cuda)
  install(TARGETS snapml_cuda OPTIONAL)
endif()
configure_package_config_file(cmake/snapmlConfig.cmake.in snapmlConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(snapmlConfigVersion.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/snapmlConfig.cmake ${PROJECT_BINARY_DIR}/snapmlConfigVersion.cmake
        DESTINATION ${package_dir})
