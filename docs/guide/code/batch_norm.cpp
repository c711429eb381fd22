#include <cmath>

#include "kerf/train/batch_statistics.h"

#include "chapter.h"
#include "little_unet.h"
#include "steel.h"

namespace kerf::guide {
namespace {

void print_state(std::string_view title, const Model& model, const Steel& steel) {
  const auto first = [&](std::string_view name) { return model.parameters().find(name)->values().span<float>()[0]; };
  fmt::print("{:28}{:6.3f}{:11.3f}{:6.2f}\n", title, first("down.0.1.running_mean"),
             std::sqrt(first("down.0.1.running_var")), miou_of(model, steel));
}

Figure run_batch_norm(const Knobs& knobs) {
  const Steel usual = Steel::held_out();
  const Steel changed = usual.filmed_anew(knobs.at("light"), knobs.at("noise"));
  const Model model = little_unet();
  fit(model, Steel::draw("train", 64));

  fmt::print("{:28}{:>6}{:>11}{:>6}\n", "", "mean", "deviation", "mIoU");
  print_state("usual images", model, usual);
  print_state("changed images", model, changed);
  const Tensor before = read(model.logits(changed.images)).labels;

  // AdaBN: one forward pass, with no mask and no gradient.
  recompute_statistics(model, /*batches=*/1, [&](int64_t /*batch*/) { return input_for(model, changed.images); });
  print_state("changed images, after AdaBN", model, changed);

  Figure figure;
  add_image(figure, "usual image", usual.images);
  add_image(figure, "changed image", changed.images);
  add_labels(figure, "truth", usual.masks);
  add_labels(figure, "old statistics", before);
  add_labels(figure, "after AdaBN", read(model.logits(changed.images)).labels);
  return figure;
}

}  // namespace

Chapter batch_norm_chapter() {
  return {"batch_norm", run_batch_norm, {{.name = "light", .usual = 0.5, .most = 2}, {.name = "noise", .most = 100}}};
}

}  // namespace kerf::guide
