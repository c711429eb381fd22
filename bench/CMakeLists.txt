find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bench_objects OBJECT ${sources})
target_include_directories(bench_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_objects PUBLIC kerf_train benchmark::benchmark)

add_executable(kerf_bench)
target_link_libraries(kerf_bench PRIVATE bench_objects kerf_backend)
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
  target_link_libraries(kerf_emulated_bench PRIVATE bench_objects kerf_emulator)
  kerf_test_benchmarks(kerf_emulated_bench cuda)
endif()
