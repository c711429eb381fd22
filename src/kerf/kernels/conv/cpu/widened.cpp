#include "kerf/kernels/conv/cpu/widened.h"

#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/matrix/widest.h"

namespace kerf::kernels {

void widen_if_needed(const ConvProblem& problem, const ConvTensors& tensors,
                     const std::function<void(const ConvProblem&, const ConvTensors&)>& run) {
  if (problem.dtype == DType::f32 || cpu_multiplies_bf16()) return run(problem, tensors);
  const auto stand_in = [](const Tensor& tensor, bool is_read) {
    if (!tensor || tensor.dtype() == DType::f32) return tensor;
    Tensor wide = Tensor::empty(tensor.shape(), DType::f32);
    if (is_read) scale_into({wide}, tensor);
    return wide;
  };
  ConvTensors wide = tensors;
  wide.x = stand_in(tensors.x, problem.pass != ConvPass::input_gradient || tensors.accumulate);
  wide.weights = stand_in(tensors.weights, problem.pass != ConvPass::weight_gradient);
  wide.y = stand_in(tensors.y, problem.pass != ConvPass::forward);
  wide.epilogue.residual = stand_in(tensors.epilogue.residual, true);
  run({problem.pass, problem.shape, DType::f32, problem.device}, wide);
  if (problem.pass == ConvPass::forward) scale_into({tensors.y}, wide.y);
  if (problem.pass == ConvPass::input_gradient) scale_into({tensors.x}, wide.x);
}

}  // namespace kerf::kernels
