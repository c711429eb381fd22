#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/pixel_contrast/vectors.cuh"

namespace kerf::kernels {
namespace {

// A row is a class and a place from the end of its list. Of more than a bank holds, only the last go in.
template <class T>
struct EnterVectors {
  Rings rings;
  const T* map;
  int64_t pixels;
  const int* lists;
  const int* lengths;
  Divisor rows_per_class;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const auto c = static_cast<int>(rows_per_class.divide(row.index));
    const int from_end = static_cast<int>(row.index) - c * rows_per_class.value;
    if (from_end >= std::min(lengths[c], rings.capacity_of(c))) return;
    const int place = lengths[c] - 1 - from_end;
    const int64_t pixel = lists[c * pixels + place];
    copy_as_unit(row, map + pixel * rings.width, rings.vector(rings.slot(c, rings.entered[c] + place)));
  }
};

struct CountEntries {
  int64_t* entered;
  const int* lengths;

  KERF_HOST_DEVICE void operator()(int64_t c, int /*column*/) const { entered[c] += lengths[c]; }
};

}  // namespace

NegativeBanks NegativeBanks::empty(int classes, int capacity, int width, Device device) {
  const int64_t slots = Rings::capacity_of_first(capacity) + int64_t{classes - 1} * capacity;
  return {capacity, Tensor::zeros({slots, width}, DType::bf16, device), Tensor::zeros({classes}, DType::i64, device)};
}

void NegativeBanks::enter(const Tensor& map, const ItemLists& pixels) const {
  const Rings rings(*this);
  const Grid packs = Grid::of_packs(map);
  const auto most = static_cast<int>(std::min<int64_t>(packs.rows, rings.first_capacity));
  const int* lengths = pixels.lengths.data<int>();
  dispatch_float(map.dtype(), [&]<class T>() {
    for_each_row(map.device(), {entered.numel() * most, packs.columns},
                 EnterVectors<T>{rings, map.data<T>(), packs.rows, pixels.items.data<int>(), lengths, most});
  });
  for_each(map.device(), {entered.numel()}, CountEntries{rings.entered, lengths});
}

}  // namespace kerf::kernels
