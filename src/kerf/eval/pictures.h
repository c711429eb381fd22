// Images, labels and entropy as something to look at. All take one image's tensors, [H, W, C] on the CPU, and give
// [H, W, 3] of u8.
#pragma once

#include "kerf/data/image_file.h"
#include "kerf/kernels/metrics/metrics.h"

namespace kerf {

/// From a network's maps, [N, H, W, padded channels] on either device: the images one above the other, as f32 on the
/// CPU, with their first `channels` channels.
Tensor as_one_image(const Tensor& maps, int channels);

/// With several labels a pixel no class is the background, so none is black.
Color class_color(int class_index, Labelling labelling);

/// Deep samples are stretched over their range. Of more than three bands, the first three show.
Tensor draw_image(const Tensor& image);
/// Where labels overlap, their colours mix.
Tensor draw_labels(const Tensor& labels, Labelling labelling);
/// The image, tinted where it has a label other than 0.
Tensor draw_overlay(const Tensor& image, const Tensor& labels, Labelling labelling);

constexpr Color kErrorColor{235, 64, 52};
constexpr Color kVoidColor{255, 255, 255};
/// kErrorColor where any label is wrong, kVoidColor where all are void, and black elsewhere.
Tensor draw_errors(const Tensor& predicted, const Tensor& truth);
/// `shares` is f32 [H, W, 1]. Raised to `power`, they run from black at 0 to pale yellow at 1.
Tensor draw_heat(const Tensor& shares, float power = 1);
/// The same, with a picture showing through in grey where they are low.
Tensor draw_heat_over(const Tensor& picture, const Tensor& shares, float power = 1);
/// As heat, from certainty to the highest entropy there can be. Of several planes, the highest shows.
Tensor draw_entropy(const Tensor& entropy, Labelling labelling);

/// A JPEG of a picture, so small that a page can hold eighty.
std::string thumbnail(const Tensor& picture);

}  // namespace kerf
