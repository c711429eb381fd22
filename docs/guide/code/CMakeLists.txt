file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kerf_guide ${sources} gate.cu)
target_link_libraries(kerf_guide PRIVATE kerf_train kerf_backend)
target_compile_options(kerf_guide PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>) # the work is in the kernels
set_target_properties(kerf_guide PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(gate.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(KERF_CUDA)
  set_source_files_properties(gate.cu PROPERTIES COMPILE_DEFINITIONS KERF_GPU)
  set_target_properties(kerf_guide PROPERTIES CUDA_ARCHITECTURES 75) # with PTX for the newer cards
else()
  set_source_files_properties(gate.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-fno-strict-aliasing;-Wno-psabi")
endif()

if(KERF_TESTS)
  set(with_program ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:kerf_guide>)
  add_test(NAME guide.pages COMMAND ${with_program} -DCHECK=ON -P ${CMAKE_CURRENT_SOURCE_DIR}/refresh.cmake)
  add_test(NAME guide.drift COMMAND ${with_program} -P ${PROJECT_SOURCE_DIR}/tests/guide/drift.cmake)
  set_tests_properties(guide.pages guide.drift PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endif()
