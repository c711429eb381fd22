# A user's project, for scripts/check-package. It takes kerf from the git URL in KERF_GIT, or else from an installation.
cmake_minimum_required(VERSION 3.25)
project(kerf_user LANGUAGES CXX)

if(KERF_GIT)
  include(FetchContent)
  FetchContent_Declare(kerf GIT_REPOSITORY ${KERF_GIT} GIT_TAG ${KERF_GIT_TAG} OVERRIDE_FIND_PACKAGE)
endif()
find_package(kerf REQUIRED)

add_subdirectory(../../examples examples)
add_executable(write_data write_data.cpp)
target_link_libraries(write_data PRIVATE kerf::kerf)
