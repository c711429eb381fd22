// The kernels that memory bounds, at the sizes that a U-Net gives them.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "kerf/kernels/augment/views.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/kernels/metrics/metrics.h"
#include "kerf/kernels/norm/batch_norm.h"
#include "kerf/kernels/optim/optim.h"
#include "kerf/kernels/resample/resize.h"
#include "kerf/tensor/upload.h"

#include "bench/operand.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

template <class T>
Tensor bytes_of(const std::vector<T>& values, Device device) {
  Tensor tensor = Tensor::empty({static_cast<int64_t>(values.size() * sizeof(T))}, DType::u8, device);
  upload_values(tensor, values);
  return tensor;
}

// With a ReLU. The checks look at the first channel.
Trial batch_norm(Nhwc size, Compute compute, bool backward) {
  const Operand x(size, compute.dtype, compute.device);
  const Operand dy(size, compute.dtype, compute.device);
  const Tensor y = unwritten(size, compute.dtype, compute.device);
  const kernels::BatchNormArgs args{.x = x.tensor(),
                                    .gamma = constant(size.c, 1, compute.device),
                                    .beta = constant(size.c, 0, compute.device),
                                    .running_mean = constant(size.c, 0, compute.device),
                                    .running_variance = constant(size.c, 1, compute.device),
                                    .activation = Activation::relu};
  const auto over_pixels = [=](auto term) {
    return mean_over(size.pixels(), [&](int64_t i) { return term(i * size.c); });
  };
  const double mean = over_pixels([&](int64_t i) { return x[i]; });
  const double deviation = std::sqrt(over_pixels([&](int64_t i) { return std::pow(x[i] - mean, 2); }) + args.epsilon);
  const auto normalised = [=](int64_t i) { return (x[i] - mean) / deviation; };
  if (!backward) {
    const auto definition = [=](int64_t i) { return std::max(normalised(i), 0.0); };
    return {[=] { kernels::batch_norm(args, y); }, [=] { check_samples(y, compute.dtype, definition, size.c); }};
  }

  const kernels::BatchNormSaved saved = kernels::batch_norm(args, y);
  const kernels::BatchNormSinks sinks{.x = {unwritten(size, compute.dtype, compute.device)},
                                      .gamma = {Tensor::empty_like(args.gamma)},
                                      .beta = {Tensor::empty_like(args.beta)}};
  const auto check = [=] {
    const auto passed = [&](int64_t i) { return normalised(i) > 0 ? dy[i] : 0; };
    const double shift = over_pixels(passed);
    const double slope = over_pixels([&](int64_t i) { return passed(i) * normalised(i); });
    const auto definition = [&](int64_t i) { return (passed(i) - shift - slope * normalised(i)) / deviation; };
    check_samples(sinks.x.tensor, compute.dtype, definition, size.c);
  };
  return {[=] { kernels::batch_norm_backward(saved, dy.tensor(), sinks); }, check};
}

// Logits whose channels are all classes, and their labels.
struct Predictions {
  Nhwc size;
  Compute compute;
  bool multilabel;
  Operand logits{size, compute.dtype, compute.device};
  Operand labels{{size.n, size.h, size.w, multilabel ? size.c : 1}, DType::u8, compute.device, multilabel ? 2 : size.c};

  double probability(int64_t i) const {
    if (multilabel) return 1 / (1 + std::exp(-logits[i]));
    const int64_t first = i / size.c * size.c;
    return std::exp(logits[i]) / size.c / mean_over(size.c, [&](int64_t c) { return std::exp(logits[first + c]); });
  }
  bool is_labelled(int64_t i) const { return multilabel ? labels[i] == 1 : labels[i / size.c] == i % size.c; }
  double probability_of_truth(int64_t i) const {
    if (multilabel) return is_labelled(i) ? probability(i) : 1 - probability(i);
    return probability(i / size.c * size.c + static_cast<int>(labels[i / size.c]));
  }
};

// Forward and backward, of cross-entropy or with a `gamma` the focal loss.
Trial loss(const Predictions& batch, float gamma = 0) {
  const Tensor gradient = unwritten(batch.size, batch.compute.dtype, batch.compute.device);
  const Tensor one = constant(1, 1, batch.compute.device);
  const auto run = [=] {
    const LossOptions options{.classes = batch.size.c, .multilabel = batch.multilabel, .focal_gamma = gamma};
    const kernels::Loss result = kernels::segmentation_loss(batch.logits.tensor(), batch.labels.tensor(), options);
    kernels::segmentation_loss_backward(result, one, {gradient});
  };
  const auto definition = [=](int64_t i) {
    const double right = batch.probability_of_truth(i);
    const double focus = std::pow(1 - right, gamma) * (1 - gamma * right * std::log(right) / (1 - right));
    return focus * (batch.probability(i) - batch.is_labelled(i)) / batch.labels.tensor().numel();
  };
  return {run, [=] { check_samples(gradient, batch.compute.dtype, definition); }};
}

// Argmax and the confusion counts. The check looks at the first image.
Trial confusion(const Predictions& batch) {
  const int classes = batch.size.c;
  const Labelling labelling{.classes = classes};
  const Tensor counts = Tensor::zeros(labelling.confusion_shape(batch.size.n), DType::i64, batch.compute.device);
  const auto check = [=] {
    std::vector<double> expected(classes * (classes + 1));
    for (int64_t pixel = 0; pixel < batch.size.size().area(); ++pixel) {
      int best = 0;
      for (int c = 1; c < classes; ++c) {
        if (batch.logits[pixel * classes + c] > batch.logits[pixel * classes + best]) best = c;
      }
      ++expected[static_cast<int>(batch.labels[pixel]) * (classes + 1) + best];
    }
    check_samples(counts.slice(0, 1), DType::i64, [&](int64_t i) { return expected[i]; });
  };
  return {[=] { kernels::add_confusion(counts, batch.logits.tensor(), batch.labels.tensor(), labelling); }, check};
}

// Doubles the height and the width.
Trial upsample(Nhwc size, Compute compute, Interpolation interpolation) {
  const Operand x(size, compute.dtype, compute.device);
  const Nhwc doubled{size.n, 2 * size.h, 2 * size.w, size.c};
  const Tensor y = unwritten(doubled, compute.dtype, compute.device);
  const double far_share = interpolation == Interpolation::nearest ? 0 : 0.25;
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, doubled);
    const auto far = [](int own, int extent) { return std::clamp(own / 2 + (own % 2 == 0 ? -1 : 1), 0, extent - 1); };
    const auto along = [&](int row) {
      const auto pixel = [&](int column) { return x[size.offset(at.n, row, column) + at.c]; };
      return std::lerp(pixel(at.w / 2), pixel(far(at.w, size.w)), far_share);
    };
    return std::lerp(along(at.h / 2), along(far(at.h, size.h)), far_share);
  };
  return {[=] { kernels::resize(x.tensor(), interpolation, y); }, [=] { check_samples(y, compute.dtype, definition); }};
}

// Flips, recolours and normalises RGB images of 8 bits, with their masks. The check looks at the first channel.
Trial augment(Nhwc input, Compute compute) {
  constexpr float kContrast = 0.5;
  const Nhwc stored{input.n, input.h, input.w, 3};
  const Operand images(stored, DType::u8, compute.device);
  const Operand masks({input.n, input.h, input.w, 1}, DType::u8, compute.device, 4);
  std::vector<kernels::View> views;
  views.reserve(input.n);
  for (int image = 0; image < input.n; ++image) {
    views.push_back({.image = images.tensor().slice(image, 1).bytes(),
                     .mask = masks.tensor().slice(image, 1).data<uint8_t>(),
                     .size = input.size(),
                     .x = {.origin = static_cast<float>(input.w), .step = -1},
                     .contrast = kContrast});
  }
  std::vector<float> normalization(2 * input.c);
  std::fill_n(normalization.begin() + input.c, stored.c, 1);
  const Tensor rendered = unwritten(input, compute.dtype, compute.device);
  const auto run = [=, views = bytes_of(views, compute.device), labels = Tensor::empty_like(masks.tensor()),
                    normalization = Tensor::from(normalization, {2, input.c}, compute.device),
                    viewed = std::array{images.tensor(), masks.tensor()}] {
    kernels::render_views(views, {}, normalization, rendered, labels);
  };
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, input);
    return kContrast * images[stored.offset(at.n, at.h, input.w - 1 - at.w)];
  };
  return {run, [=] { check_samples(rendered, compute.dtype, definition, input.c); }};
}

// Its first step moves each weight by the rate, against the gradient.
Trial adamw(int64_t count, Compute compute) {
  constexpr kernels::StepRates kRates{
      .rate = 0.125, .momentum = 0.9, .first_correction = 10, .second_correction = 1000};
  const Operand weights({count}, DType::f32, compute.device);
  const Operand gradients({count}, DType::f32, compute.device);
  const kernels::Update update{.weights = weights.tensor(),
                               .gradients = gradients.tensor(),
                               .first_moments = Tensor::zeros({count}, DType::f32, compute.device),
                               .second_moments = Tensor::zeros({count}, DType::f32, compute.device),
                               .bf16_weights = unwritten({count}, DType::bf16, compute.device),
                               .rates = bytes_of(std::vector{kRates}, compute.device),
                               .withhold = Tensor::zeros({1}, DType::i32, compute.device)};
  const auto definition = [=](int64_t i) {
    return weights[i] - (gradients[i] == 0 ? 0 : std::copysign(kRates.rate, gradients[i]));
  };
  return {[=] { kernels::adamw(update); }, [=] { check_samples(update.weights, DType::f32, definition); }};
}

}  // namespace

std::vector<Row> streaming_rows(const Sizes& sizes, Compute compute) {
  const auto map = [&](int shrink, int channels) { return sizes.map(kSteelBatch, shrink, channels); };
  std::vector<Row> rows;
  // A row moves `maps` feature maps of this size, and some more bytes for each pixel.
  const auto add = [&](std::string_view name, Nhwc size, int maps, int pixel_bytes, std::function<Trial()> prepare) {
    rows.push_back(map_row(name, size, maps * size.c * size_of(compute.dtype) + pixel_bytes, std::move(prepare)));
  };
  for (const Nhwc size : {map(1, 16), map(2, 64), map(4, 64), map(8, 128), map(16, 256), map(32, 512)}) {
    add("batch_norm/forward", size, 2, 0, [=] { return batch_norm(size, compute, false); });
    add("batch_norm/backward", size, 3, 0, [=] { return batch_norm(size, compute, true); });
  }
  const Nhwc narrow = map(1, 8);
  const Nhwc wide = map(1, 16);
  add("loss/sigmoid", narrow, 2, narrow.c, [=] { return loss({narrow, compute, true}); });
  add("loss/softmax", wide, 2, 1, [=] { return loss({wide, compute, false}); });
  add("loss/focal", wide, 2, 1, [=] { return loss({wide, compute, false}, 2); });
  add("confusion", wide, 1, 1, [=] { return confusion({wide, compute, false}); });
  const Nhwc small = map(2, 32);
  add("resize/nearest", small, 5, 0, [=] { return upsample(small, compute, Interpolation::nearest); });
  add("resize/bilinear", small, 5, 0, [=] { return upsample(small, compute, Interpolation::bilinear); });
  add("augment", narrow, 1, 5, [=] { return augment(narrow, compute); });

  const double parameter_bytes = 7 * sizeof(float) + sizeof(bf16);
  rows.push_back({.name = fmt::format("adamw/{}", sizes.parameters),
                  .work = {.bytes = sizes.parameters * parameter_bytes},
                  .prepare = [=] { return adamw(sizes.parameters, compute); }});
  return rows;
}

}  // namespace kerf::bench
