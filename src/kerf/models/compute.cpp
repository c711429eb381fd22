#include "kerf/models/compute.h"

#include "kerf/autograd/fusion.h"
#include "kerf/autograd/side_work.h"
#include "kerf/base/error.h"
#include "kerf/kernels/conv/cudnn.h"
#include "kerf/kernels/conv/implementations.h"
#include "kerf/kernels/matrix/widest.h"
#include "kerf/tensor/gpu.h"

namespace kerf {

std::string Compute::text() const { return fmt::format("{}, {}", describe(device), name_of(dtype)); }

void ComputeOptions::declare(Settings& settings) {
  settings.add("device", device, "auto|cpu|cuda[:N]", "where to compute");
  settings.add("precision", precision, "bf16|f32", "of the activations; bf16 where the hardware multiplies it");
  settings.add("kernels", kernels, "own|unfused|serial|ampere|avx2|cudnn",
               "for comparisons: no fusions, one stream, no Hopper kernels, no AVX-512, or cuDNN's");
}

Compute ComputeOptions::resolve() const {
  const Device chosen = choose_device(device);
  const bool wants_cudnn = kernels == KernelSource::cudnn;
  require(!wants_cudnn || chosen == Device::cuda, "--kernels cudnn needs a GPU, and the device is the CPU");
  kernels::use_cudnn(wants_cudnn);
  kernels::allow_hopper_convolutions(kernels != KernelSource::ampere);
  kernels::allow_avx512(kernels != KernelSource::avx2);
  allow_fusions(kernels != KernelSource::unfused);
  allow_side_stream(kernels != KernelSource::serial && !wants_cudnn);  // cuDNN's handle belongs to the main one
  const bool has_bf16 = chosen == Device::cuda ? gpu::properties().architecture >= 80 : kernels::cpu_multiplies_bf16();
  const bool is_narrow = precision ? *precision == Precision::bf16 : has_bf16;
  return {chosen, is_narrow ? DType::bf16 : DType::f32};
}

}  // namespace kerf
