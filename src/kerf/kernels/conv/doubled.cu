#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/doubled.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

constexpr int kNarrow = 3;  // taps along an axis, as the layer has them
constexpr int kSpread = 4;

// Along an axis, whether a tap of the layer is part of a spread tap.
KERF_HOST_DEVICE constexpr bool feeds(int tap, int spread_tap) {
  return tap + spread_tap == kNarrow - 1 || tap + spread_tap == kNarrow;
}

// The same for taps that are counted row by row.
KERF_HOST_DEVICE constexpr bool feeds_in_square(int tap, int spread_tap) {
  return feeds(tap / kNarrow, spread_tap / kSpread) && feeds(tap % kNarrow, spread_tap % kSpread);
}

// Where the weights lie in their three forms. An item of work is one channel of a pack of filters, so that neighbouring
// threads touch neighbouring channels of the layer's weights, and each moves whole packs of the spread ones.
struct FilterLayout {
  int filters;
  int channels;
  int small_channels;

  Grid grid() const { return {filters / kPack, channels}; }

  KERF_HOST_DEVICE int64_t whole(int64_t filter, int tap, int channel) const {
    return (filter * kNarrow * kNarrow + tap) * channels + channel;
  }
  KERF_HOST_DEVICE int64_t skip(int64_t filter, int tap, int channel) const {
    return (filter * kNarrow * kNarrow + tap) * (channels - small_channels) + channel - small_channels;
  }
  KERF_HOST_DEVICE int64_t spread(int64_t filter, int spread_tap, int channel) const {
    return (int64_t{channel} * kSpread * kSpread + spread_tap) * filters + filter;
  }
};

template <class T>
struct SplitFilters {
  const float* weights;
  T* spread;
  T* skip;
  FilterLayout layout;

  KERF_HOST_DEVICE void operator()(int64_t pack, int channel) const {
    const int64_t first = pack * kPack;
    Pack taps[kNarrow * kNarrow];
#pragma unroll
    for (int tap = 0; tap < kNarrow * kNarrow; ++tap) {
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) taps[tap][lane] = weights[layout.whole(first + lane, tap, channel)];
    }
    if (channel >= layout.small_channels) {
#pragma unroll
      for (int tap = 0; tap < kNarrow * kNarrow; ++tap) {
#pragma unroll
        for (int lane = 0; lane < kPack; ++lane) skip[layout.skip(first + lane, tap, channel)] = T(taps[tap][lane]);
      }
      return;
    }
#pragma unroll
    for (int spread_tap = 0; spread_tap < kSpread * kSpread; ++spread_tap) {
      Pack sum{};
#pragma unroll
      for (int tap = 0; tap < kNarrow * kNarrow; ++tap) {
        if (feeds_in_square(tap, spread_tap)) sum = sum + taps[tap];
      }
      store(spread + layout.spread(first, spread_tap, channel), sum);
    }
  }
};

struct JoinGradients {
  const float* spread;
  const float* skip;
  SinkWriter<float> weights;
  FilterLayout layout;

  KERF_HOST_DEVICE Pack gradient(int64_t first, int tap, int channel) const {
    Pack sum{};
    if (channel >= layout.small_channels) {
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) sum[lane] = skip[layout.skip(first + lane, tap, channel)];
      return sum;
    }
#pragma unroll
    for (int spread_tap = 0; spread_tap < kSpread * kSpread; ++spread_tap) {
      if (feeds_in_square(tap, spread_tap)) sum = sum + load(spread + layout.spread(first, spread_tap, channel));
    }
    return sum;
  }

  KERF_HOST_DEVICE void operator()(int64_t pack, int channel) const {
    Pack taps[kNarrow * kNarrow];  // all loads go before the first store, or each would wait for the one before it
#pragma unroll
    for (int tap = 0; tap < kNarrow * kNarrow; ++tap) taps[tap] = gradient(pack * kPack, tap, channel);
#pragma unroll
    for (int tap = 0; tap < kNarrow * kNarrow; ++tap) {
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) {
        weights.write(layout.whole(pack * kPack + lane, tap, channel), taps[tap][lane]);
      }
    }
  }
};

}  // namespace

DoubledFilters split_filters(const Tensor& weights, int small_channels, DType dtype) {
  const Nhwc whole = weights.nhwc();
  const Device device = weights.device();
  DoubledFilters split{.spread = Tensor::empty({small_channels, kSpread, kSpread, whole.n}, dtype, device)};
  if (whole.c > small_channels)
    split.skip = Tensor::empty(weights.shape().with(-1, whole.c - small_channels), dtype, device);
  const FilterLayout layout{whole.n, whole.c, small_channels};
  dispatch_float(dtype, [&]<class T>() {
    for_each(device, layout.grid(),
             SplitFilters<T>{weights.data<float>(), split.spread.data<T>(), split.skip.data<T>(), layout});
  });
  return split;
}

void join_filter_gradients(const DoubledFilters& gradients, const GradSink& dweights) {
  const Nhwc whole = dweights.tensor.nhwc();
  const FilterLayout layout{whole.n, whole.c, gradients.spread.nhwc().n};
  for_each(dweights.tensor.device(), layout.grid(),
           JoinGradients{gradients.spread.data<float>(), gradients.skip.data<float>(), dweights, layout});
}

ConvShape DoubledOperands::shrinking_shape() const {
  const Nhwc from = small.nhwc();
  const auto axis = [](int size) { return ConvAxis{.size = 2 * size, .taps = kSpread, .stride = 2, .pad = 1}; };
  return {
      .batch = from.n, .channels = filters.spread.nhwc().c, .filters = from.c, .y = axis(from.h), .x = axis(from.w)};
}

ConvShape DoubledOperands::skip_shape() const {
  const Nhwc from = skip.nhwc();
  const auto axis = [](int size) { return ConvAxis{.size = size, .taps = kNarrow, .pad = 1}; };
  return {.batch = from.n, .channels = from.c, .filters = filters.skip.nhwc().n, .y = axis(from.h), .x = axis(from.w)};
}

Tensor convolve_doubled(const DoubledOperands& operands, ConvEpilogue epilogue) {
  Tensor grown = Tensor::empty(operands.shrinking_shape().input(), operands.small.dtype(), operands.small.device());
  convolve(ConvPass::input_gradient, operands.shrinking_shape(),
           {.x = grown, .weights = operands.filters.spread, .y = operands.small});
  if (!operands.skip) {
    apply_epilogue(epilogue, grown);
    return grown;
  }
  Tensor y = Tensor::empty_like(grown);
  epilogue.residual = grown;
  convolve(ConvPass::forward, operands.skip_shape(),
           {.x = operands.skip, .weights = operands.filters.skip, .y = y, .epilogue = epilogue});
  return y;
}

}  // namespace kerf::kernels
