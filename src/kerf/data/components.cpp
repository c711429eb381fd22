#include "kerf/data/components.h"

#include <utility>

#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

/// Equal values side by side in one row. Stretches that touch are joined in a union-find forest.
struct Stretch {
  int begin;
  int end;
  uint8_t value;
  size_t parent;
  int64_t area;  ///< of the component, at its root
};

size_t root_of(std::vector<Stretch>& stretches, size_t index) {
  while (stretches[index].parent != index) {
    stretches[index].parent = stretches[stretches[index].parent].parent;
    index = stretches[index].parent;
  }
  return index;
}

void join(std::vector<Stretch>& stretches, size_t first, size_t second) {
  const size_t kept = root_of(stretches, first);
  const size_t joined = root_of(stretches, second);
  if (kept == joined) return;
  stretches[joined].parent = kept;
  stretches[kept].area += std::exchange(stretches[joined].area, 0);
}

std::vector<Stretch> join_stretches(const Tensor& labels, int channel) {
  const Nhwc shape = labels.nhwc();
  std::vector<Stretch> stretches;
  size_t above = 0;  // the first stretch of the row above that may still touch
  for (int y = 0; y < shape.h; ++y) {
    const uint8_t* row = labels.data<uint8_t>() + shape.offset(0, y, 0) + channel;
    const size_t row_start = stretches.size();
    for (int begin = 0, end = 0; begin < shape.w; begin = end) {
      const uint8_t value = row[int64_t{begin} * shape.c];
      while (end < shape.w && row[int64_t{end} * shape.c] == value) ++end;
      stretches.push_back({begin, end, value, stretches.size(), end - begin});
      while (above < row_start && stretches[above].end < begin) ++above;
      for (size_t other = above; other < row_start && stretches[other].begin <= end; ++other) {
        if (stretches[other].value == value) join(stretches, other, stretches.size() - 1);
      }
    }
    above = row_start;
  }
  return stretches;
}

}  // namespace

std::vector<std::vector<int64_t>> component_areas(const Tensor& labels, int classes, bool is_multilabel) {
  std::vector<std::vector<int64_t>> areas(classes);
  for (int channel = 0; channel < labels.nhwc().c; ++channel) {
    for (const Stretch& stretch : join_stretches(labels, channel)) {
      if (stretch.area == 0 || stretch.value == kVoid || (is_multilabel && stretch.value == 0)) continue;
      areas[is_multilabel ? channel : stretch.value].push_back(stretch.area);
    }
  }
  return areas;
}

}  // namespace kerf
