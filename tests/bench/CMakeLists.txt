# The part of the benchmark that uses the C API. run.py finds it here.
add_executable(bench_api api.c)
set_target_properties(bench_api PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_api PRIVATE mpjoin::mpjoin)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_sources(bench_api PRIVATE ../sanitizers.c)
endif()
