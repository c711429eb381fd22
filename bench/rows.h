#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/kernels/conv/conv.h"

#include "bench/row.h"

namespace kerf::bench {

/// Which sizes the rows have. What is not given is each workload's own.
struct Sizes {
  std::optional<int> batch;
  std::optional<Size> image;
  int parameters = 24'440'000;  ///< about those of a U-Net on ResNet-34
};

struct Layer {
  std::string workload;
  kernels::ConvShape shape;
};

/// A square filter with the padding that keeps an image's size at stride 1.
kernels::ConvShape padded_convolution(Nhwc input, int filters, kernels::ConvAxis filter);
/// The distinct convolutions of the `steel`, `street` and `solar` workloads.
std::vector<Layer> workload_layers(const Sizes& sizes);

struct ConvChoice {
  bool every_implementation = false;  ///< or else the one that a model would run
  bool with_cudnn = false;
};

std::vector<Row> convolution_rows(const std::vector<Layer>& layers, Compute compute, ConvChoice choice);
/// BatchNorm, the losses, the IoU counts, resize, augmentation and the optimiser.
std::vector<Row> streaming_rows(const Sizes& sizes, Compute compute);

/// Plain copies, and a convolution that is all arithmetic. The best rate of each is the machine's measured limit.
std::vector<Row> copy_rows(Device device);
std::vector<Row> arithmetic_rows(Compute compute, bool with_cudnn);

}  // namespace kerf::bench
