# Runs PROGRAM, which is kerf_traffic, as a user would.
include(${CMAKE_CURRENT_LIST_DIR}/../bench/expect.cmake)

file(REMOVE traffic.svg)
expect(0 "^dice_bce: .*\nnaive .*\npacks .*\nthe least " dice_bce traffic.svg)
file(READ traffic.svg chart)
if(NOT chart MATCHES "^<svg .*>fused_sums<")
  message(FATAL_ERROR "the chart lacks a rung:\n${chart}")
endif()

expect(0 "kerf_traffic .LADDER" --help)
expect(2 "did you mean.*batch_norm" batchnorm)
expect(2 "neither a ladder nor a chart" traffic.png)
