// Scores a model on the same images again and again, as training does after each epoch.
#pragma once

#include <functional>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/eval/predictor.h"
#include "kerf/eval/scores.h"

namespace kerf {

ClassList classes_of(const Dataset& data);
std::vector<std::string> names_of(const Dataset& data, const std::vector<int>& indices);

/// Images of one size go through the network together, and stay on the device if they take under a quarter of it.
/// Ranks take turns at these batches, and all get the scores that one process would.
class Validator {
 public:
  /// The mean loss of a batch, as one f32 on the device. The masks have their own size, which the logits may not.
  using Loss = std::function<Tensor(const Tensor& logits, const Tensor& masks)>;

  /// `size` and `shrink` are the model's, as in Member.
  Validator(Dataset data, std::vector<int> indices, Device device, std::optional<Size> size = {}, int shrink = 1);

  /// `logits` is the model, in inference mode. The scores are taken at each mask's own size, and their loss is the mean
  /// over batches, weighted by pixels. It waits for the GPU once, unless an image is so large that it is tiled.
  Scores score(const std::function<Tensor(const Tensor& images)>& logits, const Loss& loss = {}) const;

 private:
  struct Batch {
    std::vector<int> places;  ///< in `indices_`
    bool is_own = true;       ///< this rank scores it
    Tensor images;            ///< absent unless they are kept
    Tensor masks;
  };

  Batch loaded(Batch batch) const;

  Dataset data_;
  std::vector<int> indices_;
  Device device_;
  std::optional<Size> size_;
  int shrink_;
  std::vector<Batch> batches_;
};

}  // namespace kerf
