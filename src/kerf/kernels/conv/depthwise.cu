// A thread owns a pack of one pixel. Its neighbours read most of the same pixels, which the cache then holds.
#include "kerf/kernels/conv/depthwise.h"
#include "kerf/kernels/conv/epilogue.cuh"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/sum_rows.cuh"

// g++ unrolls only under its own pragma, which nvcc passes on with a warning.
#ifdef __NVCC__
#pragma nv_diag_suppress 1675
#endif
#ifdef __CUDA_ARCH__
#define KERF_EACH_TAP _Pragma("unroll")
#else
#define KERF_EACH_TAP _Pragma("GCC unroll 5")
#endif

namespace kerf::kernels {
namespace {

// Which pixels along an axis a tap joins. Both functions give a negative number where there is none.
struct Axis {
  int inputs;
  int outputs;
  Divisor stride;
  int pad;
  int dilation;

  Axis(const ConvAxis& axis)
      : inputs(axis.size), outputs(axis.outputs()), stride(axis.stride), pad(axis.pad), dilation(axis.dilation) {}

  KERF_HOST_DEVICE int input_for(int output, int tap) const {
    const int input = output * stride.value - pad + tap * dilation;
    return input < inputs ? input : -1;
  }

  KERF_HOST_DEVICE int output_for(int input, int tap) const {
    const int strided = input + pad - tap * dilation;
    if (strided < 0) return -1;
    const int output = static_cast<int>(stride.divide(strided));
    return output * stride.value == strided && output < outputs ? output : -1;
  }
};

// The forward pass reads x to write y, and the input gradient reads dy to write dx. They differ in nothing else.
template <class T, int Taps, bool IsForward>
struct Filter {
  const T* source;
  Nhwc source_shape;
  SinkWriter<T> target;
  PixelGrid target_pixels;
  const float* weights;
  PackEpilogue<T> epilogue;
  Axis down;
  Axis across;

  KERF_HOST_DEVICE static int source_for(const Axis& axis, int position, int tap) {
    return IsForward ? axis.input_for(position, tap) : axis.output_for(position, tap);
  }

  // What one line of taps adds to the pixel in column x. Most lie wholly inside, and need no test for each tap.
  KERF_HOST_DEVICE Pack along_line(const T* line, const float* line_weights, int x) const {
    const int channels = source_shape.c;
    const int first = source_for(across, x, 0);
    Pack sum{};
    if ((IsForward || across.stride.value == 1) && first >= 0 && source_for(across, x, Taps - 1) >= 0) {
      const T* from = line + first * channels;
      const int step = (IsForward ? channels : -channels) * across.dilation;
      KERF_EACH_TAP
      for (int tap = 0; tap < Taps; ++tap) sum = sum + load(from + tap * step) * load(line_weights + tap * channels);
      return sum;
    }
    KERF_EACH_TAP
    for (int tap = 0; tap < Taps; ++tap) {
      const int column = source_for(across, x, tap);
      if (column >= 0) sum = sum + load(line + column * channels) * load(line_weights + tap * channels);
    }
    return sum;
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = target_pixels[pixel];
    const int channel = pack * kPack;
    Pack sum{};
    for (int tap_y = 0; tap_y < Taps; ++tap_y) {
      const int row = source_for(down, at.y, tap_y);
      if (row < 0) continue;
      sum = sum + along_line(source + source_shape.offset(at.image, row, 0) + channel,
                             weights + tap_y * Taps * source_shape.c + channel, at.x);
    }
    const int64_t offset = pixel * source_shape.c + channel;
    target.write(offset, IsForward ? epilogue(sum, offset, channel) : sum);
  }
};

// A column of the sum is a pack of one line of taps: a whole 5x5 filter would not fit in a thread's registers.
template <class T, int Taps>
struct WeightTerms {
  const T* x;
  const T* dy;
  Nhwc input;
  PixelGrid output;
  Divisor packs;
  Axis down;
  Axis across;

  KERF_HOST_DEVICE Terms<Taps> operator()(int64_t pixel, int column_of_sum) const {
    const PixelIndex at = output[pixel];
    const int tap_y = static_cast<int>(packs.divide(column_of_sum));
    const int channel = (column_of_sum - tap_y * packs.value) * kPack;
    const int row = down.input_for(at.y, tap_y);
    const Pack gradient = load(dy + pixel * input.c + channel);
    Terms<Taps> terms;
    KERF_EACH_TAP
    for (int tap_x = 0; tap_x < Taps; ++tap_x) {
      const int column = across.input_for(at.x, tap_x);
      const bool is_inside = row >= 0 && column >= 0;
      terms.of[tap_x] = is_inside ? gradient * load(x + input.offset(at.image, row, column) + channel) : Pack{};
    }
    return terms;
  }
};

template <int Taps>
struct WriteWeightGradient {
  SinkWriter<float> dweights;
  int channels;

  KERF_HOST_DEVICE void operator()(int index, Totals<Taps> totals) const {
    const int first = index / channels * Taps * channels + index % channels;
#pragma unroll
    for (int tap_x = 0; tap_x < Taps; ++tap_x) {
      dweights.write(first + tap_x * channels, static_cast<float>(totals.of[tap_x]));
    }
  }
};

template <class T, int Taps, bool IsForward>
void filter(const DepthwiseOperands& operands, const Tensor& source, const ConvEpilogue& epilogue,
            const GradSink& target) {
  for_each(source.device(), Grid::of_packs(target.tensor),
           Filter<T, Taps, IsForward>{.source = source.data<T>(),
                                      .source_shape = source.nhwc(),
                                      .target = target,
                                      .target_pixels = PixelGrid(target.tensor.nhwc().size()),
                                      .weights = operands.weights.data<float>(),
                                      .epilogue = epilogue,
                                      .down = operands.shape.y,
                                      .across = operands.shape.x});
}

template <class T, int Taps>
void weight_gradient(const DepthwiseOperands& operands, const Tensor& dy, const GradSink& dweights) {
  const Grid grid = Grid::of_packs(dy);
  const ConvShape& shape = operands.shape;
  sum_rows(dy.device(), {grid.rows, Taps * grid.columns},
           WeightTerms<T, Taps>{.x = operands.x.data<T>(),
                                .dy = dy.data<T>(),
                                .input = shape.input(),
                                .output = PixelGrid(shape.output().size()),
                                .packs = grid.columns,
                                .down = shape.y,
                                .across = shape.x},
           WriteWeightGradient<Taps>{dweights, shape.channels});
}

/// Calls visit.operator()<T, Taps>().
template <class Visit>
void dispatch_filter(const DepthwiseOperands& operands, Visit visit) {
  const int taps = operands.shape.y.taps;
  require(taps == operands.shape.x.taps && (taps == 3 || taps == 5),
          "depthwise convolution: expected a 3x3 or 5x5 filter, got {}x{}", taps, operands.shape.x.taps);
  dispatch_float(operands.x.dtype(), [&]<class T>() {
    if (taps == 3) visit.template operator()<T, 3>();
    if (taps == 5) visit.template operator()<T, 5>();
  });
}

}  // namespace

void depthwise(const DepthwiseOperands& operands, const ConvEpilogue& epilogue, const Tensor& y) {
  dispatch_filter(operands, [&]<class T, int Taps>() { filter<T, Taps, true>(operands, operands.x, epilogue, {y}); });
}

void depthwise_backward(const DepthwiseOperands& operands, const Tensor& dy, const GradSink& dx,
                        const GradSink& dweights) {
  dispatch_filter(operands, [&]<class T, int Taps>() {
    if (dweights) weight_gradient<T, Taps>(operands, dy, dweights);
    if (dx) filter<T, Taps, false>(operands, dy, {}, dx);
  });
}

}  // namespace kerf::kernels
