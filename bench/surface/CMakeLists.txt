# The library's side of run.py.
add_executable(kerf_surface main.cpp file_jobs.cpp model_jobs.cpp)
target_include_directories(kerf_surface PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kerf_surface PRIVATE kerf_train kerf_backend)
set_target_properties(kerf_surface PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
