cmake_minimum_required(VERSION 4.4)
project(mpjoin VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "SQL and MapReduce jobs on MPI")

if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16
   OR CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 22)
  message(FATAL_ERROR "mpjoin needs GCC 16 or Clang 22, and ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}. "
                      "Set CC to a newer one, and configure in a fresh directory.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE)

include(CTest)
include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
add_subdirectory(src)
include(cmake/Library.cmake)
include(cmake/Program.cmake)
add_subdirectory(jobs/examples)
set(MPJOIN_INSTALL_PYTHONDIR lib/python3/dist-packages CACHE STRING "The Python package's place under the prefix")
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=") # Python could not load it
  add_subdirectory(src/python)
endif()
include(cmake/Install.cmake)
include(cmake/Package.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
