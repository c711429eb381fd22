// U2PL's contrastive loss. For each class it draws 256 anchors among the student's vectors, and for each anchor 50
// negatives from the class's bank. An anchor is to tell the positive, the mean of the teacher's vectors at the class's
// confident pixels, from those negatives: a cross-entropy over cosines / 0.5.
//
// The classes' mean losses are summed, and divided by the number of classes that have a confident pixel. A class
// without anchors or negatives adds nothing, and with fewer than two classes the loss is 0. Only the anchors get a
// gradient.
#pragma once

#include "kerf/kernels/launch/draws.h"
#include "kerf/kernels/launch/sink.h"
#include "kerf/kernels/pixel_contrast/banks.h"

namespace kerf::kernels {

struct ContrastTargets {
  Tensor teacher;  ///< its vectors, like the student's
  Tensor roles;    ///< as roles.h says
  NegativeBanks banks;
  Draws draws;
};

struct PixelContrast {
  Tensor value;  ///< f32 [1]
  // The rest is what the backward pass needs. It reads the banks, which must not change until then.
  NegativeBanks banks;
  Tensor anchors;    ///< what is known of each
  Tensor units;      ///< f32 [anchors, width]: their vectors, at length 1
  Tensor positives;  ///< f32 [classes, width], at length 1
  Tensor pairs;      ///< of each anchor with its positive and its negatives
};

/// `student` is [N, h, w, width].
PixelContrast pixel_contrast(const Tensor& student, const ContrastTargets& targets);
void pixel_contrast_backward(const PixelContrast& loss, const Tensor& dloss, const GradSink& dstudent);

}  // namespace kerf::kernels
