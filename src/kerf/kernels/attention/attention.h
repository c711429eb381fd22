// Multi-head attention, which never stores the score matrix. For each image and head, of width d:
//
//   forward    S = Q K^T / sqrt(d)    P = softmax(S)    O = P V
//   backward   dV = P^T dO    dP = dO V^T    delta = rowsum(dO * O)    dS = P * (dP - delta)
//              dQ = dS K / sqrt(d)    dK = dS^T Q / sqrt(d)
//
// Every pixel is a token, and there may be any number of them. d is 32 or 64. Tensors are all bf16 or all f32.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// What the forward pass reads and writes, which is all that the backward pass needs kept.
struct AttentionTensors {
  Tensor q;            ///< [N, H, W, heads * d]
  Tensor kv;           ///< [N, h, w, 2 * heads * d]: K in the first half of the channels, V in the second
  Tensor out;          ///< like q
  Tensor log_sum_exp;  ///< f32 [N, heads, H * W]: the base-2 logarithm of the softmax's denominator
};

/// Each is like the tensor of its name. The backward pass reads `out`, and overwrites the others.
struct AttentionGradients {
  Tensor q;
  Tensor kv;
  Tensor out;
};

AttentionTensors attend(const Tensor& q, const Tensor& kv, int heads);
void attend_backward(const AttentionTensors& tensors, const AttentionGradients& gradients);

struct AttentionShape {
  int batch = 0;
  int queries = 0;
  int keys = 0;
  int heads = 0;
  int head_width = 0;
};

struct AttentionProblem {
  AttentionShape shape;
  DType dtype = DType::f32;
  Device device = Device::cpu;
};

struct AttentionImplementation {
  std::string name;
  std::function<bool(const AttentionProblem&)> supports;
  std::function<void(const AttentionShape&, const AttentionTensors&)> forward;
  std::function<void(const AttentionShape&, const AttentionTensors&, const AttentionGradients&)> backward;
};

/// Every implementation in this build, the preferred first. Dispatch and the tests both walk this list.
const std::vector<AttentionImplementation>& attention_implementations();

}  // namespace kerf::kernels
