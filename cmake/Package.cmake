# `cpack` makes a .deb, and `cpack --config CPackSourceConfig.cmake` a source archive.
set(CPACK_PACKAGE_CONTACT "The mpjoin maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "A batch program and C library that joins, totals and sorts tables of text,
Parquet or HDF5 on any number of MPI ranks, with exact decimal results.")
set(CPACK_STRIP_FILES ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# dpkg-shlibdeps finds the libraries, but not the launcher or the headers that mpjoin.h includes.
if(MPI_C_LIBRARIES MATCHES "mpich")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libmpich-dev)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libopenmpi-dev)
endif()
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libarchive13, libxlsxwriter${XLSXWRITER_VERSION}") # loaded at run time

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME mpjoin-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][^$.*+?()|]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "[][^$.*+?()|]" "\\\\\\0" binary_pattern "${PROJECT_BINARY_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(\\.git|build[^/]*)(/|$)" "^${binary_pattern}/"
                              "/(__pycache__|\\.pytest_cache)(/|$)")
include(CPack)
