# The Python package, in python/ beside the program. It links the program's objects, so it needs no libmpjoin.
find_package(Python3 3.11 COMPONENTS Interpreter Development.SABIModule)
if(NOT Python3_FOUND)
  message(STATUS "Without the headers of Python 3.11 or later, the Python package is not built.")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/mpjoin)
file(GLOB extension_sources CONFIGURE_DEPENDS *.c)
file(GLOB modules CONFIGURE_DEPENDS mpjoin/*.py mpjoin/*.pyi mpjoin/py.typed)

Python3_add_library(mpjoin_python MODULE USE_SABI 3.11 ${extension_sources})
set_target_properties(mpjoin_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_WITH_INSTALL_RPATH ON)
target_link_libraries(mpjoin_python PRIVATE mpjoin_cli)
target_link_options(mpjoin_python PRIVATE LINKER:--exclude-libs,ALL)
add_custom_target(mpjoin_python_modules COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
                  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} ${package} VERBATIM)
add_dependencies(mpjoin_python mpjoin_python_modules)

install(TARGETS mpjoin_python DESTINATION ${MPJOIN_INSTALL_PYTHONDIR}/mpjoin COMPONENT python)
install(FILES ${modules} DESTINATION ${MPJOIN_INSTALL_PYTHONDIR}/mpjoin COMPONENT python)
