// A user's images without their labels: found, read and checked. Masks among them are left out, as
// mask_signs.h says.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kerf/data/examples.h"
#include "kerf/data/findings.h"

namespace kerf {

struct UnlabeledOptions {
  DataOptions reading;  ///< of which `alpha`, `ignore_exif` and `skip_unreadable` apply
  /// A model's, to which the images must be brought. By default, what they have in common.
  std::optional<kernels::PixelFormat> format;
  int mask_colors = 0;  ///< a file with no more colours is a mask, whatever its name
  size_t cache_bytes = size_t{1} << 30;
};

class PixelCache;

/// A handle: copies are cheap, and all of it may be used from several threads.
class UnlabeledImages {
 public:
  /// Reads every image of a folder, a glob or one file, except those that are named like masks, and logs what it found.
  /// Throws an Error that lists all problems together.
  explicit UnlabeledImages(const fs::path& folder_or_glob, const UnlabeledOptions& options = {});

  int size() const { return static_cast<int>(samples_->size()); }
  /// In the order of their names, and without any counts of pixels.
  const std::vector<Sample>& samples() const { return *samples_; }
  /// It has a mean and a deviation only if the options gave no format.
  const ImageFormat& format() const { return format_; }
  /// The median height and width.
  Size typical_size() const;
  /// Changes with the images' pixels or their order.
  uint64_t digest() const;

  /// [H, W, channels] on the CPU, finite. It may be the cached tensor itself, so do not write to it.
  Tensor image(int index) const;
  /// Several of them, decoded on all cores.
  std::vector<Tensor> images(std::span<const int> indices) const;
  /// Some of them, as a set of their own.
  UnlabeledImages only(std::span<const int> indices) const;
  /// Without masks, so Batches::render gives no labels for them.
  Examples examples() const;
  /// Frees the decoded pixels, once they have been copied elsewhere. Later calls read the files again.
  void drop_cache() const;

 private:
  DataOptions reading_;
  std::shared_ptr<PixelCache> cache_;
  std::shared_ptr<std::vector<Sample>> samples_;
  ImageFormat format_;
};

}  // namespace kerf
