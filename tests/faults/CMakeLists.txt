# The linker sends the library's calls to injector.c, for each function that has a wrapper there.
add_executable(inject_faults main.c injector.c scenarios.c)
target_link_libraries(inject_faults PRIVATE mpjoin_internal)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c)
file(STRINGS injector.c wrappers REGEX "^WRAP")
foreach(wrapper IN LISTS wrappers)
  string(REGEX REPLACE "^WRAP[A-Z_]*\\([^,]*, ([a-z_0-9]+),.*" "\\1" name "${wrapper}")
  target_link_options(inject_faults PRIVATE LINKER:--wrap=${name})
endforeach()
