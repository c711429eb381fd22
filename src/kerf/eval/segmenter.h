#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kerf/eval/rules_file.h"

namespace kerf {

/// A trained model, for pixels in memory. Its masks are those of `kerf predict`: it resizes or tiles, and applies the
/// rules that `kerf tune` stored. One thread may use it at a time.
class Segmenter {
 public:
  /// From a run's folder or a model file.
  explicit Segmenter(const fs::path& run, const ComputeOptions& compute = {}, ViewOptions views = {});

  const std::vector<std::string>& classes() const { return ensemble_.classes().names; }

  /// `picture` is [H, W, channels] on the CPU, in the range of the image files. The mask is u8 [H, W, 1] with each
  /// pixel's class; or from a multi-label model [H, W, classes], with 0 or 1.
  Tensor predict(const Tensor& picture) const;
  /// The same for 8-bit pixels row by row, such as RGBRGB..., with no gaps.
  std::vector<uint8_t> predict(std::span<const uint8_t> pixels, Size size) const;
  /// f32 [H, W, classes]
  Tensor probabilities(const Tensor& picture) const;

 private:
  Readout read(const Tensor& picture, Wanted wanted) const;

  Ensemble ensemble_;
  std::optional<StoredRules> rules_;
};

}  // namespace kerf
