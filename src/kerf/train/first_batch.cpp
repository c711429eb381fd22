#include "kerf/train/first_batch.h"

#include "kerf/eval/report.h"

namespace kerf {

void save_first_batch(const RunFolder& folder, const Model& model, Batches& batches) {
  const Tensor input = model.new_input(batches.images_per_pass(), batches.options().framing.crop);
  batches.select(0);
  const Tensor labels = batches.render(model.normalization(), input);
  save_augmented_samples(folder.path(), input, model.spec().channels(), labels,
                         {.classes = model.spec().class_count(), .multilabel = model.spec().multilabel});
}

}  // namespace kerf
