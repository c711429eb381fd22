// Four passes: each view's mean where its contrast changes, the colours, and the blur along either axis.
#include <cmath>

#include "kerf/kernels/augment/distort.h"
#include "kerf/kernels/launch/sum_images.cuh"

namespace kerf::kernels {
namespace {

KERF_HOST_DEVICE Pack to_grey(const Pack& color) {
  const float grey = 0.2989f * color[0] + 0.587f * color[1] + 0.114f * color[2];
  Pack result{};
  result[0] = result[1] = result[2] = grey;
  return result;
}

// Round the hexagon of hues, on which the highest and the lowest of red, green and blue stay as they are.
KERF_HOST_DEVICE Pack turn_hue(const Pack& color, float turns) {
  const float high = fmaxf(color[0], fmaxf(color[1], color[2]));
  const float chroma = high - fminf(color[0], fminf(color[1], color[2]));
  if (chroma == 0 || turns == 0) return color;
  float sixths = 4 + (color[0] - color[1]) / chroma;
  if (high == color[1]) sixths = 2 + (color[2] - color[0]) / chroma;
  if (high == color[0]) sixths = (color[1] - color[2]) / chroma;
  sixths += 6 * turns;

  Pack turned{};
#pragma unroll
  for (int lane = 0; lane < 3; ++lane) {
    float phase = sixths + static_cast<float>(5 - 2 * lane);
    phase -= 6 * floorf(phase / 6);
    turned[lane] = high - chroma * std::min(std::max(std::min(phase, 4 - phase), 0.f), 1.f);
  }
  return turned;
}

template <class T>
struct Recolouring {
  T* views;
  const Distortion* distortions;
  const float* sums;  // [N, padded channels]
  Divisor area;
  int padded_channels;
  bool is_rgb;
  bool clamps;

  KERF_HOST_DEVICE Pack mean_grey(int view, int pack) const {
    const Pack mean = 1 / static_cast<float>(area.value) * load(sums + view * padded_channels + pack * kPack);
    return is_rgb ? to_grey(mean) : mean;
  }

  KERF_HOST_DEVICE Pack apply(ColorJitter jitter, Pack color, int view, int pack) const {
    const Distortion& by = distortions[view];
    if (jitter == ColorJitter::brightness) color = by.brightness * color;
    if (jitter == ColorJitter::contrast) color = by.contrast * color + (1 - by.contrast) * mean_grey(view, pack);
    if (jitter == ColorJitter::saturation && is_rgb)
      color = by.saturation * color + (1 - by.saturation) * to_grey(color);
    if (jitter == ColorJitter::hue && is_rgb) color = turn_hue(color, by.hue);
    return clamps ? map([](float value) { return std::min(std::max(value, 0.f), 1.f); }, color) : color;
  }

  // The term of the sums: a pixel as the change of contrast will find it.
  KERF_HOST_DEVICE Pack operator()(int view, int pixel, int pack) const {
    Pack color = load(views + (int64_t{view} * area.value + pixel) * padded_channels + pack * kPack);
    for (const ColorJitter jitter : distortions[view].order) {
      if (jitter == ColorJitter::contrast) break;
      color = apply(jitter, color, view, pack);
    }
    return color;
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const auto view = static_cast<int>(area.divide(static_cast<unsigned>(pixel)));
    T* const place = views + pixel * padded_channels + pack * kPack;
    Pack color = load(place);
    for (const ColorJitter jitter : distortions[view].order) color = apply(jitter, color, view, pack);
    store(place, distortions[view].is_grey && is_rgb ? to_grey(color) : color);
  }
};

constexpr float kNegligibleWeight = 1e-8f;

template <class T>
struct BlurAlongAxis {
  const T* from;
  T* to;
  const Distortion* distortions;
  PixelGrid pixels;
  int padded_channels;
  int radius;
  bool is_vertical;
  const float* normalization;  // optional

  KERF_HOST_DEVICE Pack blur(const T* centre, PixelIndex at, float deviation) const {
    const int position = is_vertical ? at.y : at.x;
    const int last = (is_vertical ? pixels.height.value : pixels.width.value) - 1;
    const int64_t stride = int64_t{padded_channels} * (is_vertical ? pixels.width.value : 1);
    Pack sum = load(centre);
    float total_weight = 1;
    // The weights are q to the power of distance squared, so each is the one before times an odd power of q.
    const float q = expf(-1 / (2 * deviation * deviation));
    float weight = 1;
    float odd_power = q;
    for (int distance = 1; distance <= radius && weight > kNegligibleWeight; ++distance, odd_power *= q * q) {
      weight *= odd_power;
      const int before = abs(position - distance);
      const int after = last - abs(last - position - distance);
      sum = sum + weight * (load(centre + (before - position) * stride) + load(centre + (after - position) * stride));
      total_weight += 2 * weight;
    }
    return 1 / total_weight * sum;
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = pixels[pixel];
    const int channel = pack * kPack;
    const int64_t offset = pixel * padded_channels + channel;
    const float deviation = distortions[at.image].blur;
    Pack color = deviation > 0 ? blur(from + offset, at, deviation) : load(from + offset);
    if (normalization != nullptr) {
      color = (color - load(normalization + channel)) * load(normalization + padded_channels + channel);
    }
    store(to + offset, color);
  }
};

}  // namespace

void distort_views(const DistortArgs& args) {
  const Nhwc shape = args.views.nhwc();
  require(args.blur_radius < std::min(shape.h, shape.w), "distort_views: the blur is wider than the views");
  const Device device = args.views.device();
  const Grid grid = Grid::of_packs(args.views);
  const auto* distortions = reinterpret_cast<const Distortion*>(args.distortions.bytes());
  const Tensor sums = Tensor::empty({shape.n, shape.c}, DType::f32, device);
  const Tensor half_blurred = Tensor::empty_like(args.views);
  dispatch_float(args.views.dtype(), [&]<class T>() {
    const Recolouring<T> recolouring{.views = args.views.data<T>(),
                                     .distortions = distortions,
                                     .sums = sums.data<float>(),
                                     .area = shape.h * shape.w,
                                     .padded_channels = shape.c,
                                     .is_rgb = args.channels == 3,
                                     .clamps = args.clamps};
    sum_each_image<float>(shape.size().area(), recolouring, {sums});
    for_each(device, grid, recolouring);

    BlurAlongAxis<T> blur{.from = args.views.data<T>(),
                          .to = half_blurred.data<T>(),
                          .distortions = distortions,
                          .pixels = PixelGrid(shape.size()),
                          .padded_channels = shape.c,
                          .radius = args.blur_radius,
                          .is_vertical = false,
                          .normalization = nullptr};
    for_each(device, grid, blur);
    blur.from = half_blurred.data<T>();
    blur.to = args.views.data<T>();
    blur.is_vertical = true;
    blur.normalization = args.normalization.data<float>();
    for_each(device, grid, blur);
  });
}

}  // namespace kerf::kernels
