#include "kerf/eval/components.h"

#include <cstddef>
#include <numeric>

namespace kerf {
namespace {

/// Union-find.
class Partition {
 public:
  explicit Partition(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t root(size_t item) {
    while (parents_[item] != item) {
      parents_[item] = parents_[parents_[item]];
      item = parents_[item];
    }
    return item;
  }
  void join(size_t first, size_t second) { parents_[root(second)] = root(first); }

 private:
  std::vector<size_t> parents_;
};

}  // namespace

RowRuns whole_image(Size size) {
  RowRuns rows(size.height);
  for (int row = 0; row < size.height; ++row) rows[row] = {.row = row, .begin = 0, .end = size.width};
  return rows;
}

std::vector<int64_t> component_areas(const RowRuns& region) {
  Partition components(region.size());
  size_t first_above = 0;  // the earliest run that this one, or a later one, can touch
  for (size_t index = 0; index < region.size(); ++index) {
    const RowRun& run = region[index];
    const auto is_passed = [&](const RowRun& other) {
      return other.row < run.row - 1 || (other.row < run.row && other.end < run.begin);
    };
    while (is_passed(region[first_above])) ++first_above;
    for (size_t above = first_above; region[above].row < run.row && region[above].begin <= run.end; ++above) {
      components.join(above, index);
    }
  }

  std::vector<int64_t> areas(region.size());
  for (size_t index = 0; index < region.size(); ++index) areas[components.root(index)] += region[index].length();
  for (size_t index = 0; index < region.size(); ++index) areas[index] = areas[components.root(index)];
  return areas;
}

}  // namespace kerf
