#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerf/base/files.h"
#include "kerf/base/portable.h"
#include "kerf/kernels/resample/window_grid.h"
#include "kerf/tensor/dtype.h"

namespace kerf {

/// The network sees (pixel - mean) / deviation. One value a channel, in the range of the image files.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;

  /// ImageNet's, for 8-bit RGB.
  static Normalization imagenet();
  bool operator==(const Normalization&) const = default;
};

/// All that a model file holds besides the weights.
struct ModelSpec {
  std::string architecture = "unet";
  std::string encoder = "resnet34";
  std::vector<std::string> classes;
  bool multilabel = false;
  Normalization normalization = Normalization::imagenet();
  /// The type of the images that it was trained on, which fixes the range that it expects.
  DType image_dtype = DType::u8;
  /// If set, images are stretched to this before the network sees them.
  std::optional<Size> size;
  /// How its labels were read and split, as lists of words by name. Empty if unknown. See eval/training_data.h.
  std::map<std::string, std::vector<std::string>> training_data;
  /// Otherwise each of their sides is divided by this.
  int shrink = 1;
  /// If set, the network can be trusted only on inputs of about this size, that of its training. A larger input, once
  /// stretched or shrunk, goes through it in overlapping windows.
  std::optional<Size> window;

  /// The size at which the network sees an image.
  Size input_size(Size image) const;
  /// The windows in which it sees an input of that size. Usually that is one, the whole.
  WindowGrid windows_over(Size input) const { return WindowGrid::over(input, window.value_or(input)); }
  int channels() const { return static_cast<int>(normalization.mean.size()); }
  int class_count() const { return static_cast<int>(classes.size()); }
  bool operator==(const ModelSpec&) const = default;
};

/// The version of the files that kerf writes: models, checkpoints and run folders.
constexpr int kFormatVersion = 1;

using Metadata = std::map<std::string, std::string>;

Metadata to_metadata(const ModelSpec& spec);
/// Nothing if kerf did not write the file. A newer format, or a damaged description, is an error that names `file`.
std::optional<ModelSpec> spec_in(const Metadata& metadata, const fs::path& file);

}  // namespace kerf
