# libFuzzer targets, built only by the fuzz preset:
#
#     cmake --preset fuzz && ninja -C build/fuzz fuzz_torch_file && mkdir -p build/fuzz/corpus
#     build/fuzz/tests/fuzz/fuzz_torch_file -max_total_time=600 build/fuzz/corpus tests/fixtures/weight_files

find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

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

kerf_fuzzer(label_text data/csv.cpp data/run_length.cpp data/row_runs.cpp data/labels/shapes.cpp)

# Its seeds are in tests/fixtures/label_files.
set(layers ${PROJECT_SOURCE_DIR}/src/kerf)
file(GLOB readers CONFIGURE_DEPENDS RELATIVE ${layers} ${layers}/data/*/*.cpp)
kerf_fuzzer(label_files ${readers} data/colors.cpp data/csv.cpp data/findings.cpp data/image_file.cpp
            data/image_format.cpp data/listing.cpp data/options.cpp data/row_runs.cpp data/run_length.cpp
            data/split.cpp data/split_file.cpp)
target_include_directories(fuzz_label_files PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_label_files PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF PkgConfig::exif PkgConfig::stb
                                               PkgConfig::utf8proc)

# Any small images seed it.
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${layers} ${layers}/data/formats/*.cpp)
kerf_fuzzer(image_file ${formats} data/colors.cpp data/image_file.cpp data/labels/mask_file.cpp)
target_link_libraries(fuzz_image_file PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF PkgConfig::exif PkgConfig::stb)
