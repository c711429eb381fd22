// The epilogue as kernels see it.
#pragma once

#include "kerf/kernels/conv/epilogue.h"
#include "kerf/kernels/elementwise/activate.h"

namespace kerf::kernels {

/// For a kernel whose threads hold their sums in packs.
template <class T>
struct PackEpilogue {
  const float* bias;
  const T* residual;
  Activation activation;

  PackEpilogue(const ConvEpilogue& epilogue = {})
      : bias(epilogue.bias.data<float>()), residual(epilogue.residual.data<T>()), activation(epilogue.activation) {}

  /// The pack starts at element `at` of the result, and at `channel` of its pixel.
  KERF_HOST_DEVICE Pack operator()(Pack sums, int64_t at, int channel) const {
    if (bias != nullptr) sums = sums + load(bias + channel);
    if (residual != nullptr) sums = sums + load(residual + at);
    return activate(activation, sums);
  }
};

KERF_HOST_DEVICE Pack unpack(const Bf16Pairs& vector) { return load(reinterpret_cast<const bf16*>(&vector)); }

/// For the tensor-core kernels. They add the bias in their registers, and then pass the sums through shared memory to
/// get whole vectors of bf16. A thread fetches all its residuals before its first store, or each load would wait for
/// the store before it.
struct VectorEpilogue {
  const bf16* residual = nullptr;
  Activation activation = Activation::none;

  static VectorEpilogue of(const ConvEpilogue& epilogue) {
    return {epilogue.residual.data<bf16>(), epilogue.activation};
  }

  KERF_HOST_DEVICE bool has_work() const { return residual != nullptr || activation != Activation::none; }

  KERF_HOST_DEVICE Bf16Pairs fetch(int at) const {
    return residual != nullptr ? *reinterpret_cast<const Bf16Pairs*>(residual + at) : Bf16Pairs{};
  }
  KERF_HOST_DEVICE void finish(bf16* to, const Bf16Pairs& sums, const Bf16Pairs& fetched) const {
    store(to, activate(activation, unpack(sums) + unpack(fetched)));
  }
};

}  // namespace kerf::kernels
