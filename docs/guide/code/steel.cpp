#include "steel.h"

#include <algorithm>

#include "kerf/eval/pictures.h"
#include "kerf/eval/predictor.h"
#include "kerf/train/demo_data.h"
#include "kerf/train/supervised.h"
#include "kerf/train/trainer.h"

namespace kerf::guide {
namespace {

const std::vector<std::string> kSteelClasses{"sound", "scratch", "pit"};

Tensor one_image(const Tensor& batch, int index) {
  const Nhwc shape = batch.nhwc();
  return batch.slice(index, 1).view({shape.h, shape.w, shape.c});
}

bool shows_both_defects(const DemoExample& example) {
  constexpr int kEnoughPixels = 60;
  const std::span<uint8_t> labels = example.mask.span<uint8_t>();
  return std::ranges::count(labels, scratch) >= kEnoughPixels && std::ranges::count(labels, pit) >= kEnoughPixels;
}

Examples examples_of(const Steel& steel) {
  return {.format = {.channels = 1},
          .sizes = std::vector(steel.count(), kSteelSize),
          .image = [steel](int index) { return one_image(steel.images, index); },
          .mask = [steel](int index) { return one_image(steel.masks, index); }};
}

}  // namespace

Steel Steel::draw(std::string_view name, int count) {
  std::vector<Tensor> images;
  std::vector<Tensor> masks;
  for (int index = 0; std::ssize(images) < count; ++index) {
    const DemoExample example = draw_demo_example(kSteelSize, Random(0).fork(name).fork(index));
    if (images.empty() && !shows_both_defects(example)) continue;
    images.push_back(example.image);
    masks.push_back(example.mask);
  }
  return {stack(images), stack(masks)};
}

Steel Steel::held_out() { return draw("held out", 64); }

Steel Steel::filmed_anew(double light, double noise) const {
  const Tensor changed = images.clone();
  Random random(0);
  for (uint8_t& grey : changed.span<uint8_t>()) {
    grey = static_cast<uint8_t>(std::clamp(light * grey + noise * random.normal(), 0.0, 255.0));
  }
  return {changed, masks};
}

Model steel_model(const std::string& architecture, const std::string& encoder) {
  const Normalization grey{.mean = {128}, .deviation = {32}};
  Model model({.architecture = architecture, .encoder = encoder, .classes = kSteelClasses, .normalization = grey}, {});
  model.parameters().initialize(/*seed=*/0);
  return model;
}

Tensor input_for(const Model& model, const Tensor& images) {
  Tensor input = model.new_input(images.nhwc().n, images.nhwc().size());
  kernels::render_whole(images, model.normalization(), input);
  return input;
}

std::vector<double> fit(const Model& model, const Steel& steel, int steps) {
  Augmentation flips = Augmentation::none();
  flips.flip = Mirroring::both;
  Batches batches(examples_of(steel), {.batch = 4, .framing = {.crop = kSteelSize, .augmentation = flips}},
                  Device::cpu);
  Supervised method(model, batches, {.classes = kSteelLabelling.classes, .cross_entropy = 1, .dice = 1});
  Trainer trainer(model, method, {.schedule = {.peak_rate = 0.01, .steps = steps}}, /*seed=*/0);

  const int quarter = steps / 4;
  std::vector<double> losses;
  trainer.start();
  for (int step = 0; step < steps; ++step) {
    trainer.step(step);
    if ((step + 1) % quarter == 0) losses.push_back(trainer.take_loss_sum() / quarter);
  }
  return losses;
}

Readout read(const Tensor& logits) {
  const Shape shape = logits.shape().with(-1, 1);
  Readout readout{.labels = Tensor::empty(shape, DType::u8), .entropy = Tensor::empty(shape, DType::f32)};
  kernels::read_logits(readout, logits, kSteelLabelling);
  return readout;
}

Scores score_of(const Tensor& logits, const Tensor& masks) {
  const Shape one_row{1, masks.numel(), 1};  // the pixels of all images are pooled anyway
  Tally tally({kSteelClasses}, {"all"});
  tally.add(0, count_confusion(read(logits).labels.view(one_row), masks.view(one_row), kSteelLabelling));
  return score(tally);
}

void add_image(Figure& figure, const std::string& caption, const Tensor& images) {
  figure.add_picture(caption, draw_image(one_image(images, 0)));
}

void add_labels(Figure& figure, const std::string& caption, const Tensor& labels) {
  figure.add_picture(caption, draw_labels(one_image(labels, 0), kSteelLabelling));
}

}  // namespace kerf::guide
