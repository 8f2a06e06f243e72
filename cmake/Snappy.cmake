# Defines mpjoin_snappy, to link with.
#
# Snappy's decoder takes up to half of a Parquet scan, and version 1.1.9 calls memmove() for each tag. Linked
# statically, with those calls sent to src/io/parquet/snappy_move.c, it needs a third less time. The program
# then also starts without loading libstdc++.
include(CheckSourceCompiles)
include(CMakePushCheckState)

pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)
option(MPJOIN_STATIC_SNAPPY "Link Snappy statically, if its archive is installed" ON)

set(snappy_archives ${SNAPPY_LIBDIR}/libsnappy.a -l:libstdc++.a -static-libgcc)
if(MPJOIN_STATIC_SNAPPY)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL LINKER:--undefined=snappy_uncompress)
  set(CMAKE_REQUIRED_LIBRARIES ${snappy_archives})
  check_source_compiles(C "int main(void) {}" SNAPPY_ARCHIVE_FITS_A_SHARED_LIBRARY)
  cmake_pop_check_state()
endif()

add_library(mpjoin_snappy INTERFACE)
if(MPJOIN_STATIC_SNAPPY AND SNAPPY_ARCHIVE_FITS_A_SHARED_LIBRARY)
  add_library(mpjoin_snappy_move STATIC ${PROJECT_SOURCE_DIR}/src/io/parquet/snappy_move.c)
  target_include_directories(mpjoin_snappy INTERFACE ${SNAPPY_INCLUDE_DIRS})
  target_link_libraries(mpjoin_snappy INTERFACE ${snappy_archives} mpjoin_snappy_move)
  target_link_options(mpjoin_snappy INTERFACE LINKER:--wrap=memmove LINKER:--undefined=__wrap_memmove)
else()
  target_link_libraries(mpjoin_snappy INTERFACE PkgConfig::SNAPPY)
endif()
