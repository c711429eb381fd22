add_library(export_test_objects OBJECT onnx_test.cpp)
target_link_libraries(export_test_objects PUBLIC kerf_models test_support onnx)
kerf_test_program(export_tests export_test_objects kerf_backend)

# scripts/check-export runs this.
add_executable(export_cases EXCLUDE_FROM_ALL write_cases.cpp)
target_link_libraries(export_cases PRIVATE kerf_models kerf_backend test_support)
