// What each ladder computes. A problem makes its seeded inputs on the GPU, and says in fp64 what its results should
// be. Maps are NHWC and bf16, as in a training step.
#pragma once

#include "kerf/kernels/attention/attention.h"
#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/metrics/metrics.h"

#include "bench/ladders/ladder.h"

namespace kerf::ladders {

struct Problem {
  std::vector<Expectation> expected;
};

/// A 3 x 3 convolution that keeps the image's size.
struct ConvolutionProblem : Problem {
  static constexpr int kSide = 3;

  kernels::ConvShape shape;
  Tensor x;
  Tensor weights;  ///< [filters, 3, 3, channels]
  Tensor y;

  explicit ConvolutionProblem(Shapes::Convolution size);
  static Ladder without_rungs(Shapes::Convolution size);
};

/// y = ReLU((x - mean) / sqrt(variance + epsilon) * gamma + beta), with each channel's mean and variance over x.
struct BatchNormProblem : Problem {
  static constexpr float kEpsilon = 1e-5f;

  Nhwc size;
  Tensor x;
  Tensor gamma;  ///< f32 [channels], as are the next three
  Tensor beta;
  Tensor running_mean;  ///< only the shipped kernels move these two
  Tensor running_variance;
  Tensor moments;  ///< what a convolution that wrote x would have left, as ConvTensors::moments says
  Tensor y;

  explicit BatchNormProblem(Nhwc map);
  static Ladder without_rungs(Nhwc map);
};

/// out = softmax(Q K^T / sqrt(width)) V, for each image and head.
struct AttentionProblem : Problem {
  static constexpr int kWidth = 64;  ///< of a head

  kernels::AttentionShape shape;
  kernels::AttentionTensors tensors;

  explicit AttentionProblem(Shapes::Attention size);
  static Ladder without_rungs(Shapes::Attention size);
};

/// Logits are enlarged bilinearly to the image's size. Each pixel gets its likeliest class, and its softmax's entropy.
struct SoftmaxEntropyProblem : Problem {
  static constexpr int kEnlargement = 4;

  int classes;
  Tensor logits;
  Tensor labels;   ///< u8 [N, H, W, 1]
  Tensor entropy;  ///< f32 [N, H, W, 1]

  explicit SoftmaxEntropyProblem(LogitsShape shape);
  static Ladder without_rungs(LogitsShape shape);
};

/// With p = sigmoid(logit): the mean binary cross-entropy, plus the mean over the classes of
/// 1 - 2 sum(p y) / (sum(p) + sum(y)). A class without a labelled pixel adds nothing to the second.
struct DiceBceProblem : Problem {
  int classes;
  Tensor logits;
  Tensor labels;  ///< u8 [N, H, W, classes], 0 or 1
  Tensor loss;    ///< f32 [1]

  explicit DiceBceProblem(LogitsShape shape);
  static Ladder without_rungs(LogitsShape shape);
};

/// Adds each image's table of truth by likeliest class to `counts`. A class's IoU is its cell on the diagonal, over all
/// the cells of its row and its column.
struct IouProblem : Problem {
  int classes;
  Tensor logits;
  Tensor truth;   ///< u8 [N, H, W, 1], a class or kVoid
  Tensor counts;  ///< i64 of Labelling::confusion_shape()

  explicit IouProblem(LogitsShape shape);
  static Ladder without_rungs(LogitsShape shape);
};

/// A rung as a ladder's file lists it.
template <class Posed>
struct Solution {
  const char* idea;
  void (*solve)(const Posed&);
  int architecture = 75;
};

}  // namespace kerf::ladders
