# Finds the compilers and sets the options that every target shares.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(KERF_CCACHE ccache)
if(KERF_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${KERF_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${KERF_CCACHE})
endif()

if(KERF_CUDA)
  include(CheckLanguage)
  set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin") # NVIDIA's packages install there, and leave PATH alone
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
  endif()
  if(NOT nvcc_banner MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
    message(NOTICE "No nvcc of CUDA 12 or later was found: building for the CPU alone")
    set(KERF_CUDA OFF)
  endif()
endif()

if(KERF_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80 90a-real) # newer cards compile the compute_80 PTX
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(KERF_CUDA_TOOLKIT ${CUDAToolkit_BIN_DIR}/.. CACHE INTERNAL "For scripts/package")
else()
  unset(KERF_CUDA_TOOLKIT CACHE)
endif()

# CMake's default is not to optimise at all, which no one who trains a model means.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
endif()

# Designated initialisers leave fields at their defaults on purpose, and g++ does not know `#pragma unroll`.
set(host_options -Wall -Wextra -Wno-missing-field-initializers -Wno-unknown-pragmas)
# Neither of the last two changes a result; they let loops with sqrt and comparisons vectorise.
list(APPEND host_options -march=${KERF_CPU_ARCH} -fno-math-errno -fno-trapping-math)
# Left to itself, g++ copies a pack in two halves on many CPUs, which then stall as they read it whole.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mmove-max=256 KERF_CAN_MOVE_WHOLE_PACKS)
if(KERF_CAN_MOVE_WHOLE_PACKS)
  list(APPEND host_options -mmove-max=256 -mstore-max=256)
endif()
set(cuda_options --expt-relaxed-constexpr -Xcompiler=-fopenmp -Xfatbin=-compress-all)
list(APPEND cuda_options -std=c++20) # CMake 3.25.1, which Debian 12 has, ignores CUDA_STANDARD 20
list(APPEND cuda_options -DFMT_USE_CONSTEXPR=1) # fmt 9 turns it off under nvcc, but still checks formats with consteval
if(KERF_WERROR)
  list(APPEND host_options -Werror)
  list(APPEND cuda_options -Werror=all-warnings -Xptxas=-warn-spills)
endif()
list(TRANSFORM host_options PREPEND -Xcompiler= OUTPUT_VARIABLE cuda_host_options)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_options}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options};${cuda_host_options}>")
