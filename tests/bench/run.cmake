# Runs PROGRAM, a kerf_bench, on DEVICE with small tensors, and then makes the table and the plot from its results.
include(${CMAKE_CURRENT_LIST_DIR}/expect.cmake)

set(quick --device=${DEVICE} --rotate-mib=1 --limit-tflops=1 --limit-gbs=10 --benchmark_min_time=0.0001)
set(results ${DEVICE}.json)
expect(0 "batch_norm/backward.*loss/softmax.*confusion.*resize/bilinear.*augment.*adamw.*layer_norm.*max_pool" ${quick}
       --batch=2 --size=64x96 --parameters=20000 "--benchmark_filter=-conv/|attention/")
expect(0 "attention/1x96x6_h2_d32/backward" ${quick} --batch=1 --size=32x48 --benchmark_filter=attention/)
expect(0 "conv/steel/2x32x48x16_k8_r3_s1_d1/forward/" ${quick} --batch=2 --size=32x48
       --benchmark_filter=steel.*_k8_.*forward)
expect(0 "weight_gradient/cells" ${quick} --batch=1 --size=32x48 --benchmark_filter=steel.*_r7_)
expect(0 "weight_gradient/(plain_cpu|tiled)" ${quick} --conv=2,48,64,16,24,3,2,1 --all --benchmark_out=${results})
expect(0 "1.00  geometric mean" compare ${results} ${results})
expect(0 "^$" roofline ${results} ${DEVICE}.svg)
file(READ ${DEVICE}.svg plot)
if(NOT plot MATCHES "<circle[^>]*><title>conv/own/2x48x64x16_k24_r3_s2_d1/forward/")
  message(FATAL_ERROR "the plot lacks a row:\n${plot}")
endif()

if(DEVICE STREQUAL cuda)
  expect(0 "convolution/naive.*convolution/warp_roles.*batch_norm/.*attention/.*softmax_entropy/.*dice_bce/.*iou/streaks"
         --device=cuda --ladders --list)
  expect(0 "dice_bce/packs" ${quick} --ladders --batch=1 --size=64x96 "--benchmark_filter=dice_bce/pa|streaks"
         --benchmark_out=ladders.json)
  expect(0 "^$" ladders ladders.json ladders.svg)
  file(READ ladders.svg plot)
  if(NOT plot MATCHES "emulated sm_90.*>dice_bce<.*least: .*>partial_sums<.*>packs<.*gain .*>iou<.*>streaks<")
    message(FATAL_ERROR "the chart lacks a rung:\n${plot}")
  endif()
else()
  expect(1 "make ladders" ${quick} --ladders)
endif()
expect(1 "has no rung" ladders ${results} ladders.svg)

expect(0 "conv/solar/8x64x64x2048_k256_r3_s1_d36/" --device=${DEVICE} --list)
expect(1 "cuDNN|needs a GPU|emulator" --device=${DEVICE} --kernels=cudnn)
expect(2 "multiples of 8" ${quick} --conv=1,8,8,3,8,3,1,1)
expect(2 "unknown option" --devise=cpu)
expect(1 "expected what kerf_bench writes" compare ${results} ${DEVICE}.svg)
