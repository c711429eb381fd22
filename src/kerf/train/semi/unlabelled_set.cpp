#include "kerf/train/semi/unlabelled_set.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/data/image_format.h"
#include "kerf/kernels/augment/views.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

constexpr int kThumbnailSide = 8;
constexpr double kCopyDistance = 0.15;  // between two thumbnails, over their spread
constexpr int kSpareMaskColors = 8;
constexpr int kImagesToJudgeBy = 16;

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

class HeldOutImages {
 public:
  explicit HeldOutImages(const Dataset& data) : data_(&data) {
    std::vector<int> indices = data.split().val;
    indices.insert(indices.end(), data.split().test.begin(), data.split().test.end());
    std::vector<uint64_t> digests(indices.size());  // a Sample's is from before the image took the set's format
    parallel_tasks(std::ssize(indices), [&](int64_t i) { digests[i] = digest_of_picture(data.image(indices[i])); });
    digests_.insert(digests.begin(), digests.end());
    for (const int index : indices) by_stem_.emplace(data.samples()[index].path.stem(), index);
  }

  /// Frames from a fixed camera look alike too, so a copy with other pixels must also have kept its name.
  bool include(const Sample& sample, const Tensor& image) const {
    const auto [first, last] = by_stem_.equal_range(sample.path.stem());
    return digests_.contains(sample.digest) ||
           std::any_of(first, last, [&](const auto& named) { return look_alike(data_->image(named.second), image); });
  }

 private:
  const Dataset* data_;
  std::set<uint64_t> digests_;
  std::multimap<fs::path, int> by_stem_;
};

bool has_few_colors(const Tensor& image, const Dataset& data) {
  const std::string_view bytes(reinterpret_cast<const char*>(image.bytes()), image.byte_count());
  const size_t pixel_bytes = image.nhwc().c * size_of(image.dtype());
  std::unordered_set<std::string_view> colors;
  for (size_t at = 0; at < bytes.size(); at += pixel_bytes) {
    colors.insert(bytes.substr(at, pixel_bytes));
    if (colors.size() > data.classes().size() + kSpareMaskColors) return false;
  }
  return true;
}

/// Among drawings or scans in black and white, few colours are no sign of a mask.
bool are_photographs(const Dataset& data) {
  const std::span<const int> train = data.split().train;
  return std::ranges::none_of(train.first(std::min<size_t>(train.size(), kImagesToJudgeBy)),
                              [&](int index) { return has_few_colors(data.image(index), data); });
}

}  // namespace

UnlabeledImages open_unlabelled_set(const fs::path& folder_or_glob, const Dataset& data, size_t cache_bytes) {
  const kernels::PixelFormat format{data.format().channels, data.format().dtype};
  const UnlabeledImages all(folder_or_glob, {.reading = data.resolved(), .format = format, .cache_bytes = cache_bytes});
  const HeldOutImages held_out(data);
  const bool tells_masks = are_photographs(data);

  enum class Kind { usable, held_out_copy, mask };
  std::vector<Kind> kinds(all.size(), Kind::usable);
  parallel_tasks(all.size(), [&](int64_t index) {
    const Tensor image = all.image(static_cast<int>(index));
    if (tells_masks && has_few_colors(image, data)) kinds[index] = Kind::mask;
    if (held_out.include(all.samples()[index], image)) kinds[index] = Kind::held_out_copy;
  });

  std::vector<int> usable;
  std::map<Kind, std::vector<std::string>> left_out;
  for (int index = 0; index < all.size(); ++index) {
    if (kinds[index] == Kind::usable) {
      usable.push_back(index);
    } else {
      left_out[kinds[index]].push_back(all.samples()[index].name);
    }
  }
  for (const auto& [kind, names] : left_out) {
    warn("leaving out {} {}: {}", count_of(std::ssize(names), "unlabelled image"),
         kind == Kind::mask ? "with as few colours as a mask" : "found among the validation or test images",
         list_some(names, 3));
  }
  require(!usable.empty(), "no image in {} is left to learn from. Give --unlabeled images that are not held out",
          folder_or_glob);
  return all.only(usable);
}

}  // namespace kerf
