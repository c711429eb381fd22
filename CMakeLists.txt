cmake_minimum_required(VERSION 3.25)
project(kerf LANGUAGES CXX DESCRIPTION "Semantic segmentation in C++ and CUDA")

option(KERF_CUDA "Build the GPU kernels, if nvcc is found" ON)
option(KERF_ONEDNN "Run the CPU's convolutions on oneDNN, if it is found" ON)
option(KERF_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KERF_EMULATOR "Test the GPU kernels on the emulator too" ON)
option(KERF_WERROR "Treat warnings and register spills as errors" OFF)
set(KERF_CPU_ARCH native CACHE STRING "The CPU to compile for, as -march takes it")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compilers)
include(Layers)

add_subdirectory(src)
if(KERF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
