// The loss where a pixel may have several labels. With p = sigmoid(logit) and y the label, 0 or 1, each class adds
//
//   the mean of -ln(y ? p : 1 - p)   +   1 - 2 sum(p y) / (sum(p) + sum(y))
//
// That is four sums for each class. The climb is about taking them all in one pass, with the whole card.
#pragma once

#include "kerf/kernels/loss/loss.h"

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::dice_bce {

using Problem = DiceBceProblem;

/// What one pixel adds to a class's sums, or those sums.
struct alignas(16) Terms {
  float cross_entropy = 0;
  float overlap = 0;
  float predicted = 0;
  float labelled = 0;

  __device__ void operator+=(Terms other) {
    cross_entropy += other.cross_entropy;
    overlap += other.overlap;
    predicted += other.predicted;
    labelled += other.labelled;
  }
};

struct Batch {
  const bf16* logits;     // [pixels][channels]
  const uint8_t* labels;  // [pixels][classes]
  int pixels;
  int channels;
  int classes;

  explicit Batch(const Problem& problem)
      : logits(problem.logits.data<bf16>()),
        labels(problem.labels.data<uint8_t>()),
        pixels(static_cast<int>(problem.logits.nhwc().pixels())),
        channels(problem.logits.nhwc().c),
        classes(problem.classes) {}

  // The cross-entropy comes from the logit, since p may have been rounded to 0 or 1.
  __device__ Terms terms(int pixel, int c) const {
    const float logit = logits[pixel * channels + c];
    const float y = labels[pixel * classes + c];
    const float p = 1 / (1 + expf(-logit));
    const float cross_entropy = fmaxf(logit, 0) - logit * y + log1pf(expf(-fabsf(logit)));
    return {.cross_entropy = cross_entropy, .overlap = p * y, .predicted = p, .labelled = y};
  }
};

class TermsTensor {
 public:
  explicit TermsTensor(int64_t count) : floats_(scratch<float>(count * sizeof(Terms) / sizeof(float))) {}
  Terms* data() const { return reinterpret_cast<Terms*>(floats_.bytes()); }

 private:
  Tensor floats_;
};

__device__ inline void write_block_sums(Terms own, Terms& to) {
  const Terms sums{block_sum(own.cross_entropy), block_sum(own.overlap), block_sum(own.predicted),
                   block_sum(own.labelled)};
  if (threadIdx.x == 0) to = sums;
}

// A few numbers for each class are left, so one thread does the rest.
__global__ void take_loss(Batch batch, const Terms* by_class, float* loss) {
  if (threadIdx.x != 0) return;
  float total = 0;
  for (int c = 0; c < batch.classes; ++c) {
    const Terms sums = by_class[c];
    total += sums.cross_entropy / batch.pixels;
    if (sums.labelled > 0) total += 1 - 2 * sums.overlap / (sums.predicted + sums.labelled);
  }
  *loss = total / batch.classes;
}

// ---- naive: one kernel stores every pixel's terms, and then a block for each class adds them ----

__global__ void store_terms(Batch batch, Terms* stored) {
  const int pixel = thread_number() / batch.classes;
  const int c = thread_number() % batch.classes;
  if (pixel >= batch.pixels) return;
  const Terms terms = batch.terms(pixel, c);
  stored[pixel * batch.classes + c] = terms;
}

// `stored` is [rows][classes].
__global__ void add_rows(const Terms* stored, int rows, int classes, Terms* by_class) {
  const int c = blockIdx.x;
  Terms own;
  for (int row = threadIdx.x; row < rows; row += kThreads) {
    const Terms terms = stored[row * classes + c];
    own += terms;
  }
  write_block_sums(own, by_class[c]);
}

inline void naive(const Problem& problem) {
  const Batch batch(problem);
  const TermsTensor stored(problem.labels.numel());
  const TermsTensor by_class(batch.classes);
  launch(store_terms, threads(problem.labels.numel()), batch, stored.data());
  launch(add_rows, blocks(batch.classes), stored.data(), batch.pixels, batch.classes, by_class.data());
  launch(take_loss, threads(1), batch, by_class.data(), problem.loss.data<float>());
}

// ---- fused_sums: add each term as soon as it is known ----

__global__ void sum_class(Batch batch, Terms* by_class) {
  const int c = blockIdx.x;
  Terms own;
  for (int pixel = threadIdx.x; pixel < batch.pixels; pixel += kThreads) own += batch.terms(pixel, c);
  write_block_sums(own, by_class[c]);
}

inline void fused_sums(const Problem& problem) {
  const Batch batch(problem);
  const TermsTensor by_class(batch.classes);
  launch(sum_class, blocks(batch.classes), batch, by_class.data());
  launch(take_loss, threads(1), batch, by_class.data(), problem.loss.data<float>());
}

// ---- partial_sums: cut the pixels into many parts, and add the parts' sums afterwards ----
// A block for each class left most of the card idle, and each fetched the other classes' logits only to drop them.

constexpr int kPartPixels = 32;

__global__ void sum_part(Batch batch, int parts, Terms* partials) {
  const int part = thread_number() / batch.classes;
  const int c = thread_number() % batch.classes;
  if (part >= parts) return;
  Terms own;
  for (int pixel = part; pixel < batch.pixels; pixel += parts) own += batch.terms(pixel, c);
  partials[part * batch.classes + c] = own;
}

inline void partial_sums(const Problem& problem) {
  const Batch batch(problem);
  const int parts = ceil_div(batch.pixels, kPartPixels);
  const TermsTensor partials(parts * batch.classes);
  const TermsTensor by_class(batch.classes);
  launch(sum_part, threads(parts * batch.classes), batch, parts, partials.data());
  launch(add_rows, blocks(batch.classes), partials.data(), parts, batch.classes, by_class.data());
  launch(take_loss, threads(1), batch, by_class.data(), problem.loss.data<float>());
}

// ---- packs: a thread loads the logits of 8 classes with one instruction. kernels/loss/sigmoid.cu ----

inline void packs(const Problem& problem) {
  const LossOptions options{.classes = problem.classes, .multilabel = true, .dice = 1};
  problem.loss.copy_from(kernels::segmentation_loss(problem.logits, problem.labels, options).value);
}

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},
    {"fused_sums", fused_sums},
    {"partial_sums", partial_sums},
    {"packs", packs},
};

}  // namespace kerf::ladders::dice_bce
