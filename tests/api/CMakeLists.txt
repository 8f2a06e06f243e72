# Uses the shared library, as a user's program does. test_api.py starts it.
add_executable(check_api main.c tables.c steps.c failures.c)
target_link_libraries(check_api PRIVATE mpjoin_shared m)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_sources(check_api PRIVATE ../sanitizers.c)
endif()
