# The ladders on the emulator, and their tests. bench/CMakeLists.txt compiles them for a card.
if(NOT KERF_TESTS)
  return()
endif()
include(GoogleTest)
set(tests ${PROJECT_SOURCE_DIR}/tests/ladders)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_UNITY_BUILD OFF) # kernels' file-local names may clash

add_library(ladders_test_objects OBJECT ${tests}/rungs_test.cpp)
target_link_libraries(ladders_test_objects PUBLIC bench_common test_support)
kerf_test_program(ladders_tests ladders_test_objects "ladders_backend;kerf_backend")
if(NOT TARGET kerf_emulator)
  return()
endif()

set(emulator ${PROJECT_SOURCE_DIR}/tests/emulator)
add_library(ladders_emulated OBJECT ladders.cu)
set_source_files_properties(ladders.cu PROPERTIES LANGUAGE CXX)
target_include_directories(ladders_emulated BEFORE PRIVATE ${emulator}/include)
target_link_libraries(ladders_emulated PUBLIC bench_common PRIVATE kerf_emulator_core)
target_compile_options(ladders_emulated PRIVATE -fno-strict-aliasing -Wno-psabi)
kerf_test_program(ladders_emulated_tests ladders_test_objects "ladders_emulated;kerf_emulator" TEST_PREFIX emulated.)

# Counting rests on how g++ instruments loads and stores.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

function(kerf_counted_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy does not know these options
  target_include_directories(${target} BEFORE PRIVATE ${emulator}/include ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PUBLIC bench_common)
  target_compile_definitions(${target} PRIVATE KERF_GPU)
  target_compile_options(${target} PRIVATE -O0 -Wno-psabi -fsanitize=thread --param=tsan-instrument-func-entry-exit=0
                                           -include ${emulator}/counting/whole_accesses.h)
endfunction()

# The shipped kernels that are rungs are compiled once more, and stand in for the emulator's ordinary objects.
set(shipped_rungs "kernels/(conv/(tiled|mma/gather|mma/patch|hopper/tiles)|attention/(plain_cuda|mma/forward)")
string(APPEND shipped_rungs "|norm/batch_norm|loss/(loss|sigmoid)|metrics/(confusion|probabilities))[.]cu")
set(counted_sources ${KERF_KERNEL_SOURCES})
list(FILTER counted_sources INCLUDE REGEX ${shipped_rungs})
kerf_counted_objects(counted_kernels ladders.cu ${counted_sources})

add_library(traffic_objects OBJECT traffic_table.cpp ${emulator}/counting/hooks.cpp)
target_include_directories(traffic_objects PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(traffic_objects PUBLIC bench_common)

# The counted objects go first: of an inline function's copies, the linker keeps the first.
function(kerf_link_counted program)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:counted_kernels>
                                    "$<FILTER:$<TARGET_OBJECTS:kerf_emulator>,EXCLUDE,${shipped_rungs}>")
  target_link_libraries(${program} PRIVATE traffic_objects kerf_emulator_core)
endfunction()

add_executable(kerf_traffic traffic_main.cpp)
kerf_link_counted(kerf_traffic)
set_target_properties(kerf_traffic PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_target(ladders_page COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:kerf_traffic>
                                       -DDOCS=${PROJECT_SOURCE_DIR}/docs -P ${tests}/write_page.cmake)

kerf_counted_objects(counted_probes ${tests}/probes.cu)
kerf_test_program(traffic_tests counted_probes test_support)
kerf_link_counted(traffic_tests)
target_sources(traffic_tests PRIVATE ${tests}/traffic_test.cpp)
target_compile_definitions(traffic_tests PRIVATE KERF_DOCS="${PROJECT_SOURCE_DIR}/docs")
add_test(NAME kerf_traffic COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:kerf_traffic> -P ${tests}/run.cmake)
