#include "kerf/tensor/shape.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include <fmt/ranges.h>

#include "kerf/base/error.h"

namespace kerf {

Shape::Shape(std::span<const int64_t> sizes) : rank_(static_cast<int>(sizes.size())) {
  require(rank_ <= kMaxRank, "a tensor has at most {} axes, not {}", kMaxRank, rank_);
  std::ranges::copy(sizes, sizes_.begin());
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) fail("negative size in {}", text());
}

Shape Shape::with(int axis, int64_t size) const {
  Shape changed = *this;
  changed.sizes_[index(axis)] = size;
  return changed;
}

int64_t Shape::numel() const { return std::accumulate(begin(), end(), int64_t{1}, std::multiplies()); }

std::string Shape::text() const { return fmt::format("[{}]", fmt::join(begin(), end(), ", ")); }

int Shape::index(int axis) const {
  if (axis < -rank_ || axis >= rank_) fail("{} has no axis {}", text(), axis);
  return axis < 0 ? axis + rank_ : axis;
}

}  // namespace kerf
