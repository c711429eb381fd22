# Each folder of src/kerf is a static library, and may include only the layers that it names.

# kerf_layer(NAME [ARITHMETIC] [USES layer...] [EXCEPT regex])
# ARITHMETIC marks a layer with hot loops, which a preset can give KERF_ARITHMETIC_OPTIONS.
function(kerf_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg ARITHMETIC EXCEPT USES)
  set(folder ${PROJECT_SOURCE_DIR}/src/kerf/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(kerf_${name} STATIC ${sources})
  if(arg_ARITHMETIC)
    target_compile_options(kerf_${name} PRIVATE ${KERF_ARITHMETIC_OPTIONS})
  endif()

  set(visible ${name})
  foreach(layer IN LISTS arg_USES)
    target_link_libraries(kerf_${name} PUBLIC kerf_${layer})
    get_target_property(inherited kerf_${layer} KERF_VISIBLE_LAYERS)
    list(APPEND visible ${inherited})
  endforeach()
  set_target_properties(kerf_${name} PROPERTIES KERF_VISIBLE_LAYERS "${visible}")
  kerf_check_includes(${folder} "${visible}")
endfunction()

function(kerf_check_includes folder visible)
  list(JOIN visible "|" allowed)
  file(GLOB_RECURSE files ${folder}/*.h ${folder}/*.cpp ${folder}/*.cuh ${folder}/*.cu)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"kerf/")
    list(FILTER includes EXCLUDE REGEX "\"kerf/(${allowed})/")
    if(includes)
      message(SEND_ERROR "${file} reaches outside the layers that it may use: ${includes}")
    endif()
  endforeach()
endfunction()

# The .cu files hold each operation's CPU and CUDA forms side by side. A program links them in one of three ways:
# compiled by nvcc, as C++ for the CPU alone, or as C++ against the emulator.
file(GLOB_RECURSE KERF_KERNEL_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kerf/kernels/*.cu)

# kerf_backend(TARGET LANGUAGE source...). A source file's language is set per directory, so call it once in each.
function(kerf_backend target language)
  add_library(${target} OBJECT ${KERF_KERNEL_SOURCES} ${ARGN})
  set_source_files_properties(${KERF_KERNEL_SOURCES} PROPERTIES LANGUAGE ${language})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF) # so that a change to one kernel compiles only that one
  target_link_libraries(${target} PUBLIC kerf_kernels)
  # Kernels read shared memory as whatever type they need, and pass aligned structs only among themselves.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing -Wno-psabi>
                                           ${KERF_ARITHMETIC_OPTIONS})
endfunction()
