# What `cmake --install` copies. Each file finds the others by a relative path, so the tree may be moved.
include(CMakePackageConfigHelpers)

set(data_dir ${CMAKE_INSTALL_DATADIR}/mpjoin)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mpjoin)
set(generated ${PROJECT_BINARY_DIR}/package)

# On a cluster MPI and HDF5 come from modules, outside the loader's path. The build tree gets the same run
# path, since CMake would end its own with an empty entry, and so have the loader search the working directory.
set_target_properties(mpjoin mpjoin_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS mpjoin)
install(TARGETS mpjoin_shared EXPORT mpjoin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/mpjoin TYPE INCLUDE)
install(DIRECTORY jobs/sample jobs/examples slurm DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS OPTIONAL)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)
if(TARGET manual)
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME mpjoin)
endif()

install(EXPORT mpjoin NAMESPACE mpjoin:: FILE mpjoinTargets.cmake DESTINATION ${package_dir})
configure_file(cmake/mpjoinConfig.cmake.in ${generated}/mpjoinConfig.cmake @ONLY)
write_basic_package_version_file(${generated}/mpjoinConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/mpjoinConfig.cmake ${generated}/mpjoinConfigVersion.cmake DESTINATION ${package_dir})

# Fills in cmake/TEMPLATE, in which @to_BINDIR@ and its like lead from DESTINATION to those directories.
function(install_located template destination name)
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE here)
  file(RELATIVE_PATH to_PREFIX ${here} ${CMAKE_INSTALL_PREFIX})
  foreach(directory IN ITEMS BINDIR LIBDIR INCLUDEDIR DATADIR MANDIR)
    file(RELATIVE_PATH to_${directory} ${here} ${CMAKE_INSTALL_FULL_${directory}})
  endforeach()
  file(RELATIVE_PATH to_PYTHONDIR ${here} ${CMAKE_INSTALL_PREFIX}/${MPJOIN_INSTALL_PYTHONDIR})
  configure_file(cmake/${template} ${generated}/${name} @ONLY)
  install(FILES ${generated}/${name} DESTINATION ${destination})
endfunction()

# The public header includes mpi.h, and must meet the MPI that the library was built with.
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
list(JOIN mpi_cflags " " mpi_cflags)
list(JOIN MPI_C_LIBRARIES " " mpi_libs)
install_located(mpjoin.pc.in ${CMAKE_INSTALL_LIBDIR}/pkgconfig mpjoin.pc)
install_located(modulefile.in ${CMAKE_INSTALL_DATADIR}/modules/modulefiles/mpjoin ${PROJECT_VERSION})
