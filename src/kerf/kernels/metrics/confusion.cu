// Argmax fused with the confusion counts.
//
// Work    A block counts a part of one table, which is one image's plane, in 32 bits of shared memory, and adds that
//         to the 64-bit totals. Neighbours mostly fall into one cell, so a thread adds only when the cell changes.
// Bound   Memory: the logits and the truth are read once.
// Why     Whole numbers add up to the same in any order, so these atomics keep the result repeatable.
#include <atomic>

#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/metrics/choice.cuh"

namespace kerf::kernels {
namespace {

constexpr int kPixelsPerPart = 8192;
constexpr int kNoCell = -1;

template <class T>
struct LikeliestAnswer {
  ResizedLogits<T> logits;
  PixelGrid grid;

  KERF_HOST_DEVICE int operator()(int64_t pixel, int plane) const { return logits.at(grid[pixel], plane).argmax(); }
};

struct GivenAnswer {
  const uint8_t* labels;
  int planes;

  KERF_HOST_DEVICE int operator()(int64_t pixel, int plane) const { return labels[pixel * planes + plane]; }
};

template <class Answer>
struct Tables {
  Answer answer;
  const uint8_t* truth;
  Nhwc shape;
  int values;
  int64_t* counts;

  KERF_HOST_DEVICE int cells() const { return values * (values + 1); }

  /// Calls add(cell, count) for every `step`th pixel of a part of a table, from the `first` of that part on.
  template <class Add>
  KERF_HOST_DEVICE void count(int table, int part, int first, int step, Add add) const {
    const int plane = table % shape.c;
    const int64_t image_begin = table / shape.c * shape.size().area();
    const int64_t begin = image_begin + int64_t{part} * kPixelsPerPart;
    const int64_t end = std::min(begin + kPixelsPerPart, image_begin + shape.size().area());
    int streak_cell = kNoCell;
    unsigned streak = 0;
    for (int64_t pixel = begin + first; pixel < end; pixel += step) {
      const int label = truth[pixel * shape.c + plane];
      if (label >= values) continue;
      const int cell = label * (values + 1) + std::min(answer(pixel, plane), values);
      if (cell != streak_cell && streak > 0) {
        add(streak_cell, streak);
        streak = 0;
      }
      streak_cell = cell;
      ++streak;
    }
    if (streak > 0) add(streak_cell, streak);
  }
};

#ifdef KERF_GPU
/// A table with more cells than this goes straight to global memory, where so many cells rarely collide.
constexpr int kMostSharedCells = 4096;

template <class Answer>
__global__ void __launch_bounds__(kBlockThreads) confusion_kernel(Tables<Answer> tables) {
  const int cells = tables.cells();
  const int table = blockIdx.x % (tables.shape.n * tables.shape.c);
  const int part = blockIdx.x / (tables.shape.n * tables.shape.c);
  const auto add_to_total = [&](int cell, unsigned count) {
    auto* const total = reinterpret_cast<unsigned long long*>(tables.counts + int64_t{table} * cells + cell);
    atomicAdd(total, static_cast<unsigned long long>(count));
  };
  if (cells > kMostSharedCells) {
    tables.count(table, part, threadIdx.x, kBlockThreads, add_to_total);
    return;
  }

  auto* const own = shared_memory<unsigned>();
  for (int cell = threadIdx.x; cell < cells; cell += kBlockThreads) own[cell] = 0;
  __syncthreads();
  tables.count(table, part, threadIdx.x, kBlockThreads,
               [&](int cell, unsigned count) { atomicAdd(own + cell, count); });
  __syncthreads();
  for (int cell = threadIdx.x; cell < cells; cell += kBlockThreads) {
    if (own[cell] > 0) add_to_total(cell, own[cell]);
  }
}
#endif

template <class Answer>
void count_answers(const Tensor& counts, const Answer& answer, const Tensor& truth, int values) {
  const Tables<Answer> tables{answer, truth.data<uint8_t>(), truth.nhwc(), values, counts.data<int64_t>()};
  const int table_count = tables.shape.n * tables.shape.c;
  const int parts = ceil_div(tables.shape.size().area(), kPixelsPerPart);
#ifdef KERF_GPU
  if (truth.device() == Device::cuda) {
    launch(confusion_kernel<Answer>,
           {.grid = {static_cast<unsigned>(table_count * parts)},
            .block = {kBlockThreads},
            .shared_bytes = std::min<int>(tables.cells(), int{kMostSharedCells}) * sizeof(unsigned)},
           tables);
    return;
  }
#endif
#pragma omp parallel for collapse(2)
  for (int table = 0; table < table_count; ++table) {
    for (int part = 0; part < parts; ++part) {
      tables.count(table, part, 0, 1, [&](int cell, unsigned count) {
        std::atomic_ref(tables.counts[int64_t{table} * tables.cells() + cell]) += count;
      });
    }
  }
}

}  // namespace

void add_confusion(const Tensor& counts, const Tensor& predicted, const Tensor& truth, Labelling labelling) {
  const Nhwc shape = truth.nhwc();
  require(shape.c == labelling.planes(), "expected labels in {} planes, got {}", labelling.planes(), shape.c);
  require(counts.shape() == labelling.confusion_shape(shape.n), "counts of the wrong shape, {}", counts.shape().text());
  if (predicted.dtype() == DType::u8) {
    require(predicted.nhwc() == shape, "cannot compare {} with {}", predicted.shape().text(), truth.shape().text());
    count_answers(counts, GivenAnswer{predicted.data<uint8_t>(), shape.c}, truth, labelling.values());
    return;
  }
  dispatch_float(predicted.dtype(), [&]<class T>() {
    const LikeliestAnswer<T> answer{.logits = {predicted, shape, labelling}, .grid = PixelGrid(shape.size())};
    count_answers(counts, answer, truth, labelling.values());
  });
}

}  // namespace kerf::kernels
