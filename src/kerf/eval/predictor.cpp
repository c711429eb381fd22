#include "kerf/eval/predictor.h"

#include <algorithm>

#include "kerf/base/error.h"

namespace kerf {
namespace {

/// Applies `change` to each tensor that is present.
template <class Change>
Readout transformed(Readout readout, Change change) {
  for (Tensor* part : {&readout.labels, &readout.confidence, &readout.entropy, &readout.candidates, &readout.margins,
                       &readout.probabilities}) {
    if (*part) *part = change(*part);
  }
  return readout;
}

Readout make_readout(Nhwc images, Labelling labelling, Wanted wanted, Device device) {
  const auto make = [&](bool is_wanted, DType dtype, int channels) {
    return is_wanted ? Tensor::empty({images.n, images.h, images.w, channels}, dtype, device) : Tensor();
  };
  return {.labels = make(true, DType::u8, labelling.planes()),
          .entropy = make(wanted.entropy, DType::f32, labelling.planes()),
          .candidates = make(wanted.margins, DType::u8, labelling.planes()),
          .margins = make(wanted.margins, DType::f32, labelling.planes()),
          .probabilities = make(wanted.probabilities, DType::f32, labelling.classes)};
}

}  // namespace

void ViewOptions::declare(Settings& settings) {
  settings.add("tta", tta, "", "average over the image and its horizontal and vertical flips");
  settings.add("tile", tile, "N", "predict in blended tiles of N x N (default: 1024, above 8 megapixels)");
}

Predictor::Predictor(std::vector<Member> members, ClassList classes, Device device, ViewOptions views)
    : members_(std::move(members)), classes_(std::move(classes)), device_(device), views_(views) {
  if (!views_.tile) return;
  require<UsageError>(*views_.tile >= kSmallestTile, "--tile must be at least {}, not {}", kSmallestTile, *views_.tile);
  for (const Member& member : members_) {
    if (!member.size) continue;
    fail<UsageError>(
        "the model was trained on whole images resized to {}, and tiles would show it another scale. "
        "Leave out --tile: an image of any size is resized for it",
        to_text(*member.size));
  }
}

int Predictor::batch_size(Size size) const {
  // A CPU is no faster on large batches, whose maps only leave its caches.
  // A small card gets smaller ones, as validation shares it with the training step.
  constexpr size_t kCardBytesPerPixel = 16 << 10;
  const int64_t pixels =
      device_ == Device::cuda ? std::min<size_t>(memory_bytes(device_) / kCardBytesPerPixel, 1 << 22) : 1 << 17;
  if (tiling_for(size)) return 1;
  return std::clamp<int64_t>(pixels / std::max(size.area(), working_size(size).area()), 1, 64);
}

std::optional<Tiling> Predictor::tiling_for(Size size) const {
  const bool resizes = std::ranges::any_of(members_, [](const Member& member) { return member.size.has_value(); });
  const bool is_large = views_.tile ? std::max(size.height, size.width) > *views_.tile : size.area() > kMostWholePixels;
  if (resizes || !is_large) return std::nullopt;
  const int shrink = std::ranges::max_element(members_, {}, &Member::shrink)->shrink;
  // A network that shrinks a tile would see too little in one of the usual size.
  return Tiling{.side = views_.tile.value_or(shrink > 2 ? 2 * kDefaultTile : kDefaultTile), .shrink = shrink};
}

/// The finest at which any of the networks sees an image.
Size Predictor::working_size(Size size) const {
  Size finest;
  for (const Member& member : members_) finest = std::ranges::max(finest, member.size.value_or(size), {}, &Size::area);
  return finest;
}

Tensor Predictor::mean_probabilities(const Tensor& images) const {
  const Size size = working_size(images.nhwc().size());
  const Shape shape{images.nhwc().n, size.height, size.width, round_up(classes_.size(), kChannelMultiple)};
  Tensor sum = Tensor::zeros(shape, DType::f32, device_);
  const auto flips = views_.tta ? std::vector{Flip::none, Flip::horizontal, Flip::vertical} : std::vector{Flip::none};
  const float weight = 1.f / (flips.size() * members_.size());
  const Tensor on_device = images.to(device_);
  for (const Flip flip : flips) {
    const Tensor view = kernels::flipped(on_device, flip);
    for (const Member& member : members_) {
      kernels::add_probabilities(sum, member.logits(view), classes_.labelling(), weight, flip);
    }
  }
  return sum;
}

void Predictor::run(const Tensor& images, const BandSink& sink) const {
  const Nhwc shape = images.nhwc();
  if (const std::optional<Tiling> tiling = tiling_for(shape.size())) {
    require(shape.n == 1, "tiled images come one at a time, not {}", shape.n);
    const auto probabilities = [&](const Tensor& part) { return mean_probabilities(part); };
    blend_tiles(images.to(Device::cpu), *tiling, classes_.labelling(), probabilities, sink);
  } else if (members_.size() == 1 && !views_.tta) {
    sink(members_.front().logits(images.to(device_)), {0, shape.h});
  } else {
    const Tensor logits = mean_probabilities(images);
    kernels::probabilities_to_logits(logits, classes_.labelling());
    sink(logits, {0, shape.h});
  }
}

Readout Predictor::read(const Tensor& images, Wanted wanted) const {
  const Nhwc shape = images.nhwc();
  const Device device = tiling_for(shape.size()) || shape.size().area() > kMostWholePixels ? Device::cpu : device_;
  const Readout readout = make_readout(shape, classes_.labelling(), wanted, device);
  run(images, [&](const Tensor& logits, Band band) {
    const Readout part = transformed(readout, [&](const Tensor& whole) { return band.of(whole); });
    kernels::read_logits(part, logits.to(device), classes_.labelling());
  });
  return transformed(readout, [](const Tensor& part) { return part.to(Device::cpu); });
}

Readout image_of(const Readout& batch, int index) {
  return transformed(batch, [&](const Tensor& part) {
    const Nhwc shape = part.nhwc();
    return part.slice(index, 1).view({shape.h, shape.w, shape.c});
  });
}

Tensor stack(const std::vector<Tensor>& tensors) {
  Nhwc shape = tensors.front().nhwc();
  if (tensors.size() == 1) return tensors.front().view(shape);
  shape.n = static_cast<int>(tensors.size());
  Tensor stacked = Tensor::empty(shape, tensors.front().dtype());
  for (int index = 0; index < shape.n; ++index) stacked.slice(index, 1).copy_from(tensors[index]);
  return stacked;
}

}  // namespace kerf
