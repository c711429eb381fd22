# libFuzzer targets, built only by the fuzz preset:
#
#     cmake --preset fuzz && ninja -C build/fuzz fuzz_torch_file && mkdir -p build/fuzz/corpus
#     build/fuzz/tests/fuzz/fuzz_torch_file -max_total_time=600 build/fuzz/corpus tests/fixtures/weight_files

# kerf_fuzzer(NAME source...) builds fuzz_NAME from NAME.cpp and the parser's own sources, so no kernel is compiled.
function(kerf_fuzzer name)
  set(sources tensor/gpu_absent.cpp ${ARGN})
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/kerf/)
  add_executable(fuzz_${name} ${name}.cpp ${sources})
  target_link_libraries(fuzz_${name} PRIVATE kerf_tensor)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

kerf_fuzzer(safetensors)

kerf_fuzzer(torch_file models/weights/pickle.cpp models/weights/torch_file.cpp)
target_link_libraries(fuzz_torch_file PRIVATE PkgConfig::zip)

kerf_fuzzer(label_text data/csv.cpp data/run_length.cpp data/labels/shapes.cpp)
