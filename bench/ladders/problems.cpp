#include "bench/ladders/problems.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>

#include "kerf/base/error.h"
#include "kerf/base/random.h"
#include "kerf/kernels/attention/attention_work.h"
#include "kerf/kernels/conv/conv_work.h"

#include "bench/attention_operands.h"
#include "bench/conv_operands.h"

namespace kerf::ladders {
namespace {

using bench::locate;
using bench::mean_over;
using bench::unwritten;
using Formula = std::function<double(int64_t)>;

constexpr Device kCard = Device::cuda;

// From -1 to 1 in eighths, so that sums of a few are exact in bf16, and equal logits occur.
double noise(uint64_t stream, int64_t index) { return (Random(stream).fork(index).below(17) - 8) / 8.0; }

template <class T>
Tensor tabulate(const Shape& shape, const Formula& formula) {
  require(shape.numel() <= INT_MAX, "the ladders count in ints, and {} is too large for that", shape.text());
  std::vector<T> values(shape.numel());
  for (int64_t i = 0; i < shape.numel(); ++i) values[i] = static_cast<T>(formula(i));
  return Tensor::from(values, shape, kCard);
}

// Of equals, the first.
int likeliest(const std::vector<double>& logits) { return std::ranges::max_element(logits) - logits.begin(); }

double bf16_bytes(Nhwc size) { return size.numel() * sizeof(bf16); }
Least reading_and_writing(double read, double written) { return {{.bytes = read + written}, written}; }

std::string in_words(Nhwc size) { return fmt::format("{}x{}x{}x{}", size.n, size.h, size.w, size.c); }
std::string in_words(LogitsShape shape) { return fmt::format("{}, {} classes", in_words(shape.size), shape.classes); }

}  // namespace

void Attempt::check_samples() const {
  for (const Expectation& one : expected) bench::check_samples(one.result, one.precision, one.definition);
}

// ---- Convolution ----

namespace {

kernels::ConvProblem forward_pass(Shapes::Convolution size) {
  const auto axis = [](int extent) {
    return kernels::ConvAxis{.size = extent, .taps = ConvolutionProblem::kSide, .pad = 1};
  };
  const Nhwc input = size.input;
  return {
      .shape = {input.n, input.c, size.filters, axis(input.h), axis(input.w)}, .dtype = DType::bf16, .device = kCard};
}

}  // namespace

ConvolutionProblem::ConvolutionProblem(Shapes::Convolution size) : shape(forward_pass(size).shape) {
  const auto operands = std::make_shared<bench::ConvOperands>(bench::ConvOperands{forward_pass(size)});
  x = operands->x.tensor();
  weights = operands->weights.tensor();
  y = operands->y.tensor();
  y.fill_bytes(0xff);
  expected = {{y, DType::bf16, [operands](int64_t i) { return operands->definition(i); }}};
}

Ladder ConvolutionProblem::without_rungs(Shapes::Convolution size) {
  const kernels::ConvProblem pass = forward_pass(size);
  return {.name = "convolution",
          .problem = fmt::format("{}, {} filters of 3x3", in_words(size.input), size.filters),
          .least = {kernels::work_of(pass), bf16_bytes(pass.shape.output())}};
}

// ---- BatchNorm ----

namespace {

// Each tile's sum and sum of squares, for each channel.
Tensor moments_of(Nhwc size, const Formula& x) {
  constexpr int kTilePixels = 128;
  const Nhwc moments{1, static_cast<int>(ceil_div(size.pixels(), kTilePixels)), size.c, 2};
  return tabulate<float>({moments.h, moments.w, moments.c}, [&](int64_t i) {
    const auto [image, tile, channel, is_square] = locate(i, moments);
    double sum = 0;
    for (int pixel = tile * kTilePixels; pixel < std::min<int64_t>((tile + 1) * kTilePixels, size.pixels()); ++pixel) {
      const double value = x(pixel * size.c + channel);
      sum += is_square == 1 ? value * value : value;
    }
    return sum;
  });
}

}  // namespace

BatchNormProblem::BatchNormProblem(Nhwc map) : size(map) {
  const Formula x_at = [map](int64_t i) { return noise(1, i) + 8 * noise(2, i % map.c); };
  const Formula gamma_at = [](int64_t channel) { return 2 * noise(3, channel); };
  const Formula beta_at = [](int64_t channel) { return noise(4, channel); };
  x = tabulate<bf16>(size, x_at);
  gamma = tabulate<float>({size.c}, gamma_at);
  beta = tabulate<float>({size.c}, beta_at);
  running_mean = bench::constant(size.c, 0, kCard);
  running_variance = bench::constant(size.c, 1, kCard);
  moments = moments_of(size, x_at);
  y = unwritten(size, DType::bf16, kCard);

  std::vector<double> means(size.c);
  std::vector<double> variances(size.c);
  for (int c = 0; c < size.c; ++c) {
    means[c] = mean_over(size.pixels(), [&](int64_t pixel) { return x_at(pixel * size.c + c); });
    variances[c] =
        mean_over(size.pixels(), [&](int64_t pixel) { return std::pow(x_at(pixel * size.c + c) - means[c], 2); });
  }
  const auto definition = [=](int64_t i) {
    const int64_t c = i % map.c;
    return std::max((x_at(i) - means[c]) / std::sqrt(variances[c] + kEpsilon) * gamma_at(c) + beta_at(c), 0.0);
  };
  expected = {{y, DType::bf16, definition}};
}

Ladder BatchNormProblem::without_rungs(Nhwc map) {
  return {"batch_norm", in_words(map), reading_and_writing(bf16_bytes(map), bf16_bytes(map))};
}

// ---- Attention ----

namespace {

kernels::AttentionProblem forward_pass(Shapes::Attention size) {
  return {{size.images, size.queries, size.keys, size.heads, AttentionProblem::kWidth}, DType::bf16, kCard};
}

}  // namespace

AttentionProblem::AttentionProblem(Shapes::Attention size) : shape(forward_pass(size).shape) {
  const auto operands = std::make_shared<bench::AttentionOperands>(bench::AttentionOperands{forward_pass(size)});
  tensors = {.q = operands->q.tensor(),
             .kv = operands->kv.tensor(),
             .out = unwritten(operands->queries, DType::bf16, kCard),
             .log_sum_exp = unwritten({shape.batch, shape.heads, shape.queries}, DType::f32, kCard)};
  expected = {
      {tensors.out, DType::bf16, [operands](int64_t i) { return operands->output(locate(i, operands->queries)); }}};
}

Ladder AttentionProblem::without_rungs(Shapes::Attention size) {
  return {.name = "attention",
          .problem = fmt::format("{} x {} queries, {} keys, {} x {} channels", size.images, size.queries, size.keys,
                                 size.heads, kWidth),
          .least = {kernels::work_of(forward_pass(size), /*is_backward=*/false),
                    bf16_bytes({size.images, size.queries, size.heads, kWidth})}};
}

// ---- Softmax and entropy ----

namespace {

constexpr int kEnlargement = SoftmaxEntropyProblem::kEnlargement;

Nhwc image_over(Nhwc logits) { return {logits.n, logits.h * kEnlargement, logits.w * kEnlargement, 1}; }

std::vector<double> enlarged_logits(LogitsShape shape, const Formula& logit, int64_t pixel) {
  const Nhwc size = shape.size;
  const Nhwc at = locate(pixel, image_over(size));
  const auto source = [](int own, int extent) {
    return std::clamp((own + 0.5) / kEnlargement - 0.5, 0.0, extent - 1.0);
  };
  const double y = source(at.h, size.h);
  const double x = source(at.w, size.w);
  std::vector<double> logits(shape.classes);
  for (int c = 0; c < shape.classes; ++c) {
    const auto stored = [&](double row, double column) { return logit(size.offset(at.n, row, column) + c); };
    const auto along = [&](double row) {
      return std::lerp(stored(row, std::floor(x)), stored(row, std::ceil(x)), x - std::floor(x));
    };
    logits[c] = std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y));
  }
  return logits;
}

double entropy_of(const std::vector<double>& logits) {
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  double entropy = 0;
  for (const double logit : logits) entropy -= std::exp(logit) / total * std::log(std::exp(logit) / total);
  return entropy;
}

}  // namespace

SoftmaxEntropyProblem::SoftmaxEntropyProblem(LogitsShape shape) : classes(shape.classes) {
  const Formula logit_at = [](int64_t i) { return 100 + 4 * noise(5, i); };  // their exp is beyond f32
  logits = tabulate<bf16>(shape.size, logit_at);
  labels = unwritten(image_over(shape.size), DType::u8, kCard);
  entropy = unwritten(image_over(shape.size), DType::f32, kCard);
  expected = {
      {labels, DType::u8, [=](int64_t pixel) { return likeliest(enlarged_logits(shape, logit_at, pixel)); }},
      {entropy, DType::f32, [=](int64_t pixel) { return entropy_of(enlarged_logits(shape, logit_at, pixel)); }}};
}

Ladder SoftmaxEntropyProblem::without_rungs(LogitsShape shape) {
  const double written = image_over(shape.size).pixels() * (sizeof(uint8_t) + sizeof(float));
  return {.name = "softmax_entropy",
          .problem = fmt::format("{}, enlarged {} times", in_words(shape), kEnlargement),
          .least = reading_and_writing(bf16_bytes(shape.size), written)};
}

// ---- Dice with BCE ----

DiceBceProblem::DiceBceProblem(LogitsShape shape) : classes(shape.classes) {
  const Nhwc size = shape.size;
  const Formula logit_at = [](int64_t i) { return 4 * noise(6, i); };
  // The labels lean towards the logits, and class 1 is absent.
  const Formula label_at = [=](int64_t i) {
    const int64_t c = i % shape.classes;
    return c != 1 && logit_at(i / shape.classes * size.c + c) + 4 * noise(7, i) > c;
  };
  logits = tabulate<bf16>(size, logit_at);
  labels = tabulate<uint8_t>({size.n, size.h, size.w, classes}, label_at);
  loss = unwritten({1}, DType::f32, kCard);

  const auto loss_of_class = [=](int64_t c) {
    const Formula p = [&](int64_t pixel) { return 1 / (1 + std::exp(-logit_at(pixel * size.c + c))); };
    const Formula y = [&](int64_t pixel) { return label_at(pixel * shape.classes + c); };
    const auto mean = [&](const Formula& term) { return mean_over(size.pixels(), term); };
    const double bce = mean([&](int64_t i) { return -std::log(y(i) == 1 ? p(i) : 1 - p(i)); });
    const double dice = 2 * mean([&](int64_t i) { return p(i) * y(i); }) / (mean(p) + mean(y));
    return bce + (mean(y) > 0 ? 1 - dice : 0);
  };
  expected = {{loss, DType::f32, [=](int64_t /*only*/) { return mean_over(shape.classes, loss_of_class); }}};
}

Ladder DiceBceProblem::without_rungs(LogitsShape shape) {
  const double read = bf16_bytes(shape.size) + shape.size.pixels() * shape.classes;
  return {"dice_bce", in_words(shape), reading_and_writing(read, sizeof(float))};
}

// ---- IoU ----

IouProblem::IouProblem(LogitsShape shape) : classes(shape.classes) {
  const Nhwc size = shape.size;
  const Nhwc masks{size.n, size.h, size.w, 1};
  // As in a real mask, neighbours mostly agree: the classes come in patches, and a few pixels are void or mistaken.
  const auto class_at = [=](int64_t pixel) {
    const Nhwc at = locate(pixel, masks);
    return Random(8).fork(at.n).fork(at.h / 16).fork(at.w / 24).below(shape.classes);
  };
  const Formula truth_at = [=](int64_t pixel) { return pixel % 97 == 0 ? kVoid : class_at(pixel); };
  const Formula logit_at = [=](int64_t i) { return noise(9, i) + (i % size.c == class_at(i / size.c) ? 1.5 : 0); };
  logits = tabulate<bf16>(size, logit_at);
  truth = tabulate<uint8_t>(masks, truth_at);
  counts = Tensor::zeros(Labelling{classes}.confusion_shape(size.n), DType::i64, kCard);

  std::vector<int64_t> cells(counts.numel());
  std::vector<double> own(classes);
  for (int64_t pixel = 0; pixel < size.pixels(); ++pixel) {
    const auto label = static_cast<int>(truth_at(pixel));
    for (int c = 0; c < classes; ++c) own[c] = logit_at(pixel * size.c + c);
    if (label != kVoid) ++cells[(locate(pixel, masks).n * classes + label) * (classes + 1) + likeliest(own)];
  }
  expected = {{counts, DType::i64, [cells](int64_t cell) { return cells[cell]; }}};
}

// It leaves out the table, of which a kernel need touch only the cells that grow.
Ladder IouProblem::without_rungs(LogitsShape shape) {
  return {"iou", in_words(shape), reading_and_writing(bf16_bytes(shape.size) + shape.size.pixels(), 0)};
}

}  // namespace kerf::ladders
