#include "kerf/eval/segmenter.h"

#include "kerf/base/error.h"

namespace kerf {

Segmenter::Segmenter(const fs::path& run, const ComputeOptions& compute, ViewOptions views)
    : ensemble_(std::vector{run}, compute.resolve(), views), rules_(find_rules(ensemble_, {})) {}

Tensor Segmenter::predict(const Tensor& picture) const {
  const Readout readout = read(picture, {.margins = rules_.has_value()});
  if (rules_) apply_rules(rules_->rules, readout, ensemble_.classes().labelling());
  return readout.labels;
}

std::vector<uint8_t> Segmenter::predict(std::span<const uint8_t> pixels, Size size) const {
  require(size.height > 0 && size.width > 0 && std::ssize(pixels) % size.area() == 0,
          "{} bytes are not an image of {} pixels", pixels.size(), to_text(size));
  const Tensor picture = Tensor::empty({size.height, size.width, std::ssize(pixels) / size.area()}, DType::u8);
  picture.upload(std::as_bytes(pixels));
  return predict(picture).to_vector<uint8_t>();
}

Tensor Segmenter::probabilities(const Tensor& picture) const {
  return read(picture, {.probabilities = true}).probabilities;
}

Readout Segmenter::read(const Tensor& picture, Wanted wanted) const {
  require(picture.shape().rank() == 3 && picture.numel() > 0, "expected an image as [height, width, channels], got {}",
          picture.shape().text());
  const Tensor input = ensemble_.input(picture.to(Device::cpu), "the image");
  return image_of(ensemble_.predictor().read(stack({input}), wanted), 0);
}

}  // namespace kerf
