find_package(MPI REQUIRED COMPONENTS C)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL) # HDF5 2 sets only the latter
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Install or load one built with MPI.")
endif()

find_package(BISON 3.8 REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET gmp jansson libbrotlidec libisal liblz4 libpcre2-8
                  libutf8proc libxxhash libzstd)
include(${CMAKE_CURRENT_LIST_DIR}/Snappy.cmake)

# Not linked, but loaded when a job needs them: see src/base/library.h.
pkg_check_modules(LIBARCHIVE REQUIRED libarchive)
pkg_check_modules(XLSXWRITER REQUIRED xlsxwriter)
