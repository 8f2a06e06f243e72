# Each unit/test_*.c is a cmocka program, and each test_*.py a pytest run. See docs/testing.md.

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

# The first python3 on the PATH is often not the one that the system's packages were installed for.
if(NOT MPJOIN_PYTHON)
  string(REPLACE ":" ";" folders "$ENV{PATH}")
  foreach(folder IN ITEMS /usr/bin LISTS folders)
    execute_process(COMMAND ${folder}/python3 -c "import h5py, pytest" RESULT_VARIABLE failed
                    OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(MPJOIN_PYTHON ${folder}/python3 CACHE FILEPATH "A Python that has pytest and h5py" FORCE)
      break()
    endif()
  endforeach()
endif()

# The program builds without the test tools, but then ctest must not pass.
function(add_failing_test name lack)
  message(WARNING "The ${name} tests need ${lack}. `cmake/setup.sh test` installs what is missing.")
  add_test(NAME ${name} COMMAND sh -c "echo 'needs ${lack}'; exit 1")
endfunction()

if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_sources(mpjoin_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers.c)
endif()

add_subdirectory(api)
add_subdirectory(bench)
add_subdirectory(faults)
add_subdirectory(sql)
add_subdirectory(trees)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=fuzzer")
  add_subdirectory(fuzz)
endif()

if(CMOCKA_FOUND)
  file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
  foreach(source IN LISTS unit_tests)
    cmake_path(GET source STEM program)
    string(REPLACE "test_" "unit." name ${program})
    add_executable(${program} ${source})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${program} PRIVATE mpjoin_internal PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${program})
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
  endforeach()
else()
  add_failing_test(unit cmocka)
endif()

if(MPJOIN_PYTHON)
  set(environment "MPJOIN_BUILD=${PROJECT_BINARY_DIR}" PYTHONDONTWRITEBYTECODE=1)
  file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
  foreach(source IN LISTS python_tests)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "^test_" "" name ${name})
    add_test(NAME ${name} COMMAND ${MPJOIN_PYTHON} -m pytest ${source})
    set_tests_properties(${name} PROPERTIES LABELS program TIMEOUT 1800 SKIP_RETURN_CODE 77
                                            ENVIRONMENT "${environment}")
  endforeach()
  # Its ranks meet thousands of times a second, which takes four times as long on cores that they share.
  # So it takes their two cores, and the two places that setup.sh adds for tests that wait.
  if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
    set_tests_properties(injection PROPERTIES PROCESSORS 4)
  endif()
  # The longest start first, so that no core is idle at the end.
  set_tests_properties(injection PROPERTIES COST 300)
  set_tests_properties(memory PROPERTIES COST 200)
  set_tests_properties(api bench checkpoint faults hdf5 nodes output properties scale slurm sql_joins
                       sql_properties typed_properties PROPERTIES COST 100)
else()
  add_failing_test(program "a python3 with pytest and h5py")
endif()

# ctest hides the output of a test that passes, so conftest.py notes single skips for the end of the run.
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake [[
set(CTEST_CUSTOM_PRE_TEST "sh -c \": >skipped.txt\"")
set(CTEST_CUSTOM_POST_TEST "cat skipped.txt")
]])
