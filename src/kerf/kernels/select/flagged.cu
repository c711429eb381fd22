// Counts the flags in each stretch of items, sums the counts into starting places, and writes each stretch from its
// own.
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/select/flagged.h"

namespace kerf::kernels {
namespace {

constexpr int kStretch = 256;

struct Stretches {
  const uint8_t* flags;
  uint8_t mask;
  int items;
  int lists;
  int* counts;  ///< [stretches, lists]; later their starting places

  template <class Visit>
  KERF_HOST_DEVICE void for_each_flagged(int64_t stretch, int list, Visit visit) const {
    const auto first = static_cast<int>(stretch * kStretch);
    for (int item = first; item < std::min(first + kStretch, items); ++item) {
      if ((flags[int64_t{item} * lists + list] & mask) != 0) visit(item);
    }
  }
};

struct CountFlags {
  Stretches in;

  KERF_HOST_DEVICE void operator()(int64_t stretch, int list) const {
    int count = 0;
    in.for_each_flagged(stretch, list, [&](int /*item*/) { ++count; });
    in.counts[stretch * in.lists + list] = count;
  }
};

struct SumCounts {
  Stretches in;
  int* lengths;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int list) const {
    int total = 0;
    for (int stretch = 0; stretch * kStretch < in.items; ++stretch) {
      const int count = in.counts[stretch * in.lists + list];
      in.counts[stretch * in.lists + list] = total;
      total += count;
    }
    lengths[list] = total;
  }
};

struct WriteItems {
  Stretches in;
  int* items;

  KERF_HOST_DEVICE void operator()(int64_t stretch, int list) const {
    int* next = items + int64_t{list} * in.items + in.counts[stretch * in.lists + list];
    in.for_each_flagged(stretch, list, [&](int item) { *next++ = item; });
  }
};

}  // namespace

ItemLists list_flagged(const Tensor& flags, uint8_t mask) {
  const Device device = flags.device();
  const auto items = static_cast<int>(flags.shape()[0]);
  const Grid grid{ceil_div(items, kStretch), static_cast<int>(flags.shape()[1])};
  ItemLists lists{Tensor::empty({grid.columns, items}, DType::i32, device),
                  Tensor::empty({grid.columns}, DType::i32, device)};
  const Tensor counts = Tensor::empty({grid.rows, grid.columns}, DType::i32, device);
  const Stretches stretches{flags.data<uint8_t>(), mask, items, grid.columns, counts.data<int>()};
  for_each(device, grid, CountFlags{stretches});
  for_each(device, {1, grid.columns}, SumCounts{stretches, lists.lengths.data<int>()});
  for_each(device, grid, WriteItems{stretches, lists.items.data<int>()});
  return lists;
}

}  // namespace kerf::kernels
