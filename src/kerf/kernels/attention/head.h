// Where one head's numbers lie in the tensors of attention.h.
#pragma once

#include <numbers>

#include "kerf/kernels/attention/attention.h"

namespace kerf::kernels {

/// 1 / sqrt(d)
KERF_HOST_DEVICE constexpr float score_scale(int head_width) {
  return head_width == 64 ? 0.125F : std::numbers::sqrt2_v<float> / 8;
}

/// The softmax runs in base 2, which GPUs have in hardware: exp(s / sqrt(d)) = exp2(s * score_scale_log2(d)).
KERF_HOST_DEVICE constexpr float score_scale_log2(int head_width) {
  return score_scale(head_width) * std::numbers::log2e_v<float>;
}

/// One head's slice of a tensor: a row of d elements for each token. Offsets stay in 32 bits until the last moment, so
/// that tensors of one layout share their index arithmetic.
template <class T>
struct TokenRows {
  T* tensor;
  unsigned origin;
  unsigned pitch;
  int count;

  KERF_HOST_DEVICE T* at(int token, int column = 0) const { return tensor + (origin + token * pitch + column); }
};

/// One of the batch * heads independent problems.
struct AttentionHead {
  AttentionShape shape;
  int index;

  template <class T>
  KERF_HOST_DEVICE TokenRows<T> queries(T* like_q) const {
    return slice(like_q, shape.queries, 1, 0);
  }
  template <class T>
  KERF_HOST_DEVICE TokenRows<T> keys(T* like_kv) const {
    return slice(like_kv, shape.keys, 2, 0);
  }
  template <class T>
  KERF_HOST_DEVICE TokenRows<T> values(T* like_kv) const {
    return slice(like_kv, shape.keys, 2, 1);
  }
  /// A query's place in log_sum_exp.
  KERF_HOST_DEVICE int place(int query) const { return index * shape.queries + query; }

 private:
  // A token's channels come in sections: one for Q, two for K and V.
  template <class T>
  KERF_HOST_DEVICE TokenRows<T> slice(T* tensor, int tokens, int sections, int section) const {
    const int image = index / shape.heads;
    const int column = (section * shape.heads + index % shape.heads) * shape.head_width;
    const unsigned pitch = sections * shape.heads * shape.head_width;
    return {.tensor = tensor, .origin = image * tokens * pitch + column, .pitch = pitch, .count = tokens};
  }
};

/// The tensors as a kernel takes them. The gradients are null in the forward pass.
template <class T>
struct AttentionPointers {
  explicit AttentionPointers(const AttentionTensors& tensors, const AttentionGradients& gradients = {})
      : q(tensors.q.data<T>()),
        kv(tensors.kv.data<T>()),
        out(tensors.out.data<T>()),
        log_sum_exp(tensors.log_sum_exp.data<float>()),
        d_q(gradients.q.data<T>()),
        d_kv(gradients.kv.data<T>()),
        d_out(gradients.out.data<T>()) {}

  T* q;
  T* kv;
  T* out;
  float* log_sum_exp;
  T* d_q;
  T* d_kv;
  T* d_out;
};

}  // namespace kerf::kernels
