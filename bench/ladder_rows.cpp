// A row for each rung of the ladders that the card can run.
#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"

#include "bench/ladders/ladder.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

// Each is a layer of one of the workloads.
ladders::Shapes workload_shapes(const Sizes& sizes) {
  const Nhwc queries = sizes.map(kGlassBatch, 8, 0);
  const Nhwc keys = sizes.map(kGlassBatch, 32, 0);
  return {.convolution = {.input = sizes.map(kSteelBatch, 4, 64), .filters = 64},
          .batch_norm = sizes.map(kSteelBatch, 2, 64),
          .attention = {.images = queries.n, .queries = queries.h * queries.w, .keys = keys.h * keys.w, .heads = 2},
          .softmax_entropy = {.size = sizes.map(kStreetBatch, 4, 16), .classes = 14},
          .dice_bce = {.size = sizes.map(kSteelBatch, 1, 8), .classes = 4},
          .iou = {.size = sizes.map(kStreetBatch, 1, 16), .classes = 14}};
}

Row rung_row(const ladders::Ladder& ladder, const ladders::Rung& rung, const std::vector<std::string>& baselines) {
  const auto prepare = [rung] {
    const ladders::Attempt attempt = rung.prepare();
    return Trial{attempt.run, [attempt] { attempt.check_samples(); }};
  };
  return {fmt::format("ladder/{}/{}", ladder.name, rung.idea), ladder.least.work, baselines, prepare};
}

}  // namespace

std::vector<Row> ladder_rows(const Sizes& sizes, Compute compute, bool with_cudnn) {
  require(compute.device == Device::cuda,
          "the ladders are GPU kernels, and the device is the CPU; without a GPU, `make ladders` counts their traffic");
  std::vector<Row> rows;
  for (const ladders::Ladder& ladder : ladders::all_ladders(workload_shapes(sizes))) {
    std::vector<std::string> baselines;
    if (with_cudnn && ladder.cudnn) {
      rows.push_back(rung_row(ladder, *ladder.cudnn, {}));
      baselines.push_back(rows.back().name);
    }
    for (const ladders::Rung& rung : ladder.rungs) {
      if (rung.architecture <= gpu::properties().architecture) rows.push_back(rung_row(ladder, rung, baselines));
    }
  }
  return rows;
}

}  // namespace kerf::bench
