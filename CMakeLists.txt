cmake_minimum_required(VERSION 3.20...3.31)
project(ordmap_fast LANGUAGES CXX)

option(ORDMAP_WERROR "Treat warnings as errors" OFF)
option(ORDMAP_SELF_CHECK "Build the check of tests/cpp instead of the Python extension" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "The kernels need the vector extensions of GCC or Clang (clang-cl on Windows)")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move code of one instruction set into the build for another.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# Only an explicit fma is fused, so a row gives the same bits wherever its code is inlined.
set(flags -ffp-contract=off -fno-math-errno -fno-strict-aliasing
          -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 takes the undefined vectors of its own intrinsics for faults (its bug 105593).
  list(APPEND flags -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
if(ORDMAP_WERROR)
  list(APPEND flags -Werror)
endif()
if(MSVC)
  list(TRANSFORM flags PREPEND "/clang:")
endif()
add_compile_options(${flags})

find_package(Threads REQUIRED)
add_library(kernels INTERFACE)
target_include_directories(kernels INTERFACE cpp)
target_link_libraries(kernels INTERFACE Threads::Threads)

function(add_kernel instruction_set)
  add_library(kernel_${instruction_set} OBJECT cpp/kernel.cpp)
  target_compile_definitions(kernel_${instruction_set} PRIVATE ORDMAP_ISA=${instruction_set})
  target_compile_options(kernel_${instruction_set} PRIVATE ${ARGN})
  target_sources(kernels INTERFACE $<TARGET_OBJECTS:kernel_${instruction_set}>)
endfunction()

add_kernel(baseline)
# The compiler knows its target, even in a cross build. clang-cl may not link the processor check.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #include <immintrin.h>
  int main() { return __builtin_cpu_supports(\"avx512f\") + sizeof(__int128); }" ORDMAP_X86)
if(ORDMAP_X86)
  add_kernel(avx2 -mavx2 -mf16c -mfma)
  add_kernel(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mf16c -mfma -mprefer-vector-width=512)
  target_compile_definitions(kernels INTERFACE ORDMAP_X86_BUILDS)
endif()

if(ORDMAP_SELF_CHECK)
  add_executable(self_check tests/cpp/self_check.cpp)
  target_link_libraries(self_check PRIVATE kernels)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  python_add_library(_core MODULE WITH_SOABI cpp/bindings.cpp)
  target_link_libraries(_core PRIVATE kernels pybind11::headers)
  install(TARGETS _core DESTINATION ordmap_fast)
endif()
