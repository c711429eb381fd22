find_package(Boost REQUIRED COMPONENTS context)

file(GLOB core_sources CONFIGURE_DEPENDS *.cpp)
add_library(kerf_emulator_core OBJECT ${core_sources})
# Its include/ comes before src/, so that its files stand in for those of kerf/kernels/ptx/.
target_include_directories(kerf_emulator_core BEFORE PUBLIC include ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(kerf_emulator_core PUBLIC KERF_GPU)
target_link_libraries(kerf_emulator_core PUBLIC kerf_tensor Boost::context)
# A GPU faults on a misaligned access, where the CPU would let it pass.
target_compile_options(kerf_emulator_core PRIVATE -fno-strict-aliasing
                       INTERFACE -fsanitize=alignment -fno-sanitize-recover=alignment)
target_link_options(kerf_emulator_core INTERFACE -fsanitize=alignment)

kerf_backend(kerf_emulator CXX)
target_include_directories(kerf_emulator BEFORE PRIVATE include)
target_link_libraries(kerf_emulator PUBLIC kerf_emulator_core)
target_sources(kerf_emulator INTERFACE $<TARGET_OBJECTS:kerf_emulator_core>)

file(GLOB test_sources CONFIGURE_DEPENDS tests/*.cpp)
kerf_test_program(emulator_tests test_support kerf_emulator_core)
target_sources(emulator_tests PRIVATE ${test_sources})
target_include_directories(emulator_tests BEFORE PRIVATE include)
target_compile_options(emulator_tests PRIVATE -fno-strict-aliasing)
