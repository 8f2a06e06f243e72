# The program: src/cli and the built-in jobs.
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c jobs/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(main|manual)\\.c$")
file(RELATIVE_PATH sample_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/mpjoin/sample)

add_library(mpjoin_cli STATIC ${cli_sources})
target_include_directories(mpjoin_cli PUBLIC jobs)
target_compile_definitions(mpjoin_cli PRIVATE SAMPLE_FROM_BINDIR="${sample_from_bindir}")
target_link_libraries(mpjoin_cli PUBLIC mpjoin_internal)

add_executable(mpjoin src/cli/main.c)
target_link_libraries(mpjoin PRIVATE mpjoin_cli)
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/engine/run.c)
  set_target_properties(mpjoin PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
