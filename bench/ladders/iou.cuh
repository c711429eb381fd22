// The counts behind the IoU: for each image, how many pixels of each true class were given each class.
//
// Millions of pixels fall into a few cells, so the climb is about threads not queuing for the same counter. Whole
// numbers add up to the same in any order, so here atomics keep the result repeatable.
#pragma once

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::iou {

using Problem = IouProblem;
using Count = unsigned long long;  // the 64 bits that CUDA has atomics for

/// The grid's y is the image, and a pixel is numbered within it.
struct Images {
  const bf16* logits;
  const uint8_t* truth;
  Count* counts;
  int area;
  int channels;
  int classes;
  int columns = classes + 1;  // of a table; kerf keeps the last for pixels that were given no class
  int cells = classes * columns;

  explicit Images(const Problem& problem)
      : logits(problem.logits.data<bf16>()),
        truth(problem.truth.data<uint8_t>()),
        counts(reinterpret_cast<Count*>(problem.counts.data<int64_t>())),
        area(static_cast<int>(problem.truth.nhwc().size().area())),
        channels(problem.logits.nhwc().c),
        classes(problem.classes) {}

  __device__ int place(int pixel) const { return blockIdx.y * area + pixel; }
  __device__ int true_class(int pixel) const { return truth[place(pixel)]; }
  __device__ Count* table() const { return counts + blockIdx.y * cells; }

  __device__ int likeliest_class(int pixel) const {
    int best = 0;
    float highest = -INFINITY;
    for (int c = 0; c < classes; ++c) {
      const float logit = logits[place(pixel) * channels + c];
      if (logit > highest) best = c;
      highest = fmaxf(highest, logit);
    }
    return best;
  }
};

inline gpu::Launch in_each_image(const Problem& problem, gpu::Launch how) {
  how.grid.y = problem.truth.nhwc().n;
  return how;
}

// ---- naive: store the predictions, and then a block for each cell looks through them all ----

__global__ void take_argmax(Images images, uint8_t* predicted) {
  const int pixel = thread_number();
  if (pixel < images.area) predicted[images.place(pixel)] = images.likeliest_class(pixel);
}

inline Tensor predictions(const Problem& problem) {
  const Images images(problem);
  Tensor predicted = Tensor::empty_like(problem.truth);
  launch(take_argmax, in_each_image(problem, threads(images.area)), images, predicted.data<uint8_t>());
  return predicted;
}

__global__ void count_cell(Images images, const uint8_t* predicted) {
  const int row = blockIdx.x / images.classes;
  const int column = blockIdx.x % images.classes;
  int count = 0;
  for (int pixel = threadIdx.x; pixel < images.area; pixel += kThreads) {
    const int truth = images.true_class(pixel);
    const int guess = predicted[images.place(pixel)];
    if (truth == row && guess == column) ++count;
  }
  count = block_sum(count);
  if (threadIdx.x == 0) images.table()[row * images.columns + column] += count;
}

inline void naive(const Problem& problem) {
  const Tensor predicted = predictions(problem);
  launch(count_cell, in_each_image(problem, blocks(problem.classes * problem.classes)), Images(problem),
         predicted.data<uint8_t>());
}

// ---- atomics: each pixel goes to its cell, in place of each cell looking for its pixels ----

__global__ void count_predicted(Images images, const uint8_t* predicted) {
  const int pixel = thread_number();
  if (pixel >= images.area) return;
  const int truth = images.true_class(pixel);
  if (truth != kVoid) atomicAdd(images.table() + truth * images.columns + predicted[images.place(pixel)], Count{1});
}

inline void atomics(const Problem& problem) {
  const Images images(problem);
  const Tensor predicted = predictions(problem);
  launch(count_predicted, in_each_image(problem, threads(images.area)), images, predicted.data<uint8_t>());
}

// ---- fused_argmax: count a prediction while it is in a register ----

__global__ void count_likeliest(Images images) {
  const int pixel = thread_number();
  if (pixel >= images.area) return;
  const int truth = images.true_class(pixel);
  if (truth != kVoid) atomicAdd(images.table() + truth * images.columns + images.likeliest_class(pixel), Count{1});
}

inline void fused_argmax(const Problem& problem) {
  const Images images(problem);
  launch(count_likeliest, in_each_image(problem, threads(images.area)), images);
}

// ---- shared_table: a block counts many pixels in a table of its own, and adds that to the image's at the end ----

constexpr int kPixelsPerThread = 32;

__global__ void count_in_shared(Images images) {
  auto* own = shared_memory<unsigned>();
  for (int cell = threadIdx.x; cell < images.cells; cell += kThreads) own[cell] = 0;
  __syncthreads();
  for (int pixel = thread_number(); pixel < images.area; pixel += gridDim.x * kThreads) {
    const int truth = images.true_class(pixel);
    if (truth != kVoid) atomicAdd(own + truth * images.columns + images.likeliest_class(pixel), 1U);
  }
  __syncthreads();
  for (int cell = threadIdx.x; cell < images.cells; cell += kThreads) {
    if (own[cell] > 0) atomicAdd(images.table() + cell, Count{own[cell]});
  }
}

inline void shared_table(const Problem& problem) {
  const Images images(problem);
  gpu::Launch how = in_each_image(problem, threads(ceil_div(images.area, kPixelsPerThread)));
  how.shared_bytes = images.cells * sizeof(unsigned);
  launch(count_in_shared, how, images);
}

// ---- streaks: a thread's pixels mostly fall into one cell, so it adds only when the cell changes ----
// kernels/metrics/confusion.cu

inline void streaks(const Problem& problem) {
  kernels::add_confusion(problem.counts, problem.logits, problem.truth, {problem.classes});
}

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},     {"atomics", atomics}, {"fused_argmax", fused_argmax}, {"shared_table", shared_table},
    {"streaks", streaks},
};

}  // namespace kerf::ladders::iou
