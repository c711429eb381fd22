// A BatchNorm and ReLU that the patch kernels apply in passing: see ConvTensors::pending.
#pragma once

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/elementwise/activate.h"
#include "kerf/kernels/norm/affine.cuh"
#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels::mma {

struct PendingNorm {
  const bf16* x = nullptr;
  int channels = 0;
  Affine affine;

  static PendingNorm of(const ConvTensors& tensors) {
    if (tensors.pending == nullptr) return {};
    return {tensors.pending->x.data<bf16>(), tensors.pending->x.nhwc().c, Affine(*tensors.pending)};
  }

  /// Normalises this thread's share of a patch in shared memory. The padding stays zero.
  template <class Copier>
  __device__ __forceinline__ void apply_to_own(const Copier& copier, uint32_t stage, int step) const {
    const int channel = copier.own_channel(step);
    if (channel >= channels) return;
    const PackAffine own = affine.at(channel);
    copier.for_each_own(stage, step, [&](uint32_t address) {
      auto* vector = reinterpret_cast<bf16*>(shared_memory() + (address - shared_address(shared_memory())));
      store(vector, activate(Activation::relu, own.apply(own.centre(load(vector)))));
    });
  }
};

}  // namespace kerf::kernels::mma
