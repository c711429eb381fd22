// The ways in which cross-consistency training disturbs a feature map. A mask is u8 [N, h, w, 1]: 1 keeps a pixel.
#pragma once

#include "kerf/kernels/launch/draws.h"
#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

// These two write or add, and with dy for x they give x's gradient.
void mask_pixels(const Tensor& x, const Tensor& mask, const GradSink& y);
/// x * (1 + noise), where the noise is uniform within `reach` of 0, and the same for all images.
void jitter(const Tensor& x, float reach, Draws draws, const GradSink& y);

/// Class 0 is the background, and all others are objects.
enum class Region { objects, background };
/// Keeps one region of u8 `labels`, which are brought to `size` by taking the nearest.
Tensor region_mask(const Tensor& labels, Region region, Size size);

/// Keeps the pixels whose mean over the channels is below a share of their image's highest. One share, between `least`
/// and `most`, is drawn for the batch.
Tensor quiet_mask(const Tensor& x, float least, float most, Draws draws);

/// Like x, and uniform within 0.5 of 0.
Tensor random_direction(const Tensor& x, Draws draws);
/// Each image scaled to a Euclidean length of 1.
Tensor unit_images(const Tensor& x);

}  // namespace kerf::kernels
