#include "kerf/data/row_runs.h"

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

std::vector<Component> components_of(const RowRuns& region) {
  Partition partition(region.size());
  size_t first_above = 0;  // the earliest run that this one, or a later one, can touch
  for (size_t index = 0; index < region.size(); ++index) {
    const RowRun& run = region[index];
    const auto is_passed = [&](const RowRun& other) {
      return other.row < run.row - 1 || (other.row < run.row && other.end < run.begin);
    };
    while (is_passed(region[first_above])) ++first_above;
    for (size_t above = first_above; region[above].row < run.row && region[above].begin <= run.end; ++above) {
      if (region[above].value == run.value) partition.join(above, index);
    }
  }

  std::vector<int64_t> areas(region.size());
  for (size_t index = 0; index < region.size(); ++index) areas[partition.root(index)] += region[index].length();
  std::vector<Component> components(region.size());
  for (size_t index = 0; index < region.size(); ++index) {
    const size_t leader = partition.root(index);
    components[index] = {.leader = leader, .area = areas[leader]};
  }
  return components;
}

}  // namespace kerf
