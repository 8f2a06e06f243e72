# The program: src/cli and the built-in jobs.
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c src/comm/world.c jobs/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(main|manual)\\.c$")
file(RELATIVE_PATH sample_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/mpjoin/sample)

add_library(mpjoin_cli STATIC ${cli_sources})
target_include_directories(mpjoin_cli PUBLIC jobs)
target_compile_definitions(mpjoin_cli PRIVATE SAMPLE_FROM_BINDIR="${sample_from_bindir}")
target_link_libraries(mpjoin_cli PUBLIC mpjoin_internal ${CMAKE_DL_LIBS})

add_executable(mpjoin src/cli/main.c)
target_link_libraries(mpjoin PRIVATE mpjoin_cli)

# The man page and the completion are written by a tool, which a cross build can run only with an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(man_page ${PROJECT_BINARY_DIR}/mpjoin.1)
  set(completion ${PROJECT_BINARY_DIR}/mpjoin.bash)
  add_executable(mpjoin_manual src/cli/manual.c)
  target_compile_definitions(mpjoin_manual PRIVATE MPJOIN_VERSION="${PROJECT_VERSION}")
  target_link_libraries(mpjoin_manual PRIVATE mpjoin_cli)
  add_custom_command(OUTPUT ${man_page} ${completion} COMMAND mpjoin_manual ${man_page} ${completion}
                     DEPENDS mpjoin_manual VERBATIM)
  add_custom_target(manual ALL DEPENDS ${man_page} ${completion})
endif()
