find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC kerf_tensor GTest::gmock GTest::gtest rapidcheck)
target_compile_options(test_support PUBLIC -O1) # halves the time that tests take to compile

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures SYMBOLIC)

function(kerf_test_program name objects backend)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${objects} ${backend})
  # Tests run side by side, so each keeps to one core.
  gtest_discover_tests(${name} ${ARGN} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endfunction()

# kerf_tests(LAYER [EMULATED]) builds LAYER_tests from the folder of that name. With EMULATED the same objects are
# linked against the emulator too, which then plays the GPU.
function(kerf_tests layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_library(${layer}_test_objects OBJECT ${sources})
  target_link_libraries(${layer}_test_objects PUBLIC kerf_${layer} test_support)
  kerf_test_program(${layer}_tests ${layer}_test_objects kerf_backend)
  if("EMULATED" IN_LIST ARGN AND TARGET kerf_emulator)
    kerf_test_program(${layer}_emulated_tests ${layer}_test_objects kerf_emulator
                      TEST_PREFIX emulated. TEST_FILTER "*cuda*:*Gpu*")
  endif()
endfunction()

if(KERF_EMULATOR)
  add_subdirectory(emulator)
endif()

if(KERF_FUZZ)
  add_subdirectory(fuzz)
endif()

kerf_tests(base)

kerf_tests(tensor EMULATED)

kerf_tests(kernels EMULATED)

kerf_tests(autograd EMULATED)

kerf_tests(models EMULATED)

if(TARGET onnx)
  add_subdirectory(export)
endif()

kerf_tests(data EMULATED)
target_link_libraries(data_test_objects PUBLIC JPEG::JPEG PNG::PNG TIFF::TIFF)

kerf_tests(eval EMULATED)

kerf_tests(train EMULATED)

# These run the program as a user would.
file(GLOB cli_test_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(cli_test_objects OBJECT ${cli_test_sources})
target_link_libraries(cli_test_objects PUBLIC kerf_train test_support)
target_compile_definitions(cli_test_objects PRIVATE KERF_PROGRAM="$<TARGET_FILE:kerf_program>")
kerf_test_program(cli_tests cli_test_objects kerf_backend)
add_dependencies(cli_tests kerf_program)
