// A user's labelled images: found, read, checked and split.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kerf/data/options.h"
#include "kerf/data/sample.h"
#include "kerf/data/split.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

struct OpenOptions {
  uint64_t seed = 0;  ///< of the split
  /// Decoded images and masks are kept up to this size, so that a set that fits is decoded only once.
  size_t cache_bytes = size_t{1} << 30;
};

/// What the images of a set have in common. Grey among colour is repeated, and 8 bits among 16 are scaled up.
struct ImageFormat {
  int channels = 0;
  DType dtype = DType::u8;        ///< u8, u16 or f32
  std::vector<double> mean;       ///< per channel, over all images, in the range of the files
  std::vector<double> deviation;  ///< likewise
};

struct Survey;

/// A handle: copies are cheap, and all of it may be used from several threads.
class Dataset {
 public:
  /// `path` is a folder or a label file, and may be empty if the options hold two globs. Finds the layout and reads
  /// every image and mask. Throws an Error that lists all problems together.
  static Dataset open(const fs::path& path, const DataOptions& options = {}, const OpenOptions& how = {});

  /// The same, but problems are only listed, and the samples that have them are left out.
  static Dataset open_despite_problems(const fs::path& path, const DataOptions& options, const OpenOptions& how);

  explicit Dataset(std::shared_ptr<const Survey> survey, Split split = {});

  int size() const { return static_cast<int>(samples().size()); }
  /// In the order of their names.
  const std::vector<Sample>& samples() const;
  const std::vector<std::string>& classes() const;
  bool multilabel() const;
  const ImageFormat& format() const;

  /// [H, W, channels] on the CPU, finite. It may be the cached tensor itself, so do not write to it.
  Tensor image(int index) const;
  /// [H, W, 1 or classes], as tensor/labels.h says. Do not write to it either.
  Tensor mask(int index) const;
  /// Frees the decoded pixels, once they have been copied elsewhere. Later calls read the files again.
  void drop_cache() const;

  const Split& split() const { return split_; }
  void set_split(Split split) { split_ = std::move(split); }

  /// The options with all that was inferred filled in. With them, other data gets the same classes.
  const DataOptions& resolved() const;
  /// What was found and inferred, a line each.
  std::vector<std::string> description() const;
  /// What is legal but suspect. `open` has not printed them.
  const std::vector<std::string>& warnings() const;
  const std::vector<std::string>& problems() const;
  /// Logs the description and the warnings.
  void announce() const;

 private:
  std::shared_ptr<const Survey> survey_;
  Split split_;
};

}  // namespace kerf
