// The convolutions of the reference workloads. Channels are padded to a multiple of 8, as the models pad them.
#include <span>

#include "bench/rows.h"

namespace kerf::bench {
namespace {

struct Entry {
  int shrink;  // of the layer's input, against the image
  int channels;
  int filters;
  kernels::ConvAxis filter;
};

constexpr kernels::ConvAxis kStem{.taps = 7, .stride = 2};
constexpr kernels::ConvAxis kPoint{};
constexpr kernels::ConvAxis kPointHalving{.stride = 2};
constexpr kernels::ConvAxis kThree{.taps = 3};
constexpr kernels::ConvAxis kThreeHalving{.taps = 3, .stride = 2};
constexpr kernels::ConvAxis dilated(int dilation) { return {.taps = 3, .dilation = dilation}; }

// U-Net on ResNet-34, but for its head.
constexpr Entry kUNet[] = {
    {1, 8, 64, kStem},
    {4, 64, 64, kThree},
    {4, 64, 128, kThreeHalving},
    {4, 64, 128, kPointHalving},
    {8, 128, 128, kThree},
    {8, 128, 256, kThreeHalving},
    {8, 128, 256, kPointHalving},
    {16, 256, 256, kThree},
    {16, 256, 512, kThreeHalving},
    {16, 256, 512, kPointHalving},
    {32, 512, 512, kThree},
    // The decoder.
    {16, 768, 256, kThree},
    {8, 384, 128, kThree},
    {4, 192, 64, kThree},
    {2, 128, 32, kThree},
    {2, 32, 32, kThree},
    {1, 32, 16, kThree},
    {1, 16, 16, kThree},
};

// DeepLabV3 on ResNet-50, but for its head and the convolution of its pooled pixel.
constexpr Entry kDeepLab[] = {
    {1, 8, 64, kStem},
    {4, 64, 64, kPoint},
    {4, 64, 64, kThree},
    {4, 64, 256, kPoint},
    {4, 256, 64, kPoint},
    {4, 256, 128, kPoint},
    {4, 128, 128, kThreeHalving},
    {4, 256, 512, kPointHalving},
    {8, 128, 512, kPoint},
    {8, 512, 128, kPoint},
    {8, 128, 128, kThree},
    {8, 512, 256, kPoint},
    {8, 256, 256, kThree},
    {8, 256, 1024, kPoint},
    {8, 512, 1024, kPoint},
    {8, 1024, 256, kPoint},
    {8, 256, 256, dilated(2)},
    {8, 1024, 512, kPoint},
    {8, 512, 512, dilated(2)},
    {8, 512, 2048, kPoint},
    {8, 1024, 2048, kPoint},
    {8, 2048, 512, kPoint},
    {8, 512, 512, dilated(4)},
    // The pyramid.
    {8, 2048, 256, kPoint},
    {8, 2048, 256, dilated(12)},
    {8, 2048, 256, dilated(24)},
    {8, 2048, 256, dilated(36)},
    {8, 1280, 256, kPoint},
};

// PVT-medium. Each stage cuts patches, makes queries, shrinks the map for the keys, and has a two-layer MLP.
constexpr kernels::ConvAxis patches(int side) { return {.taps = side, .stride = side}; }
constexpr Entry kPvt[] = {
    {1, 8, 64, patches(4)},     {4, 64, 64, kPoint},      {4, 64, 64, patches(8)},   {4, 64, 512, kPoint},
    {4, 512, 64, kPoint},       {4, 64, 128, patches(2)}, {8, 128, 128, kPoint},     {8, 128, 128, patches(4)},
    {8, 128, 1024, kPoint},     {8, 1024, 128, kPoint},   {8, 128, 320, patches(2)}, {16, 320, 320, kPoint},
    {16, 320, 320, patches(2)}, {32, 320, 640, kPoint},   {16, 320, 1280, kPoint},   {16, 1280, 320, kPoint},
    {16, 320, 512, patches(2)}, {32, 512, 512, kPoint},   {32, 512, 2048, kPoint},   {32, 2048, 512, kPoint},
};

struct Workload {
  const char* name;
  BatchSize batch;
  std::span<const Entry> body;
  Entry head;
};

constexpr Workload kWorkloads[] = {
    {.name = "steel", .batch = kSteelBatch, .body = kUNet, .head = {1, 16, 8, kThree}},
    {.name = "street", .batch = kStreetBatch, .body = kUNet, .head = {1, 16, 16, kThree}},
    {.name = "solar", .batch = kSolarBatch, .body = kDeepLab, .head = {8, 256, 32, kPoint}},
    {.name = "glass", .batch = kGlassBatch, .body = kPvt, .head = {4, 64, 8, kPoint}},
};

}  // namespace

kernels::ConvShape padded_convolution(Nhwc input, int filters, kernels::ConvAxis filter) {
  filter.pad = filter.taps % 2 == 1 ? filter.taps / 2 * filter.dilation : 0;
  kernels::ConvShape shape{.batch = input.n, .channels = input.c, .filters = filters, .y = filter, .x = filter};
  shape.y.size = input.h;
  shape.x.size = input.w;
  return shape;
}

std::vector<Layer> workload_layers(const Sizes& sizes) {
  std::vector<Layer> layers;
  for (const Workload& workload : kWorkloads) {
    const auto add = [&](const Entry& entry) {
      const Nhwc input = sizes.map(workload.batch, entry.shrink, entry.channels);
      Layer layer{workload.name, padded_convolution(input, entry.filters, entry.filter)};
      if (layers.empty() || layers.back().workload != workload.name) layer.shape.filled_channels = 3;  // the stem
      if (layers.empty() || layers.back().shape != layer.shape) layers.push_back(layer);
    };
    for (const Entry& entry : workload.body) add(entry);
    add(workload.head);
  }
  return layers;
}

}  // namespace kerf::bench
