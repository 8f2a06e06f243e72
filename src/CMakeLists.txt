file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.c)
list(FILTER engine_sources EXCLUDE REGEX "/src/((cli|python|simd/kernels)/[^/]*|comm/world\\.c|io/parquet/snappy_move\\.c)$")
file(GLOB kernel_sources CONFIGURE_DEPENDS simd/kernels/*.c)

add_library(mpjoin_headers INTERFACE)
target_include_directories(mpjoin_headers INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mpjoin_headers INTERFACE MPI::MPI_C HDF5::HDF5 PkgConfig::LIBRARIES mpjoin_snappy m
                      ${CMAKE_DL_LIBS})
# Some HDF5 packages set it. On 64 bits it only renames the file calls, which hides them from the fault tests.
target_compile_options(mpjoin_headers INTERFACE -U_FILE_OFFSET_BITS)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-mprfchw) # prefetching for a write; processors that lack it ignore it
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
bison_target(grammar syntax/grammar.y ${generated}/grammar.c DEFINES_FILE ${generated}/grammar.h)
add_custom_target(mpjoin_grammar DEPENDS ${BISON_grammar_OUTPUTS})
# Bison's own code mixes signed and unsigned sizes, and frees a stack that GCC cannot see to be on the heap.
set_source_files_properties(${generated}/grammar.c PROPERTIES COMPILE_OPTIONS
                            "-Wno-conversion;-Wno-free-nonheap-object")

add_library(mpjoin_objects OBJECT ${engine_sources} ${generated}/grammar.c)
add_dependencies(mpjoin_objects mpjoin_grammar)
target_include_directories(mpjoin_objects PRIVATE ${generated})
target_link_libraries(mpjoin_objects PRIVATE mpjoin_headers)
target_compile_definitions(mpjoin_objects PRIVATE MPJOIN_VERSION="${PROJECT_VERSION}")
set_source_files_properties(io/stream/archive.c PROPERTIES INCLUDE_DIRECTORIES "${LIBARCHIVE_INCLUDE_DIRS}"
                            COMPILE_DEFINITIONS LIBARCHIVE_DIRECTORY="${LIBARCHIVE_LIBDIR}")
set_source_files_properties(io/xlsx/workbook.c PROPERTIES INCLUDE_DIRECTORIES "${XLSXWRITER_INCLUDE_DIRS}"
                            COMPILE_DEFINITIONS XLSXWRITER_DIRECTORY="${XLSXWRITER_LIBDIR}")
set(objects $<TARGET_OBJECTS:mpjoin_objects>)

# The kernels are compiled once per instruction set; simd/isa.c picks one at run time.
macro(add_kernel_set isa)
  string(TOUPPER ${isa} upper_isa)
  add_library(mpjoin_${isa} OBJECT ${kernel_sources})
  target_link_libraries(mpjoin_${isa} PRIVATE mpjoin_headers)
  target_compile_definitions(mpjoin_${isa} PRIVATE KERNEL_ISA=${isa} KERNEL_${upper_isa})
  # A fused multiply-add would round differently from the sets that lack it.
  target_compile_options(mpjoin_${isa} PRIVATE -ffp-contract=off ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:mpjoin_${isa}>)
endmacro()

add_kernel_set(scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt -mpclmul -mfma)
  add_kernel_set(avx2 ${avx2_flags})
  add_kernel_set(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mavx512vbmi
                 -mavx512vbmi2 -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernel_set(neon)
endif()

# With its internal functions visible, for the program and the tests.
add_library(mpjoin_internal STATIC ${objects})
target_link_libraries(mpjoin_internal PUBLIC mpjoin_headers)
