// What each pixel of a coarse map is to each class, in U2PL's contrastive loss.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

// The bits of a role. The teacher ranks the classes at each pixel, from 0 for the likeliest.
/// It has that label, and the label is true, or the teacher is very sure of the pixel.
constexpr uint8_t kConfident = 1;
/// It is confident, and the teacher gives the class more than 0.3.
constexpr uint8_t kAnchor = 2;
/// It has another true label, though the class ranks high. Or it is unreliable, and the class ranks low, but before 20.
constexpr uint8_t kNegative = 4;

struct RoleInputs {
  Tensor teacher_logits;  ///< [labelled and then unlabelled images, h, w, classes padded]
  int classes = 0;
  // These three are at full size, and a coarse pixel takes the nearest.
  Tensor truth;          ///< u8, of the labelled images
  Tensor pseudo_labels;  ///< u8, of the others
  Tensor entropy;        ///< f32, of the others
  /// f32 [2]: the teacher is very sure up to the first entropy, and unreliable from the second on.
  Tensor limits;
};

/// u8 [coarse pixels, classes]
Tensor pixel_roles(const RoleInputs& inputs);

}  // namespace kerf::kernels
