# kerf::kerf, and what `cmake --install` copies.

# All layers and the back end as one archive, since the kernels and the back end call each other.
add_library(kerf_library STATIC $<TARGET_OBJECTS:kerf_backend>)
add_library(kerf::kerf ALIAS kerf_library)
set_target_properties(kerf_library PROPERTIES OUTPUT_NAME kerf EXPORT_NAME kerf LINKER_LANGUAGE CXX)
get_target_property(layers kerf_train KERF_VISIBLE_LAYERS)
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  target_sources(kerf_library PRIVATE $<TARGET_OBJECTS:kerf_${layer}>)
  get_target_property(libraries kerf_${layer} LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "^(kerf_|Boost::headers|nlohmann_json)") # the last two are only headers
  target_link_libraries(kerf_library PRIVATE ${libraries})
endforeach()
target_link_libraries(kerf_library PUBLIC fmt::fmt)
target_compile_features(kerf_library PUBLIC cxx_std_20)
target_include_directories(kerf_library SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
if(KERF_CUDA)
  # CUDA's runtime is installed with the library, so that its users need no toolkit.
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  file(REAL_PATH ${cudart} cudart)
  target_link_libraries(kerf_library PRIVATE $<BUILD_INTERFACE:${cudart}>
                                             $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/kerf/libcudart_static.a> rt)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(kerf_program PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# The folders are fixed, since the program finds its recipes and its MPI module from where it lies. A tarball keeps its
# libraries in lib/kerf: the older kind of search path, RPATH, serves what they need in turn too.
set_target_properties(kerf_program PROPERTIES INSTALL_RPATH $ORIGIN/../lib/kerf)
target_link_options(kerf_program PRIVATE LINKER:--disable-new-dtags)
# Without this CMake pads a build's search path with empty entries, and those mean the current folder.
set(final_search_path BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(kerf_program PROPERTIES ${final_search_path})
install(TARGETS kerf_program RUNTIME DESTINATION bin COMPONENT program)
if(TARGET kerf_mpi)
  set_target_properties(kerf_mpi PROPERTIES ${final_search_path})
  install(TARGETS kerf_mpi LIBRARY DESTINATION lib/kerf COMPONENT program)
endif()
install(DIRECTORY recipes DESTINATION share/kerf COMPONENT program)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/kerf COMPONENT program)
install(DIRECTORY docs DESTINATION share/doc/kerf COMPONENT program)

install(TARGETS kerf_library EXPORT kerf ARCHIVE DESTINATION lib COMPONENT library INCLUDES DESTINATION include)
if(KERF_CUDA)
  install(FILES ${cudart} DESTINATION lib/kerf COMPONENT library)
endif()
install(DIRECTORY src/kerf DESTINATION include COMPONENT library FILES_MATCHING PATTERN *.h PATTERN cli EXCLUDE)
install(DIRECTORY examples DESTINATION share/doc/kerf COMPONENT library)

include(CMakePackageConfigHelpers)
configure_file(cmake/kerfConfig.cmake.in cmake/kerfConfig.cmake @ONLY)
write_basic_package_version_file(cmake/kerfConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT kerf NAMESPACE kerf:: FILE kerfTargets.cmake DESTINATION lib/cmake/kerf COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/cmake/kerfConfig.cmake ${PROJECT_BINARY_DIR}/cmake/kerfConfigVersion.cmake
              cmake/Dependencies.cmake
        DESTINATION lib/cmake/kerf COMPONENT library)
