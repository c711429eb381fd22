#pragma once

#include "kerf/data/dataset.h"
#include "kerf/data/image_file.h"

#include "support/support.h"

namespace kerf {

/// A test that writes a data set to a folder, and opens it. Unless told, images and masks are 2 x 2.
class Data : public testing::Test {
 protected:
  using Bytes = std::vector<uint8_t>;

  void write(const std::string& name, const std::string& text) { write_file(root_ / name, text); }
  void png(const std::string& name, const Tensor& pixels) { write(name, encode_png(pixels)); }
  /// No two are the same.
  void image(const std::string& name, Size size = {2, 2}, int channels = 1) {
    png(name, Tensor::from(Bytes(size.area() * channels, ++images_), {size.height, size.width, channels}));
  }
  void mask(const std::string& name, const Bytes& values, const std::vector<Color>& palette = {}) {
    write(name, encode_png(Tensor::from(values, {2, 2, std::ssize(values) / 4}), palette));
  }
  void pair(const std::string& stem, const Bytes& values, const std::vector<Color>& palette = {}) {
    image("images/" + stem + ".png");
    mask("masks/" + stem + ".png", values, palette);
  }
  void pair(const std::string& stem, const Tensor& values) {
    image("images/" + stem + ".png", values.nhwc().size());
    png("masks/" + stem + ".png", values);
  }

  Dataset open(const DataOptions& options = {}, const std::string& file = "") {
    return Dataset::open(root_ / file, options);
  }
  Bytes labels(int index, const DataOptions& options = {}) { return open(options).mask(index).to_vector<uint8_t>(); }
  std::string refusal(const DataOptions& options = {}, const std::string& file = "") {
    return error_of([&] { open(options, file); });
  }

  TemporaryFolder root_;
  uint8_t images_ = 0;
};

}  // namespace kerf
