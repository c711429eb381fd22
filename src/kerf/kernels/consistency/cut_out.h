#pragma once

#include "kerf/kernels/launch/draws.h"

namespace kerf::kernels {

/// `count` masks of `size`, as u8 [count * N, h, w, 1], that each hide a random rectangle of every large object in u8
/// `labels` [N, H, W, 1]. The rectangle's sides are 40% of those of the object's bounding box.
///
/// An object is a set of pixels other than 0 that touch, if only at corners. It is large if its outline has more than
/// 50 corners. One that lies in a hole of another does not count. So they are OpenCV's external contours.
Tensor cut_out_masks(const Tensor& labels, int count, Size size, Draws draws);

}  // namespace kerf::kernels
