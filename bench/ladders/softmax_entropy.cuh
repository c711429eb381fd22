// From a network's small logits to each pixel's likeliest class, and how unsure it is:
//
//   z = the logits, enlarged      p = softmax(z)      entropy = -sum over the classes of p ln p
//
// The inputs and the results are small, and all that lies between them is large. The climb is about not storing that.
#pragma once

#include "kerf/kernels/metrics/choice.cuh"

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::softmax_entropy {

using Problem = SoftmaxEntropyProblem;

struct Pixels {
  uint8_t* labels;
  float* entropy;
  int count;
  int classes;

  explicit Pixels(const Problem& problem)
      : labels(problem.labels.data<uint8_t>()),
        entropy(problem.entropy.data<float>()),
        count(static_cast<int>(problem.labels.numel())),
        classes(problem.classes) {}
};

// ---- naive: a kernel for each step of the formula, with z and p in global memory between them ----

__global__ void enlarge(Pixels pixels, kernels::ResizedLogits<bf16> logits, kernels::PixelGrid grid, float* all_z) {
  const int pixel = thread_number() / pixels.classes;
  const int c = thread_number() % pixels.classes;
  if (pixel < pixels.count) all_z[pixel * pixels.classes + c] = logits.at(grid[pixel], 0).logit(c);
}

// f32 [pixels][classes]
inline Tensor enlarged(const Problem& problem) {
  const Nhwc image = problem.labels.nhwc();
  Tensor z = scratch<float>(image.pixels() * problem.classes);
  launch(enlarge, threads(z.numel()), Pixels(problem), {problem.logits, image, {problem.classes}},
         kernels::PixelGrid(image.size()), z.data<float>());
  return z;
}

// exp(z) may overflow. Taking the highest logit off all of them changes no probability, and prevents that.
struct Highest {
  float logit = -INFINITY;
  int label = 0;

  __device__ Highest(const float* z, int classes) {
    for (int c = 0; c < classes; ++c) {
      const float value = z[c];
      if (value > logit) label = c;
      logit = fmaxf(logit, value);
    }
  }
};

__global__ void take_softmax(Pixels pixels, const float* all_z, float* all_p) {
  const int pixel = thread_number();
  if (pixel >= pixels.count) return;
  const float* z = all_z + pixel * pixels.classes;
  const Highest highest(z, pixels.classes);
  float total = 0;
  for (int c = 0; c < pixels.classes; ++c) total += expf(z[c] - highest.logit);
  for (int c = 0; c < pixels.classes; ++c) all_p[pixel * pixels.classes + c] = expf(z[c] - highest.logit) / total;
  pixels.labels[pixel] = highest.label;
}

__global__ void take_entropy(Pixels pixels, const float* all_p) {
  const int pixel = thread_number();
  if (pixel >= pixels.count) return;
  float entropy = 0;
  for (int c = 0; c < pixels.classes; ++c) {
    const float p = all_p[pixel * pixels.classes + c];
    if (p > 0) entropy -= p * logf(p);
  }
  pixels.entropy[pixel] = entropy;
}

inline void naive(const Problem& problem) {
  const Pixels pixels(problem);
  const Tensor z = enlarged(problem);
  const Tensor p = Tensor::empty_like(z);
  launch(take_softmax, threads(pixels.count), pixels, z.data<float>(), p.data<float>());
  launch(take_entropy, threads(pixels.count), pixels, p.data<float>());
}

// ---- log_sum_exp: the entropy needs no probabilities ----
// With d = z - highest, ln p = d - ln(total). So the entropy is ln(total) - moment / total, from two sums:
//
//   total = sum of exp(d)      moment = sum of d exp(d)

struct Sums {
  float total = 0;
  float moment = 0;

  __device__ void add(float d) {
    const float term = expf(d);
    total += term;
    moment += d * term;
  }

  /// As if every d so far had been `gap` lower.
  __device__ void lower(float gap) {
    const float factor = expf(-gap);
    moment = factor * (moment - gap * total);
    total = factor * total;
  }

  __device__ float entropy() const { return logf(total) - moment / total; }
};

__global__ void read_twice(Pixels pixels, const float* all_z) {
  const int pixel = thread_number();
  if (pixel >= pixels.count) return;
  const float* z = all_z + pixel * pixels.classes;
  const Highest highest(z, pixels.classes);
  Sums sums;
  for (int c = 0; c < pixels.classes; ++c) sums.add(z[c] - highest.logit);
  pixels.labels[pixel] = highest.label;
  pixels.entropy[pixel] = sums.entropy();
}

inline void log_sum_exp(const Problem& problem) {
  const Tensor z = enlarged(problem);
  launch(read_twice, threads(problem.labels.numel()), Pixels(problem), z.data<float>());
}

// ---- online_softmax: sum relative to the highest logit so far, and correct the sums when a higher one turns up ----

__global__ void read_once(Pixels pixels, const float* all_z) {
  const int pixel = thread_number();
  if (pixel >= pixels.count) return;
  const float* z = all_z + pixel * pixels.classes;
  float highest = z[0];
  int label = 0;
  Sums sums{.total = 1};
  for (int c = 1; c < pixels.classes; ++c) {
    const float value = z[c];
    if (value > highest) {
      sums.lower(value - highest);
      highest = value;
      label = c;
    }
    sums.add(value - highest);
  }
  pixels.labels[pixel] = label;
  pixels.entropy[pixel] = sums.entropy();
}

inline void online_softmax(const Problem& problem) {
  const Tensor z = enlarged(problem);
  launch(read_once, threads(problem.labels.numel()), Pixels(problem), z.data<float>());
}

// ---- resize_on_load: blend each z from the small logits when it is needed. kernels/metrics/probabilities.cu ----

inline void resize_on_load(const Problem& problem) {
  kernels::read_logits({.labels = problem.labels, .entropy = problem.entropy}, problem.logits, {problem.classes});
}

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},
    {"log_sum_exp", log_sum_exp},
    {"online_softmax", online_softmax},
    {"resize_on_load", resize_on_load},
};

}  // namespace kerf::ladders::softmax_entropy
