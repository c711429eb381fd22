// The differentiable operations that only semi-supervised training uses.
#pragma once

#include "kerf/autograd/var.h"
#include "kerf/kernels/launch/draws.h"
#include "kerf/kernels/pixel_contrast/loss.h"

namespace kerf {

/// `count` images of a batch, from `first` on. It shares x's memory.
Var take_images(const Var& x, int first, int count);

/// A loss times a weight that lives on the device, as f32 [1], and so may change between replays of a step.
Var weigh(const Var& loss, const Tensor& weight);

// See kernels/consistency/ for these three.
Var mask_pixels(const Var& x, const Tensor& mask);
Var jitter(const Var& x, float reach, Draws draws);
Var consistency_loss(const Var& logits, const Tensor& target, int classes);

/// See kernels/pixel_contrast/loss.h.
Var pixel_contrast_loss(const Var& student, const kernels::ContrastTargets& targets);

}  // namespace kerf
