# A project of its own, which uses an installed kerf:  cmake -S examples -B build/examples
cmake_minimum_required(VERSION 3.25)
project(kerf_examples LANGUAGES CXX)

find_package(kerf 0.1 REQUIRED)

foreach(example predict train own_model)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE kerf::kerf)
endforeach()
