#include "kerf/data/held_out.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/layouts/names.h"
#include "kerf/kernels/augment/views.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

constexpr int kThumbnailSide = 8;
constexpr double kCopyDistance = 0.15;  // between two thumbnails, over their spread

std::vector<float> thumbnail_of(const Tensor& image) {
  const Nhwc shape = image.nhwc();
  const int padded = round_up(shape.c, kChannelMultiple);
  std::vector<float> unchanged(padded);
  unchanged.resize(size_t{2} * padded, 1);
  const Tensor small = Tensor::empty({1, kThumbnailSide, kThumbnailSide, padded}, DType::f32);
  kernels::render_whole(image.view(shape), Tensor::from(unchanged, {2, padded}), small);
  std::vector<float> values;
  for (int64_t i = 0; i < small.numel(); ++i) {
    if (i % padded < shape.c) values.push_back(small.span<float>()[i]);
  }
  return values;
}

/// Whether one could be the other, resized or saved in another format.
bool look_alike(const Tensor& first, const Tensor& second) {
  const std::vector<float> a = thumbnail_of(first);
  const std::vector<float> b = thumbnail_of(second);
  double mean = 0;
  for (const float value : a) mean += value / static_cast<double>(a.size());
  double distance = 0;
  double spread = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    distance += std::pow(a[i] - b[i], 2);
    spread += std::pow(a[i] - mean, 2);
  }
  return std::sqrt(distance) <= kCopyDistance * std::sqrt(spread);
}

/// The indices of the images that are not held out. It warns of the others, unless that is all of them.
std::vector<int> free_to_learn_from(const UnlabeledImages& images, const std::function<bool(int)>& is_copy) {
  std::vector<int> kept;
  std::vector<std::string> held_out;
  for (int index = 0; index < images.size(); ++index) {
    const std::string& name = images.samples()[index].name;
    const std::string split = split_of_folders(name);
    if (split == "val" || split == "test" || is_copy(index)) {
      held_out.push_back(name);
    } else {
      kept.push_back(index);
    }
  }
  if (!kept.empty() && !held_out.empty()) {
    warn("leaving out {}: {}", count_of(std::ssize(held_out), "validation or test image"), list_some(held_out, 3));
  }
  return kept;
}

}  // namespace

UnlabeledImages without_held_out(const UnlabeledImages& images, const std::set<uint64_t>& digests) {
  const std::vector<int> kept =
      free_to_learn_from(images, [&](int index) { return digests.contains(images.samples()[index].digest); });
  if (!kept.empty()) return images.only(kept);
  warn("all these are validation or test images, so scores on them will no longer be those of unseen images");
  return images;
}

UnlabeledImages without_held_out(const UnlabeledImages& images, const Dataset& data) {
  std::set<uint64_t> digests;
  std::multimap<fs::path, int> by_stem;
  for (const std::vector<int>& split : {data.split().val, data.split().test}) {
    for (const int index : split) {
      digests.insert(data.samples()[index].digest);
      by_stem.emplace(data.samples()[index].path.stem(), index);
    }
  }
  // Frames from a fixed camera look alike too, so a copy with other pixels must also have kept its name.
  const auto is_copy = [&](int index) {
    const Sample& sample = images.samples()[index];
    const auto [first, last] = by_stem.equal_range(sample.path.stem());
    const auto is_alike = [&](const auto& named) { return look_alike(data.image(named.second), images.image(index)); };
    return digests.contains(sample.digest) || std::any_of(first, last, is_alike);
  };
  const std::vector<int> kept = free_to_learn_from(images, is_copy);
  require(!kept.empty(),
          "all the unlabelled images, such as {}, are validation or test images. Give --unlabeled images "
          "that are not held out",
          images.samples().front().path);
  return images.only(kept);
}

}  // namespace kerf
