#include "kerf/autograd/fusion.h"
#include "kerf/autograd/tape.h"
#include "kerf/kernels/conv/conv_work.h"
#include "kerf/kernels/timeline/timeline.h"
#include "kerf/nn/layers.h"
#include "kerf/train/profile/limits.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

/// The forward pass of a 3x3 convolution in bf16, with as many filters as channels.
Work work_of_layer(Nhwc map) {
  const kernels::ConvShape shape = ConvOptions{.pad = 1}.shape(map, {map.c, 3, 3, map.c});
  return kernels::work_of({.shape = shape, .dtype = DType::bf16});
}

// These are maps of the U-Net of `kerf bench steel`, whose batch is 16 images of 128x800.
Figure show_floors(Limits card) {
  std::vector<Figure::Bar> bars;
  fmt::print("{:20}GFLOP     MB  FLOP/byte  bound by\n", "3x3 filters on");
  for (const Nhwc map : {Nhwc{16, 128, 800, 16}, {16, 32, 200, 64}, {16, 8, 50, 256}}) {
    const Work work = work_of_layer(map);
    const double arithmetic = work.flops / card.flops;
    const double memory = work.bytes / card.bytes;
    fmt::print("{:20}{:5.1f}{:7.1f}{:11.0f}  {}\n", Shape(map).text(), work.flops / 1e9, work.bytes / 1e6,
               work.flops / work.bytes, memory > arithmetic ? "memory" : "arithmetic");
    bars.push_back({fmt::format("{} channels: arithmetic", map.c), 1e6 * arithmetic, Figure::kOrange});
    bars.push_back({"memory", 1e6 * memory, Figure::kBlue});
  }
  Figure figure;
  figure.add_bars(bars, "µs");
  return figure;
}

/// Counts what the last block of a U-Net's decoder does as it doubles a map and convolves it.
void show_doubling(bool is_fused) {
  nn::ParameterStore store;
  const nn::ConvNorm layer(nn::Scope(store), {.in = 32, .out = 16});
  store.allocate(Device::cpu, DType::f32);
  store.mode().is_training = true;
  const Var small = Tensor::zeros({1, 64, 400, 32}, DType::f32);

  allow_fusions(is_fused);
  Timeline timeline(Device::cpu);
  timeline.time([&] { layer.on_joined({small}, {128, 800}); });

  fmt::print("\n{:20}GFLOP     MB\n", is_fused ? "fused" : "unfused");
  for (const Span& span : timeline.spans()) {
    fmt::print("  {:18}{:5.2f}{:7.1f}\n", span.operation, span.matrices.work.flops / 1e9, span.bytes / 1e6);
  }
}

Figure run_speed(const Knobs& knobs) {
  Figure figure = show_floors({.flops = 1e12 * knobs.at("tflops"), .bytes = 1e9 * knobs.at("gbs")});
  show_doubling(/*is_fused=*/false);
  show_doubling(/*is_fused=*/true);
  return figure;
}

}  // namespace

Chapter speed_chapter() {
  return {"speed",
          run_speed,
          {{.name = "tflops", .usual = 600, .least = 0.001, .most = 1e6},
           {.name = "gbs", .usual = 3000, .least = 1, .most = 1e6}}};
}

}  // namespace kerf::guide
