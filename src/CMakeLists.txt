# These are only headers. cmake/Dependencies.cmake has the rest.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Boost CONFIG REQUIRED)

set(back_ends "") # for --version

kerf_layer(base)
target_include_directories(kerf_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kerf_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
                                PRIVATE tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})

kerf_layer(tensor ARITHMETIC USES base EXCEPT "gpu_(cuda|nccl|absent)|mpi_module")
# Nothing links to MPI but this module, which is loaded when a launcher has started kerf.
if(KERF_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(KERF_MPI AND MPI_FOUND)
  add_library(kerf_mpi MODULE kerf/tensor/ranks/mpi_module.cpp)
  target_include_directories(kerf_mpi PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(kerf_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(kerf_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(kerf_tensor kerf_mpi)
  list(APPEND back_ends MPI)
else()
  message(NOTICE "Building without MPI: training will keep to one machine")
endif()

kerf_layer(kernels ARITHMETIC USES tensor)
target_compile_options(kerf_kernels PRIVATE -Wno-psabi) # wide vectors pass only between inlined functions
# For Zen, g++ would split the FMAs of a strip of one row, which then rounds unlike the other strips.
target_compile_options(kerf_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
# Not find_package: Debian's CMake files for oneDNN demand OpenCL.
find_library(ONEDNN_LIBRARY dnnl)
find_path(ONEDNN_INCLUDE_DIR dnnl.hpp)
if(KERF_ONEDNN AND ONEDNN_LIBRARY AND ONEDNN_INCLUDE_DIR)
  target_link_libraries(kerf_kernels PRIVATE ${ONEDNN_LIBRARY})
  target_include_directories(kerf_kernels SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
  set_source_files_properties(kerf/kernels/conv/onednn.cpp PROPERTIES COMPILE_DEFINITIONS KERF_ONEDNN)
  list(APPEND back_ends oneDNN)
else()
  message(NOTICE "Building without oneDNN: convolutions will not use AMX")
endif()
# Only the headers of cuDNN and cuBLAS are needed here. The libraries are loaded when a user asks for them.
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(KERF_CUDA AND CUDNN_INCLUDE_DIR)
  target_include_directories(kerf_kernels SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(kerf/kernels/conv/cudnn.cpp kerf/kernels/conv/cublas.cpp
                              PROPERTIES COMPILE_DEFINITIONS KERF_CUDNN)
  list(APPEND back_ends cuDNN)
endif()

kerf_layer(autograd USES kernels)

kerf_layer(nn ARITHMETIC USES autograd)

kerf_layer(models USES nn)
target_link_libraries(kerf_models PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::zip)
if(KERF_ONNX)
  target_link_libraries(kerf_models PRIVATE onnx_proto)
  set_source_files_properties(kerf/models/export/onnx_file.cpp PROPERTIES COMPILE_DEFINITIONS KERF_ONNX)
  list(APPEND back_ends ONNX)
else()
  message(NOTICE "Building without ONNX: kerf export will write only safetensors")
endif()

kerf_layer(data USES kernels)
target_link_libraries(kerf_data PRIVATE Boost::headers JPEG::JPEG PNG::PNG TIFF::TIFF PkgConfig::exif PkgConfig::stb
                                        PkgConfig::utf8proc)

kerf_layer(eval USES models data)
target_link_libraries(kerf_eval PRIVATE Boost::headers)

kerf_layer(train USES eval)

if(KERF_CUDA)
  kerf_backend(kerf_backend CUDA kerf/tensor/gpu_cuda.cpp kerf/tensor/gpu_nccl.cpp)
  target_link_libraries(kerf_backend PUBLIC CUDA::cudart_static)
  target_compile_definitions(kerf_backend PRIVATE KERF_GPU)
  string(REPLACE ";" " " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(PREPEND back_ends "CUDA ${CUDAToolkit_VERSION} (${architectures})")
  # At the default level of 5, ptxas spills a few registers in these kernels on sm_90.
  set_source_files_properties(kerf/kernels/conv/mma/patch.cu PROPERTIES COMPILE_OPTIONS
                              -Xptxas=--register-usage-level=8)
  # As with cuDNN, only the header is needed.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NCCL_INCLUDE_DIR)
    target_include_directories(kerf_backend SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
    set_source_files_properties(kerf/tensor/gpu_nccl.cpp PROPERTIES COMPILE_DEFINITIONS KERF_NCCL)
    list(APPEND back_ends NCCL)
  else()
    message(NOTICE "Building without NCCL: training will keep to one GPU")
  endif()
else()
  kerf_backend(kerf_backend CXX kerf/tensor/gpu_absent.cpp)
  # As under nvcc. At -O2, g++ leaves the loops over lanes and taps rolled up.
  target_compile_options(kerf_backend BEFORE PRIVATE $<$<CONFIG:Release>:-O3>)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS kerf/cli/*.cpp)
add_executable(kerf_program ${cli_sources})
target_link_libraries(kerf_program PRIVATE kerf_train kerf_backend CLI11::CLI11)
set_target_properties(kerf_program PROPERTIES OUTPUT_NAME kerf RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/recipes ${PROJECT_BINARY_DIR}/recipes SYMBOLIC)

execute_process(COMMAND git --git-dir=.git rev-parse --short HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(build "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} for ${KERF_CPU_ARCH}" ${commit})
list(JOIN build ", commit " build)
list(PREPEND back_ends CPU)
list(JOIN back_ends ", " back_ends)
set_property(SOURCE kerf/cli/installation.cpp
             PROPERTY COMPILE_DEFINITIONS "KERF_BUILD=\"${build}\"" "KERF_BACK_ENDS=\"${back_ends}\"")
