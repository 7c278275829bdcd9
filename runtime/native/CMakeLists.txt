cmake_minimum_required(VERSION 3.20)
project(rlxops LANGUAGES NONE)

cmake_path(SET repository NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")
if(SKBUILD)
  install(DIRECTORY "${repository}/spec" DESTINATION rlxops)
endif()

include(CheckLanguage)
check_language(C)
if(CMAKE_C_COMPILER)
  enable_language(C)
endif()
if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" OR (WIN32 AND NOT MINGW) OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(need "librlxops needs a 64-bit GCC or Clang, on Windows that of MinGW, and the build found none")
  if(NOT SKBUILD_STATE STREQUAL wheel)
    message(FATAL_ERROR "${need}")
  endif()
  # The generator and the tables work without the library. An op's call shows this file.
  message(WARNING "${need}. Everything will work but calling an op.")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/unbuilt.txt" "${need}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/unbuilt.txt" DESTINATION rlxops)
  return()
endif()

set(RLX_GENERATED "${repository}/generated/rlxops_generated" CACHE PATH "The package that rlxops gen wrote")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)
include(CheckSymbolExists)

# The error bounds, and the same bits everywhere, hold only if the compiler rounds where told.
# And scratch tiles hold elements of whichever type a call has.
set(needed_options -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
add_compile_options(-Wall -Wextra ${needed_options})
include_directories(include "${RLX_GENERATED}/c" "${RLX_GENERATED}/native")

add_library(rlxops SHARED
  compiled.c elementwise.c isa.c map.c memory.c method.c pool.c pool_channels.c program.c
  reduce.c reduce_ways.c run.c source.c
  gathers/dense.c gathers/gathers.c gathers/spread.c gathers/windows.c
  rows/phases.c rows/rows.c rows/sinks.c rows/sources.c space.c status.c stopping.c threads.c tiles.c)
target_link_libraries(rlxops PRIVATE Threads::Threads m)
if(WIN32)
  # A DLL exports what a list names: here, the functions of the interface.
  file(READ "${RLX_GENERATED}/native/rlx_abi.h" interface)
  string(REGEX MATCHALL "rlx_[a-z0-9_]+\\(" functions "${interface}")
  list(REMOVE_DUPLICATES functions)
  string(REPLACE "(" "\n" functions ${functions})
  file(GENERATE OUTPUT exports.def CONTENT "EXPORTS\n${functions}")
  target_sources(rlxops PRIVATE fused_windows.c system_windows.c "${CMAKE_CURRENT_BINARY_DIR}/exports.def")
  # So that it needs none of the compiler's own DLLs.
  target_link_options(rlxops PRIVATE -static)
else()
  target_sources(rlxops PRIVATE cpus.c system_posix.c)
  set_target_properties(rlxops PROPERTIES SUFFIX ".so")
endif()
if(NOT APPLE AND NOT WIN32)
  # Workers run this code until the process ends.
  target_link_options(rlxops PRIVATE "LINKER:-z,nodelete")
endif()

# -O3 doubles the build time and gains nothing: the loops need only be vectorized.
set(CMAKE_C_FLAGS_RELEASE "-O2 -ftree-vectorize")
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # -fno-tree-ter keeps the parts of a vector interleaved as they are written.
  set(kernel_options -fno-tree-ter -fvect-cost-model=dynamic -ftrack-macro-expansion=0)
  if(WIN32)
    # There GCC does not align the stack for the wide registers that it spills.
    list(APPEND kernel_options -Wa,-muse-unaligned-vector-move)
  endif()
  # Scheduling for register pressure spills less, which gains a tenth on the long functions.
  set_source_files_properties(kernels/map_loops.c PROPERTIES
                              COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
  # PRE moves bit casts into the branches of a maximum, which then takes four instructions.
  # Peeling keeps a fold's lanes in registers.
  set_source_files_properties(kernels/copy_loops.c kernels/reduce_loops.c PROPERTIES
    COMPILE_OPTIONS "-fno-tree-pre;-fpeel-loops")
else()
  # A loop that calls the math library cannot be vectorized, and need not be.
  set(kernel_options -Wno-pass-failed)
endif()

function(add_kernels isa)
  add_library(${isa} OBJECT kernels/convert_loops.c kernels/copy_loops.c kernels/map_loops.c
                            kernels/reduce_loops.c)
  target_compile_definitions(${isa} PRIVATE ISA=${isa})
  target_compile_options(${isa} PRIVATE ${ARGN} ${kernel_options})
  if(NOT isa STREQUAL portable)
    target_compile_definitions(${isa} PRIVATE SIMD_HEADER="simd_${isa}.h")
    # For programs that are compiled while the library runs.
    string(JOIN "\n" text ${needed_options} ${ARGN} -DISA=${isa} "-DSIMD_HEADER=\"simd_${isa}.h\"")
    file(GENERATE OUTPUT options/${isa} CONTENT "${text}\n")
  endif()
  target_link_libraries(rlxops PRIVATE ${isa})
endfunction()

check_symbol_exists(__x86_64__ "" is_x86_64)
check_symbol_exists(__aarch64__ "" is_aarch64)
if(is_x86_64)
  add_kernels(avx2 -mavx2 -mfma -mf16c)
  add_kernels(avx512 -mavx2 -mfma -mf16c -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
elseif(is_aarch64)
  add_kernels(neon)
endif()
add_kernels(portable)

# A wheel and `cmake --install` give the same folder, which is all that a C program needs.
install(TARGETS rlxops LIBRARY DESTINATION rlxops RUNTIME DESTINATION rlxops ARCHIVE DESTINATION rlxops)
install(FILES include/rlxops.h "${RLX_GENERATED}/c/rlx_ops.h" "${RLX_GENERATED}/native/rlx_abi.h"
              "${RLX_GENERATED}/native/rlx_hash.h"
        DESTINATION rlxops/include)
if(SKBUILD)
  add_subdirectory(front)
  # What the library was built from, for compiled programs and `rlxops parity --record`.
  install(DIRECTORY ./ DESTINATION rlxops/native_sources)
  install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/options" DESTINATION rlxops OPTIONAL)
endif()
