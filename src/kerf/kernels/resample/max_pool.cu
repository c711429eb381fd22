// The backward pass gathers: an input pixel asks each window that covers it whether it won there. So nothing is added
// atomically, and x need not be kept.
#include <cmath>

#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/resample/max_pool.h"

namespace kerf::kernels {
namespace {

// A byte for each lane. A CPU can spread whole words over its lanes, where it would take bytes one by one.
struct alignas(kPack) WinningTaps {
  uint32_t low;
  uint32_t high;

  KERF_HOST_DEVICE int operator[](int lane) const { return ((lane < 4 ? low : high) >> (lane % 4 * 8)) & 0xff; }
};

template <class T>
struct MaxPool {
  const T* x;
  T* y;
  WinningTaps* winners;
  Nhwc input;
  PixelGrid output;
  PoolWindow window;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = output[pixel];
    const int top = at.y * window.stride - window.pad;
    const int left = at.x * window.stride - window.pad;
    Pack best = map([] { return -INFINITY; });
    Pack best_tap{};
    for (int row = std::max(top, 0); row < std::min(top + window.size, input.h); ++row) {
      for (int column = std::max(left, 0); column < std::min(left + window.size, input.w); ++column) {
        const Pack value = load(x + input.offset(at.image, row, column) + pack * kPack);
        const auto tap = static_cast<float>((row - top) * window.size + column - left);
        KERF_EACH_LANE
        for (int lane = 0; lane < kPack; ++lane) {
          const bool wins = value[lane] > best[lane] || std::isnan(value[lane]);
          best[lane] = wins ? value[lane] : best[lane];
          best_tap[lane] = wins ? tap : best_tap[lane];
        }
      }
    }
    const int64_t index = pixel * input.c + pack * kPack;
    store(y + index, best);
    if (winners == nullptr) return;
    const auto word = [&](int lane) {
      const auto byte = [&](int place) { return static_cast<uint32_t>(best_tap[lane + place]) << place * 8; };
      return byte(0) | byte(1) | byte(2) | byte(3);
    };
    winners[index / kPack] = {word(0), word(4)};
  }
};

template <class T>
struct MaxPoolBackward {
  const T* dy;
  const WinningTaps* winners;
  SinkWriter<T> dx;
  PixelGrid input;
  Nhwc output;
  PoolWindow window;
  Divisor stride;

  // The last window along an axis that starts at or before a pixel.
  KERF_HOST_DEVICE int last_window(int position, int windows) const {
    return std::min<int>(stride.divide(position + window.pad), windows - 1);
  }
  KERF_HOST_DEVICE int tap_in(int window_index, int position) const {
    return position + window.pad - window_index * window.stride;
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = input[pixel];
    Pack sum{};
    for (int y = last_window(at.y, output.h); y >= 0 && tap_in(y, at.y) < window.size; --y) {
      for (int x = last_window(at.x, output.w); x >= 0 && tap_in(x, at.x) < window.size; --x) {
        const int64_t index = output.offset(at.image, y, x) + pack * kPack;
        const int tap = tap_in(y, at.y) * window.size + tap_in(x, at.x);
        const WinningTaps taps = winners[index / kPack];
        const Pack gradient = load(dy + index);
        KERF_EACH_LANE
        for (int lane = 0; lane < kPack; ++lane) {
          const float own = gradient[lane];
          sum[lane] += taps[lane] == tap ? own : 0;
        }
      }
    }
    dx.write(pixel * output.c + pack * kPack, sum);
  }
};

WinningTaps* as_taps(const Tensor& winners) { return reinterpret_cast<WinningTaps*>(winners.data<uint8_t>()); }

}  // namespace

void max_pool(const Tensor& x, PoolWindow window, const Tensor& y, const Tensor& winners) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(y),
             MaxPool<T>{x.data<T>(), y.data<T>(), as_taps(winners), x.nhwc(), PixelGrid(y.nhwc().size()), window});
  });
}

void max_pool_backward(const Tensor& dy, const Tensor& winners, PoolWindow window, const GradSink& dx) {
  dispatch_float(dy.dtype(), [&]<class T>() {
    for_each(dy.device(), Grid::of_packs(dx.tensor),
             MaxPoolBackward<T>{dy.data<T>(), as_taps(winners), dx, PixelGrid(dx.tensor.nhwc().size()), dy.nhwc(),
                                window, window.stride});
  });
}

}  // namespace kerf::kernels
