// BatchNorm with a ReLU, in training: y = ReLU((x - mean) / sqrt(variance + epsilon) * gamma + beta).
//
// There is next to no arithmetic, so the climb is about passing over x fewer times, and wasting no sector.
#pragma once

#include "kerf/kernels/norm/batch_norm.h"

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::batch_norm {

using Problem = BatchNormProblem;

/// x and y are [pixels][channels], and the rest is by channel.
struct Layer {
  const bf16* x;
  bf16* y;
  const float* gamma;
  const float* beta;
  float* mean;
  float* variance;
  int pixels;
  int channels;

  /// `statistics` has room for the means and the variances.
  Layer(const Problem& problem, const Tensor& statistics)
      : x(problem.x.data<bf16>()),
        y(problem.y.data<bf16>()),
        gamma(problem.gamma.data<float>()),
        beta(problem.beta.data<float>()),
        mean(statistics.data<float>()),
        variance(mean + problem.size.c),
        pixels(static_cast<int>(problem.size.pixels())),
        channels(problem.size.c) {}
};

/// One channel's constants.
struct Normaliser {
  float mean;
  float scale;
  float beta;

  __device__ Normaliser(const Layer& layer, int c)
      : mean(layer.mean[c]),
        scale(layer.gamma[c] * rsqrtf(layer.variance[c] + Problem::kEpsilon)),
        beta(layer.beta[c]) {}

  __device__ float operator()(float x) const { return (x - mean) * scale + beta; }
};

// ---- naive: a kernel for each step of the formula, and a block for each channel ----
// One channel's values lie a whole pixel apart, so each comes in a sector of its own.

__global__ void take_mean(Layer layer) {
  const int c = blockIdx.x;
  float sum = 0;
  for (int pixel = threadIdx.x; pixel < layer.pixels; pixel += kThreads) sum += layer.x[pixel * layer.channels + c];
  sum = block_sum(sum);
  if (threadIdx.x == 0) layer.mean[c] = sum / layer.pixels;
}

__global__ void take_variance(Layer layer) {
  const int c = blockIdx.x;
  const float mean = layer.mean[c];
  float sum = 0;
  for (int pixel = threadIdx.x; pixel < layer.pixels; pixel += kThreads) {
    const float distance = layer.x[pixel * layer.channels + c] - mean;
    sum += distance * distance;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) layer.variance[c] = sum / layer.pixels;
}

// No value is below a `floor` of minus infinity, and one of 0 is a ReLU.
__global__ void normalise_channel(Layer layer, float floor) {
  const int c = blockIdx.x;
  const Normaliser normalise(layer, c);
  for (int pixel = threadIdx.x; pixel < layer.pixels; pixel += kThreads) {
    const int at = pixel * layer.channels + c;
    layer.y[at] = bf16(fmaxf(normalise(layer.x[at]), floor));
  }
}

__global__ void relu(bf16* values, int count) {
  const int at = thread_number();
  if (at < count) values[at] = bf16(fmaxf(values[at], 0));
}

inline void naive(const Problem& problem) {
  const Tensor statistics = scratch<float>(2 * problem.size.c);
  const Layer layer(problem, statistics);
  launch(take_mean, blocks(layer.channels), layer);
  launch(take_variance, blocks(layer.channels), layer);
  launch(normalise_channel, blocks(layer.channels), layer, -INFINITY);
  launch(relu, threads(problem.y.numel()), layer.y, layer.pixels * layer.channels);
}

// ---- fused_relu: apply it while the value is in a register ----

inline void fused_relu(const Problem& problem) {
  const Tensor statistics = scratch<float>(2 * problem.size.c);
  const Layer layer(problem, statistics);
  launch(take_mean, blocks(layer.channels), layer);
  launch(take_variance, blocks(layer.channels), layer);
  launch(normalise_channel, blocks(layer.channels), layer, 0);
}

// ---- one_pass_moments: the variance is E[d^2] - E[d]^2, so one pass gives both statistics ----
// With d = x that difference cancels badly where the mean dwarfs the deviation. So d = x - the channel's first value.

struct Moments {
  float sum = 0;
  float squares = 0;
};

// Over every `step`th pixel from `first` on.
__device__ inline Moments moments_of(const Layer& layer, int c, int first, int step) {
  const float pivot = layer.x[c];
  Moments moments;
  for (int pixel = first; pixel < layer.pixels; pixel += step) {
    const float d = layer.x[pixel * layer.channels + c] - pivot;
    moments.sum += d;
    moments.squares += d * d;
  }
  return moments;
}

// From the moments of all a block's threads.
__device__ inline void set_statistics(const Layer& layer, int c, Moments own) {
  const float mean_d = block_sum(own.sum) / layer.pixels;
  const float mean_square = block_sum(own.squares) / layer.pixels;
  if (threadIdx.x != 0) return;
  layer.mean[c] = layer.x[c] + mean_d;
  layer.variance[c] = fmaxf(mean_square - mean_d * mean_d, 0);
}

__global__ void take_statistics(Layer layer) {
  set_statistics(layer, blockIdx.x, moments_of(layer, blockIdx.x, threadIdx.x, kThreads));
}

inline void one_pass_moments(const Problem& problem) {
  const Tensor statistics = scratch<float>(2 * problem.size.c);
  const Layer layer(problem, statistics);
  launch(take_statistics, blocks(layer.channels), layer);
  launch(normalise_channel, blocks(layer.channels), layer, 0);
}

// ---- coalesced: neighbouring threads take neighbouring channels ----
// A channel's pixels are then shared out over many blocks, which also fills the card. Each part leaves its moments for
// a second kernel to add. Atomics would spare that one, but their order, and so their sum, differs from run to run.

constexpr int kPartPixels = 64;

__global__ void take_partial_moments(Layer layer, int parts, float2* partials) {
  const int c = thread_number() % layer.channels;
  const int part = thread_number() / layer.channels;
  if (part >= parts) return;
  const Moments own = moments_of(layer, c, part, parts);
  partials[part * layer.channels + c] = {own.sum, own.squares};
}

__global__ void add_partial_moments(Layer layer, int parts, const float2* partials) {
  const int c = blockIdx.x;
  Moments own;
  for (int part = threadIdx.x; part < parts; part += kThreads) {
    const float2 partial = partials[part * layer.channels + c];
    own.sum += partial.x;
    own.squares += partial.y;
  }
  set_statistics(layer, c, own);
}

__global__ void normalise_part(Layer layer, int parts) {
  const int c = thread_number() % layer.channels;
  const int part = thread_number() / layer.channels;
  if (part >= parts) return;
  const Normaliser normalise(layer, c);
  for (int pixel = part; pixel < layer.pixels; pixel += parts) {
    const int at = pixel * layer.channels + c;
    layer.y[at] = bf16(fmaxf(normalise(layer.x[at]), 0));
  }
}

inline void coalesced(const Problem& problem) {
  const Tensor statistics = scratch<float>(2 * problem.size.c);
  const Layer layer(problem, statistics);
  const int parts = ceil_div(layer.pixels, kPartPixels);
  const Tensor room = scratch<float>(2 * parts * layer.channels);
  auto* partials = reinterpret_cast<float2*>(room.data<float>());
  launch(take_partial_moments, threads(parts * layer.channels), layer, parts, partials);
  launch(add_partial_moments, blocks(layer.channels), layer, parts, partials);
  launch(normalise_part, threads(parts * layer.channels), layer, parts);
}

// ---- packs: a thread moves 8 channels, which are 16 bytes, with one instruction. kernels/norm/batch_norm.cu ----

inline void run_shipped(const Problem& problem, const Tensor& moments) {
  kernels::batch_norm({.x = problem.x,
                       .gamma = problem.gamma,
                       .beta = problem.beta,
                       .running_mean = problem.running_mean,
                       .running_variance = problem.running_variance,
                       .moments = moments,
                       .activation = Activation::relu,
                       .epsilon = Problem::kEpsilon},
                      problem.y);
}

inline void packs(const Problem& problem) { run_shipped(problem, {}); }

// ---- inherited_moments: the convolution before had x in its registers, and left the partial moments then ----

inline void inherited_moments(const Problem& problem) { run_shipped(problem, problem.moments); }

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},         {"fused_relu", fused_relu}, {"one_pass_moments", one_pass_moments},
    {"coalesced", coalesced}, {"packs", packs},           {"inherited_moments", inherited_moments},
};

}  // namespace kerf::ladders::batch_norm
