// How the loss reads logits and writes their gradient: as they are stored, or stretched along their rows on the way.
//
// A loss gives its gradient as a rule with two members:
//
//   Slopes slopes(pixel)                   whatever the classes of a pixel share
//   Pack gradient(pixel, pack, Slopes)
#pragma once

#include <type_traits>

#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/loss/loss.h"
#include "kerf/kernels/resample/resize_axis.h"

namespace kerf::kernels {

/// A pixel's logits, where there are as many pixels as labels.
template <class T>
struct StoredLogits {
  struct Pixel {
    const T* own;

    KERF_HOST_DEVICE Pack operator[](int pack) const { return load(own + pack * kPack); }
    KERF_HOST_DEVICE float of_class(int c) const { return own[c]; }
  };

  const T* data;
  int channels;

  explicit StoredLogits(const Loss& loss) : data(loss.logits.data<T>()), channels(loss.logits.nhwc().c) {}

  KERF_HOST_DEVICE Pixel operator[](int64_t pixel) const { return {data + pixel * channels}; }
};

/// The same from shorter rows: each pixel is a blend of two that are stored.
template <class T>
struct StretchedLogits {
  using Stored = typename StoredLogits<T>::Pixel;
  struct Pixel {
    Stored left;
    Stored right;
    float weight;

    KERF_HOST_DEVICE Pack operator[](int pack) const { return (1 - weight) * left[pack] + weight * right[pack]; }
    KERF_HOST_DEVICE float of_class(int c) const {
      return (1 - weight) * left.of_class(c) + weight * right.of_class(c);
    }
  };

  StoredLogits<T> stored;
  Divisor stored_width;
  Divisor width;
  ResizeAxis across;

  explicit StretchedLogits(const Loss& loss)
      : stored(loss),
        stored_width(loss.logits.nhwc().w),
        width(loss.labels.nhwc().w),
        across(stored_width.value, width.value, loss.stretch) {}

  KERF_HOST_DEVICE Pixel operator[](int64_t pixel) const {
    const int64_t row = width.divide(static_cast<unsigned>(pixel));
    const ResizeAxis::Taps taps = across.taps(static_cast<int>(pixel - row * width.value));
    const int64_t start = row * stored_width.value;
    return {stored[start + taps.first], stored[start + taps.second], taps.weight};
  }
};

/// Calls work.template operator()<Logits>() with the kind that reads this loss's logits.
template <class Work>
void dispatch_logits(const Loss& loss, const Work& work) {
  dispatch_float(loss.logits.dtype(), [&]<class T>() {
    if (loss.logits.nhwc().w == loss.labels.nhwc().w) {
      work.template operator()<StoredLogits<T>>();
    } else {
      work.template operator()<StretchedLogits<T>>();
    }
  });
}

template <class T, class Rule>
struct WriteGradient {
  Rule rule;
  int packs;
  SinkWriter<T> dlogits;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const typename Rule::Slopes slopes = rule.slopes(pixel);
    for (int pack = 0; pack < packs; ++pack) {
      dlogits.write((pixel * packs + pack) * kPack, rule.gradient(pixel, pack, slopes));
    }
  }
};

template <class Rule>
struct KeepSlopes {
  Rule rule;
  typename Rule::Slopes* slopes;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const { slopes[pixel] = rule.slopes(pixel); }
};

// A stored pixel sums over those that were blended from it. So each gradient is worked out twice, and never stored.
template <class T, class Rule>
struct GatherGradient {
  Rule rule;
  const typename Rule::Slopes* slopes;
  StretchedLogits<T> logits;
  SinkWriter<T> dlogits;

  KERF_HOST_DEVICE void operator()(int64_t stored_pixel, int pack) const {
    const int64_t row = logits.stored_width.divide(static_cast<unsigned>(stored_pixel));
    const auto own = static_cast<int>(stored_pixel - row * logits.stored_width.value);
    const ResizeAxis::Range readers = logits.across.readers(own);
    Pack sum{};
    for (int column = readers.begin; column < readers.end; ++column) {
      const int64_t pixel = row * logits.width.value + column;
      sum = sum + logits.across.weight(column, own) * rule.gradient(pixel, pack, slopes[pixel]);
    }
    dlogits.write(stored_pixel * logits.stored.channels + pack * kPack, sum);
  }
};

template <class T, class Rule>
void write_gradient(const Loss& loss, const StoredLogits<T>& /*logits*/, const Rule& rule, const GradSink& dlogits) {
  const Grid grid = Grid::of_packs(loss.logits);
  for_each(loss.logits.device(), {grid.rows}, WriteGradient<T, Rule>{rule, grid.columns, dlogits});
}

template <class T, class Rule>
void write_gradient(const Loss& loss, const StretchedLogits<T>& logits, const Rule& rule, const GradSink& dlogits) {
  using Slopes = typename Rule::Slopes;
  const Device device = loss.logits.device();
  const int64_t pixels = loss.labels.nhwc().pixels();
  const Tensor kept = Tensor::empty({pixels, sizeof(Slopes)}, DType::u8, device);
  auto* slopes = reinterpret_cast<Slopes*>(kept.bytes());
  if constexpr (!std::is_empty_v<Slopes>) for_each(device, {pixels}, KeepSlopes<Rule>{rule, slopes});
  for_each(device, Grid::of_packs(loss.logits), GatherGradient<T, Rule>{rule, slopes, logits, dlogits});
}

}  // namespace kerf::kernels
