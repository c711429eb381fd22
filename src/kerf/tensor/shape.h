#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "kerf/base/portable.h"

namespace kerf {

/// The sizes of a tensor's axes, outermost first. The last axis is contiguous in memory.
class Shape {
 public:
  static constexpr int kMaxRank = 5;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes);

  int rank() const { return rank_; }
  /// A negative axis counts from the last.
  int64_t operator[](int axis) const { return sizes_[index(axis)]; }
  /// This shape with one axis changed.
  Shape with(int axis, int64_t size) const;
  int64_t numel() const;
  /// Such as "[8, 64, 64, 3]".
  std::string text() const;

  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }
  bool operator==(const Shape&) const = default;

 private:
  int index(int axis) const;

  std::array<int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

/// The shape of a batch of images or feature maps, in the order in which it lies in memory.
struct Nhwc {
  int n = 0;
  int h = 0;
  int w = 0;
  int c = 0;

  KERF_HOST_DEVICE constexpr Size size() const { return {h, w}; }
  KERF_HOST_DEVICE constexpr int64_t pixels() const { return int64_t{n} * h * w; }
  KERF_HOST_DEVICE constexpr int64_t numel() const { return pixels() * c; }
  /// Where pixel (y, x) of an image starts, in elements.
  KERF_HOST_DEVICE constexpr int64_t offset(int image, int y, int x) const {
    return ((int64_t{image} * h + y) * w + x) * c;
  }
  operator Shape() const { return {n, h, w, c}; }
  bool operator==(const Nhwc&) const = default;
};

}  // namespace kerf
