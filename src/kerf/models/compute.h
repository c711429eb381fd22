#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/base/settings.h"
#include "kerf/tensor/device.h"
#include "kerf/tensor/dtype.h"

namespace kerf {

/// Where a model runs, and the type of its activations.
struct Compute {
  Device device = Device::cpu;
  DType dtype = DType::f32;

  /// Such as "NVIDIA H100 80GB HBM3, bf16".
  std::string text() const;
};

enum class Precision { bf16, f32 };
inline std::vector<std::string> choices(Precision /*any*/) { return {"bf16", "f32"}; }

/// Which kernels run. All but the first are there to be compared with it.
enum class KernelSource {
  own,
  unfused,  ///< our own, with each layer as its plain operations
  serial,   ///< our own, on one stream
  ampere,   ///< our own, with the instructions of sm_80 alone
  avx2,     ///< our own, without AVX-512
  cudnn,    ///< cuDNN's convolutions
};
inline std::vector<std::string> choices(KernelSource /*any*/) {
  return {"own", "unfused", "serial", "ampere", "avx2", "cudnn"};
}

struct ComputeOptions {
  std::string device = "auto";
  std::optional<Precision> precision;  ///< by default bf16, where the hardware multiplies it
  KernelSource kernels = KernelSource::own;

  void declare(Settings& settings);
  Compute resolve() const;
};

}  // namespace kerf
