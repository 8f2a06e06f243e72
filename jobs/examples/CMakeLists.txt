# Builds against an installed mpjoin: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 4.4)
project(mpjoin_examples LANGUAGES C)
set(CMAKE_C_STANDARD 23)

if(NOT TARGET mpjoin::mpjoin)
  find_package(mpjoin REQUIRED)
endif()

foreach(example IN ITEMS array_totals arrow_query inverted_index)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE mpjoin::mpjoin)
endforeach()
