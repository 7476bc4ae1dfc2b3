include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/snapml)
install(DIRECTORY include/snapml TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS snapml EXPORT snapmlTargets)
install(EXPORT snapmlTargets NAMESPACE snapml:: DESTINATION ${package_dir})
write_basic_package_version_file(snapmlConfigVersion.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/snapmlConfig.cmake ${PROJECT_BINARY_DIR}/snapmlConfigVersion.cmake
        DESTINATION ${package_dir})
