#include <array>

#include "kerf/eval/entropy.h"
#include "kerf/train/batch_statistics.h"

#include "chapter.h"
#include "little_unet.h"
#include "steel.h"

namespace kerf::guide {
namespace {

constexpr double kNewCameraNoise = 20;

/// The surest `share` of the pixels of each predicted class keep their label. The others become void.
Tensor surest_labels(const Readout& readout, double share) {
  Tensor kept = readout.labels.clone();
  const std::span<uint8_t> labels = kept.span<uint8_t>();
  const std::span<float> entropies = readout.entropy.span<float>();
  std::array<EntropyHistogram, kSteelLabelling.classes> histograms;
  for (size_t pixel = 0; pixel < labels.size(); ++pixel) histograms[labels[pixel]].add(entropies[pixel]);

  std::array<float, kSteelLabelling.classes> bounds{};
  for (size_t label = 0; label < bounds.size(); ++label) bounds[label] = histograms[label].bound_of(share);
  for (size_t pixel = 0; pixel < labels.size(); ++pixel) {
    if (entropies[pixel] >= bounds[labels[pixel]]) labels[pixel] = kVoid;
  }
  return kept;
}

/// It peeks at the true masks, which the model never gets.
void print_errors_by_entropy(const Readout& readout, const Tensor& truth) {
  EntropyHistogram histogram;
  histogram.add(readout, truth);
  const std::vector<EntropyQuartile> quarters = histogram.quartiles();
  const double surest = quarters[0].error_rate + quarters[1].error_rate + quarters[2].error_rate;
  fmt::print("wrong: {:.0f}% of the surest three quarters of the pixels, and {:.0f}% of the rest\n", 100 * surest / 3,
             100 * quarters[3].error_rate);
}

Figure run_unlabelled(const Knobs& knobs) {
  const Steel held_out = Steel::held_out().filmed_anew(/*light=*/1, kNewCameraNoise);
  const Steel unlabelled = Steel::draw("pool", 64).filmed_anew(/*light=*/1, kNewCameraNoise);
  const Model model = little_unet();
  fit(model, Steel::draw("train", static_cast<int>(knobs.at("masks"))));
  fmt::print("mIoU on the new camera's images: {:.2f}\n", miou_of(model, held_out));
  recompute_statistics(model, /*batches=*/1, [&](int64_t /*batch*/) { return input_for(model, unlabelled.images); });
  fmt::print("after AdaBN: {:.2f}\n", miou_of(model, held_out));

  const Readout answers = read(model.logits(unlabelled.images));
  print_errors_by_entropy(answers, unlabelled.masks);
  const Tensor pseudo_labels = surest_labels(answers, knobs.at("keep"));
  fit(model, {unlabelled.images, pseudo_labels}, /*steps=*/100);
  fmt::print("after training on its own labels: {:.2f}\n", miou_of(model, held_out));

  Figure figure;
  add_image(figure, "unlabelled image", unlabelled.images);
  add_labels(figure, "truth, which is not used", unlabelled.masks);
  add_labels(figure, "the model's answer", answers.labels);
  figure.add_heat("its entropy", Plane::of(answers.entropy));
  add_labels(figure, "kept; white is void", pseudo_labels);
  return figure;
}

}  // namespace

Chapter unlabelled_chapter() {
  return {"unlabelled",
          run_unlabelled,
          {{.name = "masks", .usual = 64, .least = 1, .most = 1000, .is_whole = true},
           {.name = "keep", .usual = 0.8, .least = 0.01, .most = 1}}};
}

}  // namespace kerf::guide
