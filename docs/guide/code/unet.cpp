#include "kerf/autograd/trace.h"

#include "chapter.h"
#include "little_unet.h"
#include "steel.h"

namespace kerf::guide {
namespace {

/// What each layer's BatchNorm and activation gave, in the order of the forward pass.
std::vector<Tensor> feature_maps(const Model& model, const Tensor& image) {
  const Trace trace;
  model.logits(image);
  std::vector<Tensor> maps;
  for (const Trace::Step& step : trace.steps()) {
    if (step.operation.name == "batch_norm") maps.push_back(step.result);
  }
  return maps;
}

Plane liveliest_channel(const Tensor& map) {
  Plane liveliest = Plane::of(map);
  for (int channel = 1; channel < map.nhwc().c; ++channel) {
    if (const Plane plane = Plane::of(map, channel); plane.peak() > liveliest.peak()) liveliest = plane;
  }
  return liveliest;
}

Figure draw_unet(const Model& model, const Steel& steel) {
  const std::vector<Tensor> maps = feature_maps(model, steel.images.slice(0, 1));
  Figure figure;
  const auto add_map = [&](std::string_view way, const Tensor& map) {
    const Nhwc shape = map.nhwc();
    figure.add_heat(fmt::format("{}: {} x {} x {}", way, shape.h, shape.w, shape.c), liveliest_channel(map));
  };
  const size_t deepest = maps.size() / 2;
  add_image(figure, "image", steel.images);
  for (size_t level = 0; level <= deepest; ++level) add_map("down", maps[level]);
  figure.end_row();
  add_labels(figure, "prediction", read(model.logits(steel.images)).labels);
  for (size_t level = 0; level < deepest; ++level) add_map("up", maps[maps.size() - 1 - level]);
  return figure;
}

Figure run_unet(const Knobs& knobs) {
  const Model model = little_unet(/*has_skips=*/knobs.at("skips") != 0);
  fmt::print("{} parameters\n", model.parameters().count());
  fmt::print("loss in each quarter: {:.2f}\n", fmt::join(fit(model, Steel::draw("train", 64)), " "));

  const Steel held_out = Steel::held_out();
  const Scores scores = score_of(model.logits(held_out.images), held_out.masks);
  for (const SteelClass kind : {scratch, pit}) {
    fmt::print("held-out IoU of {}: {:.2f}\n", scores.classes.names[kind], *scores.per_class[kind].pooled.iou());
  }
  return draw_unet(model, held_out);
}

}  // namespace

Chapter unet_chapter() { return {"unet", run_unet, {{.name = "skips", .usual = 1, .most = 1, .is_whole = true}}}; }

}  // namespace kerf::guide
