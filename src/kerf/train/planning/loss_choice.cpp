#include "kerf/train/planning/loss_choice.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

// A rare class must not start so low that a short run cannot raise it.
constexpr double kLeastPrior = 0.01;

/// Of the training images' pixels.
std::vector<double> class_shares(const Dataset& data) {
  std::vector<double> pixels(data.classes().size());
  double area = 0;
  for (const int index : data.split().train) {
    const Sample& sample = data.samples()[index];
    for (size_t c = 0; c < pixels.size(); ++c) pixels[c] += static_cast<double>(sample.pixels[c]);
    area += static_cast<double>(sample.size.area());
  }
  for (double& count : pixels) count /= area;
  return pixels;
}

// The square root of each class's rarity: the full ratio makes a model see the rarest class everywhere.
std::vector<double> balanced_weights(const Dataset& data) {
  std::vector<double> shares = class_shares(data);
  std::vector<double> present = shares;
  std::erase(present, 0);
  const double usual = present.empty() ? 0 : median(present);
  for (double& weight : shares) {
    const double rarity = weight == 0 ? 1 : (data.multilabel() ? 1 - weight : usual) / weight;
    weight = std::round(100 * std::clamp(std::sqrt(rarity), 0.1, 10.0)) / 100;
  }
  return shares;
}

}  // namespace

LossOptions choose_loss(const Recipe& recipe, const Dataset& data, Device device) {
  const LossKind kind = recipe.loss;
  LossOptions loss{.classes = static_cast<int>(data.classes().size()),
                   .multilabel = data.multilabel(),
                   .cross_entropy = kind == LossKind::dice ? 0.f : 1.f,
                   .dice = kind == LossKind::ce || kind == LossKind::focal ? 0.f : 1.f,
                   .focal_gamma = kind == LossKind::focal || kind == LossKind::focal_dice ? 2.f : 0.f};
  std::vector<std::string> texts = recipe.class_weights;
  if (texts.empty()) return loss;
  if (texts.front() == "auto") {
    texts.clear();
    for (const double weight : balanced_weights(data)) texts.push_back(to_text(weight));
    note("class weights: {}", fmt::join(texts, ", "));
  }
  require(std::ssize(texts) == loss.classes, "--class-weights has {} value(s), but the data has {} classes",
          texts.size(), loss.classes);
  std::vector<float> weights(texts.size());
  std::ranges::transform(texts, weights.begin(), [](const std::string& text) { return *parse_number<double>(text); });
  loss.class_weights = Tensor::from(weights, device);
  return loss;
}

std::vector<float> prior_logits(const Dataset& data) {
  std::vector<float> logits;
  for (const double share : class_shares(data)) {
    const double prior = std::clamp(share, kLeastPrior, 1 - kLeastPrior);
    logits.push_back(static_cast<float>(std::log(data.multilabel() ? prior / (1 - prior) : prior)));
  }
  return logits;
}

}  // namespace kerf
