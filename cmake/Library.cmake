# libmpjoin, the shared library for users' programs. Before version 1.0 a minor release may change its ABI.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)

add_library(mpjoin_shared SHARED $<TARGET_PROPERTY:mpjoin_internal,SOURCES>)
add_library(mpjoin::mpjoin ALIAS mpjoin_shared)
set_target_properties(mpjoin_shared PROPERTIES
                      OUTPUT_NAME mpjoin EXPORT_NAME mpjoin LINKER_LANGUAGE C LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(mpjoin_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mpjoin_shared PUBLIC MPI::MPI_C PRIVATE $<BUILD_INTERFACE:mpjoin_headers>)
target_link_options(mpjoin_shared PRIVATE LINKER:--version-script=${exports})
