#include <algorithm>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"

#include "chapter.h"
#include "steel.h"

namespace kerf::guide {
namespace {

/// Each pixel's logit is `margin` for its answer, and 0 for the other classes.
Tensor logits_for(const Tensor& answers, float margin) {
  Tensor logits = Tensor::zeros(answers.shape().with(-1, 8), DType::f32);
  for (int pixel = 0; pixel < answers.numel(); ++pixel) {
    logits.span<float>()[pixel * 8 + answers.span<uint8_t>()[pixel]] = margin;
  }
  return logits;
}

Tensor one_row_lower(const Tensor& masks) {
  Tensor moved = masks.clone();
  const std::span<uint8_t> labels = moved.span<uint8_t>();
  std::shift_right(labels.begin(), labels.end(), masks.nhwc().w);
  return moved;
}

struct LossAndGradient {
  float value;
  Tensor gradient;
};

LossAndGradient loss_of(const Tensor& values, const Tensor& masks, const LossOptions& options) {
  const Var logits = Var::with_gradient(values);
  Tape tape;
  const Var loss = segmentation_loss(logits, masks, options);
  tape.backward(loss);
  return {loss.value().span<float>()[0], logits.gradient()->tensor()};
}

Figure run_losses(const Knobs& knobs) {
  const auto margin = static_cast<float>(knobs.at("margin"));
  const Tensor truth = Steel::held_out().masks;
  const std::vector<std::pair<std::string, Tensor>> answers{{"all right", truth},
                                                            {"one row too low", one_row_lower(truth)},
                                                            {"no defects", Tensor::zeros(truth.shape(), DType::u8)}};
  Figure figure;
  fmt::print("{:17}accuracy  mIoU  cross-entropy  Dice loss  entropy\n", "");
  for (const auto& [name, answer] : answers) {
    const Tensor logits = logits_for(answer, margin);
    const Scores scores = score_of(logits, truth);
    const LossAndGradient cross_entropy = loss_of(logits, truth, {.classes = 3, .cross_entropy = 1, .dice = 0});
    const LossAndGradient dice = loss_of(logits, truth, {.classes = 3, .cross_entropy = 0, .dice = 1});
    fmt::print("{:17}{:8.2f}{:6.2f}{:15.2f}{:11.2f}{:9.2f}\n", name, *scores[Metric::pixel_accuracy],
               *scores[Metric::miou], cross_entropy.value, dice.value, read(logits).entropy.span<float>()[0]);
    add_labels(figure, name, answer);
    figure.add_heat("cross-entropy's gradient", Plane::of(cross_entropy.gradient, scratch), 1.f / truth.numel());
    figure.add_heat("Dice's gradient", Plane::of(dice.gradient, scratch), 1.f / truth.numel());
    figure.end_row();
  }
  return figure;
}

}  // namespace

Chapter losses_chapter() { return {"losses", run_losses, {{.name = "margin", .usual = 3, .least = 0.01, .most = 50}}}; }

}  // namespace kerf::guide
