#include "kerf/autograd/semi_ops.h"

#include "kerf/autograd/tape.h"
#include "kerf/kernels/consistency/loss.h"
#include "kerf/kernels/consistency/perturb.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/elementwise/scalar.h"

namespace kerf {

Var take_images(const Var& x, int first, int count) {
  return record("take_images", x.value().slice(first, count), {x}, [=](const Tensor& dy, const GradSink& dx) {
    if (!dx.accumulate) dx.tensor.fill_bytes(0);
    kernels::scale_into({dx.tensor.slice(first, count), dx.accumulate}, dy);
  });
}

Var weigh(const Var& loss, const Tensor& weight) {
  const Tensor product = Tensor::empty_like(weight);
  kernels::multiply_scalars(loss.value(), weight, {product});
  return record("weigh", product, {loss},
                [weight](const Tensor& dy, const GradSink& dloss) { kernels::multiply_scalars(dy, weight, dloss); });
}

Var mask_pixels(const Var& x, const Tensor& mask) {
  const Tensor y = Tensor::empty_like(x.value());
  kernels::mask_pixels(x.value(), mask, {y});
  return record("mask_pixels", y, {x},
                [mask](const Tensor& dy, const GradSink& dx) { kernels::mask_pixels(dy, mask, dx); });
}

Var jitter(const Var& x, float reach, Draws draws) {
  const Tensor y = Tensor::empty_like(x.value());
  kernels::jitter(x.value(), reach, draws, {y});
  return record("jitter", y, {x},
                [reach, draws](const Tensor& dy, const GradSink& dx) { kernels::jitter(dy, reach, draws, dx); });
}

Var consistency_loss(const Var& logits, const Tensor& target, int classes) {
  const kernels::ConsistencyLoss loss = kernels::consistency_loss(logits.value(), target, classes);
  return record("consistency_loss", loss.value, {logits}, [loss](const Tensor& dloss, const GradSink& dlogits) {
    kernels::consistency_loss_backward(loss, dloss, dlogits);
  });
}

Var pixel_contrast_loss(const Var& student, const kernels::ContrastTargets& targets) {
  const kernels::PixelContrast loss = kernels::pixel_contrast(student.value(), targets);
  return record("pixel_contrast_loss", loss.value, {student}, [loss](const Tensor& dloss, const GradSink& dstudent) {
    kernels::pixel_contrast_backward(loss, dloss, dstudent);
  });
}

}  // namespace kerf
