find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

# What kerf_bench shares with the ladders' tests and with kerf_traffic.
set(common_sources operand.cpp plot.cpp ladders/chart.cpp ladders/problems.cpp)
add_library(bench_common STATIC ${common_sources})
target_include_directories(bench_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC kerf_eval)

add_library(ladders_backend OBJECT ladders/ladders.cu)
target_link_libraries(ladders_backend PUBLIC bench_common)
set_target_properties(ladders_backend PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
if(KERF_CUDA)
  target_compile_definitions(ladders_backend PRIVATE KERF_GPU)
else()
  set_source_files_properties(ladders/ladders.cu PROPERTIES LANGUAGE CXX)
endif()
add_subdirectory(ladders)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${common_sources})
add_library(bench_objects OBJECT ${sources})
target_link_libraries(bench_objects PUBLIC bench_common kerf_train benchmark::benchmark)

add_executable(kerf_bench)
target_link_libraries(kerf_bench PRIVATE bench_objects ladders_backend kerf_backend)
set_target_properties(kerf_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Each row checks its own result, so a run on small tensors tests the benchmarks.
function(kerf_test_benchmarks program device)
  add_test(NAME bench.${device}
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DDEVICE=${device}
                   -P ${PROJECT_SOURCE_DIR}/tests/bench/run.cmake)
  set_tests_properties(bench.${device} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endfunction()

if(KERF_TESTS)
  kerf_test_benchmarks(kerf_bench cpu)
endif()
if(TARGET kerf_emulator)
  add_executable(kerf_emulated_bench)
  target_link_libraries(kerf_emulated_bench PRIVATE bench_objects ladders_emulated kerf_emulator)
  kerf_test_benchmarks(kerf_emulated_bench cuda)
endif()

add_subdirectory(surface)
