#include "kerf/data/components.h"

#include "kerf/data/row_runs.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

RowRuns runs_of_equal_labels(const Tensor& labels, int channel) {
  const Nhwc shape = labels.nhwc();
  RowRuns runs;
  for (int y = 0; y < shape.h; ++y) {
    const uint8_t* row = labels.data<uint8_t>() + shape.offset(0, y, 0) + channel;
    for (int begin = 0, end = 0; begin < shape.w; begin = end) {
      const uint8_t value = row[int64_t{begin} * shape.c];
      while (end < shape.w && row[int64_t{end} * shape.c] == value) ++end;
      runs.push_back({.row = y, .begin = begin, .end = end, .value = value});
    }
  }
  return runs;
}

}  // namespace

std::vector<std::vector<int64_t>> component_areas(const Tensor& labels, int classes, bool is_multilabel) {
  std::vector<std::vector<int64_t>> areas(classes);
  for (int channel = 0; channel < labels.nhwc().c; ++channel) {
    const RowRuns runs = runs_of_equal_labels(labels, channel);
    const std::vector<Component> components = components_of(runs);
    for (size_t run = 0; run < runs.size(); ++run) {
      const uint8_t value = runs[run].value;
      if (components[run].leader != run || value == kVoid || (is_multilabel && value == 0)) continue;
      areas[is_multilabel ? channel : value].push_back(components[run].area);
    }
  }
  return areas;
}

}  // namespace kerf
