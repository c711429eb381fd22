#include <cmath>

#include "kerf/kernels/augment/views.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

// The source pixels that one output pixel blends along an axis, under a tent that is at least two pixels wide.
struct Footprint {
  float centre;
  float slope;
  int begin;
  int end;
  bool is_inside;

  KERF_HOST_DEVICE Footprint(ViewAxis axis, int output, int size) {
    const float reach = fmaxf(fabsf(axis.step), 1);
    centre = axis.origin + (static_cast<float>(output) + 0.5f) * axis.step;
    slope = 1 / reach;
    begin = std::max(static_cast<int>(floorf(centre - reach + 0.5f)), 0);
    end = std::min(static_cast<int>(ceilf(centre + reach - 0.5f)), size);
    is_inside = centre >= 0 && centre < static_cast<float>(size);
  }

  KERF_HOST_DEVICE float weight(int source) const {
    return 1 - fabsf(static_cast<float>(source) + 0.5f - centre) * slope;
  }
  KERF_HOST_DEVICE int nearest() const { return static_cast<int>(centre); }
};

// Sample n's view is `listed[n]`; or without a list, `first` moved on by n images.
struct Views {
  const View* listed;
  View first;
  size_t image_bytes;

  KERF_HOST_DEVICE View operator[](int sample) const {
    if (listed != nullptr) return listed[sample];
    View view = first;
    view.image = static_cast<const char*>(first.image) + sample * image_bytes;
    return view;
  }
};

template <class Stored, class T>
struct Render {
  Views views;
  int channels;
  const float* normalization;
  T* input;
  int padded_channels;
  uint8_t* labels;
  int planes;
  PixelGrid outputs;

  KERF_HOST_DEVICE Pack blend(const View& view, const Footprint& rows, const Footprint& columns, int channel) const {
    Pack sum{};
    float total_weight = 0;
    for (int y = rows.begin; y < rows.end; ++y) {
      const Stored* line = static_cast<const Stored*>(view.image) + int64_t{y} * view.size.width * channels + channel;
      for (int x = columns.begin; x < columns.end; ++x) {
        const float weight = rows.weight(y) * columns.weight(x);
        total_weight += weight;
#pragma unroll
        for (int lane = 0; lane < kPack; ++lane) {
          if (channel + lane < channels) sum[lane] += weight * static_cast<float>(line[x * channels + lane]);
        }
      }
    }
    return 1 / total_weight * sum;
  }

  KERF_HOST_DEVICE static Pack recolour(const View& view, const Pack& values) {
    return map(
        [&](float value) {
          const float changed = value * view.contrast + view.brightness;
          return std::is_same_v<Stored, uint8_t> ? std::min(std::max(changed, 0.f), 255.f) : changed;
        },
        values);
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = outputs[pixel];
    const View view = views[at.image];
    const Footprint rows(view.y, at.y, view.size.height);
    const Footprint columns(view.x, at.x, view.size.width);
    const bool is_inside = rows.is_inside && columns.is_inside;
    const int channel = pack * kPack;

    Pack values{};
    if (is_inside) {
      const float* mean = normalization + channel;
      values = (recolour(view, blend(view, rows, columns, channel)) - load(mean)) * load(mean + padded_channels);
    }
    store(input + pixel * padded_channels + channel, values);

    if (pack != 0) return;
    const int64_t nearest = int64_t{rows.nearest()} * view.size.width + columns.nearest();
    for (int plane = 0; plane < planes; ++plane) {
      labels[pixel * planes + plane] = is_inside ? view.mask[nearest * planes + plane] : uint8_t{kVoid};
    }
  }
};

void render(const Views& views, PixelFormat format, const Tensor& normalization, const Tensor& input,
            const Tensor& labels) {
  const Nhwc shape = input.nhwc();
  dispatch<uint8_t, uint16_t, float>(format.dtype, [&]<class Stored>() {
    dispatch_float(input.dtype(), [&]<class T>() {
      for_each(input.device(), Grid::of_packs(input),
               Render<Stored, T>{.views = views,
                                 .channels = format.channels,
                                 .normalization = normalization.data<float>(),
                                 .input = input.data<T>(),
                                 .padded_channels = shape.c,
                                 .labels = labels.data<uint8_t>(),
                                 .planes = labels ? labels.nhwc().c : 0,
                                 .outputs = PixelGrid(shape.size())});
    });
  });
}

}  // namespace

void render_views(const Tensor& views, PixelFormat format, const Tensor& normalization, const Tensor& input,
                  const Tensor& labels) {
  render({.listed = reinterpret_cast<const View*>(views.bytes())}, format, normalization, input, labels);
}

void render_whole(const Tensor& images, const Tensor& normalization, const Tensor& input) {
  const Nhwc from = images.nhwc();
  const Nhwc to = input.nhwc();
  const View first{.image = images.bytes(),
                   .size = from.size(),
                   .y = {.step = static_cast<float>(from.h) / static_cast<float>(to.h)},
                   .x = {.step = static_cast<float>(from.w) / static_cast<float>(to.w)}};
  render({.first = first, .image_bytes = images.byte_count() / from.n}, {from.c, images.dtype()}, normalization, input,
         {});
}

}  // namespace kerf::kernels
