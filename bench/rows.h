#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/kernels/conv/conv.h"

#include "bench/row.h"

namespace kerf::bench {

struct BatchSize {
  int images;
  Size image;
};

constexpr BatchSize kSteelBatch{16, {128, 800}};
constexpr BatchSize kStreetBatch{8, {352, 480}};
constexpr BatchSize kSolarBatch{8, {512, 512}};
constexpr BatchSize kGlassBatch{4, {512, 512}};

/// Which sizes the rows have. What is not given is each workload's own.
struct Sizes {
  std::optional<int> batch;
  std::optional<Size> image;
  int parameters = 24'440'000;  ///< about those of a U-Net on ResNet-34

  /// A workload's feature map, `shrink` times smaller than its images.
  Nhwc map(BatchSize usual, int shrink, int channels) const;
};

/// A row that memory bounds, named after the map that it works on.
Row map_row(std::string_view name, Nhwc size, double pixel_bytes, std::function<Trial()> prepare);

struct Layer {
  std::string workload;
  kernels::ConvShape shape;
};

/// A square filter with the padding that keeps an image's size at stride 1. An even one cuts patches, without any.
kernels::ConvShape padded_convolution(Nhwc input, int filters, kernels::ConvAxis filter);
/// The distinct convolutions of the reference workloads. A linear layer is one with a single tap.
std::vector<Layer> workload_layers(const Sizes& sizes);

struct ConvChoice {
  bool every_implementation = false;  ///< or else the one that a model would run
  bool with_cudnn = false;
};

std::vector<Row> convolution_rows(const std::vector<Layer>& layers, Compute compute, ConvChoice choice);
/// BatchNorm, the losses, the IoU counts, resize, augmentation and the optimiser.
std::vector<Row> streaming_rows(const Sizes& sizes, Compute compute);
/// LayerNorm, depthwise convolution, activations, dropout and pools.
std::vector<Row> light_layer_rows(const Sizes& sizes, Compute compute);
std::vector<Row> attention_rows(const Sizes& sizes, Compute compute, bool every_implementation);
/// The teaching kernels of ladders/, which are always in bf16.
std::vector<Row> ladder_rows(const Sizes& sizes, Compute compute, bool with_cudnn);

}  // namespace kerf::bench
