// Regions of an image as runs of pixels, which keeps the work on a small defect small.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kerf/base/portable.h"

namespace kerf {

/// The pixels from `begin` up to `end` of one row.
struct RowRun {
  int row = 0;
  int begin = 0;
  int end = 0;
  uint8_t value = 1;  ///< runs of different values are never connected

  int length() const { return end - begin; }
};

/// Runs in reading order, none touching one of its value in its row.
using RowRuns = std::vector<RowRun>;

RowRuns whole_image(Size size);

/// The pixels of `region` for which keep(row, column) holds.
template <class Keep>
RowRuns narrow(const RowRuns& region, Keep keep) {
  RowRuns kept;
  for (const RowRun& run : region) {
    for (int column = run.begin; column < run.end; ++column) {
      const int begin = column;
      while (column < run.end && keep(run.row, column)) ++column;
      if (column > begin) kept.push_back({.row = run.row, .begin = begin, .end = column});
    }
  }
  return kept;
}

struct Component {
  std::size_t leader = 0;  ///< the index of one of its runs
  int64_t area = 0;
};

/// For each run, the 8-connected component that it belongs to.
std::vector<Component> components_of(const RowRuns& region);

}  // namespace kerf
