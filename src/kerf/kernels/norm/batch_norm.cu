// Each direction is a sum over the pixels, a few constants per channel, and a pass that applies them.
// Bound by memory: judge it against the card's copy bandwidth.
#include <cmath>

#include "kerf/kernels/elementwise/activate.h"
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/norm/affine.cuh"
#include "kerf/kernels/norm/batch_norm.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks.h"

namespace kerf::kernels {
namespace {

int64_t batch_pixels(Grid own, bool spans_ranks) { return own.rows * (spans_ranks ? ranks::count() : 1); }

// Runs a pass on one pack of channels at several pixels, which lie `rows` apart. All loads come before the first store,
// or each would wait for the store before it.
template <class Pass, int Pixels>
struct AtPixels {
  Pass pass;
  int64_t rows;
  int64_t pixels;
  int channels;

  KERF_HOST_DEVICE void operator()(int64_t row, int pack) const {
    const auto is_inside = [&](int i) { return i == 0 || row + i * rows < pixels; };
    const auto place = [&](int i) { return (row + i * rows) * channels + pack * kPack; };
    const typename Pass::Constants constants = pass.constants(pack * kPack);
    typename Pass::Operands operands[Pixels];
#pragma unroll
    for (int i = 0; i < Pixels; ++i) operands[i] = pass.read(place(is_inside(i) ? i : 0));
#pragma unroll
    for (int i = 0; i < Pixels; ++i) {
      if (is_inside(i)) pass.write(place(i), operands[i], constants);
    }
  }
};

// A pack's constants are several times its own bytes. So where a map more than fills a GPU, a thread shares them out.
template <class Pass>
void run_pass(const Tensor& map, const Pass& pass) {
  constexpr int kSharingPixels = 4;
  constexpr int kThreadsPerMultiprocessor = 1024;  // as many as its registers hold
  const Grid grid = Grid::of_packs(map);
  const auto run = [&]<int Pixels>() {
    const int64_t rows = ceil_div(grid.rows, Pixels);
    for_each(map.device(), {rows, grid.columns}, AtPixels<Pass, Pixels>{pass, rows, grid.rows, grid.columns * kPack});
  };
  if (map.device() == Device::cuda &&
      grid.rows * grid.columns > gpu::properties().multiprocessors * kThreadsPerMultiprocessor) {
    run.template operator()<kSharingPixels>();
  } else {
    run.template operator()<1>();
  }
}

// ---- Forward ----

// E[x^2] - E[x]^2 cancels badly when the mean dwarfs the deviation, so x is first shifted by one of its own pixels.
template <class T>
struct ShiftedMoments {
  const T* x;
  const T* pivot;
  int channels;

  KERF_HOST_DEVICE Terms<2> operator()(int64_t pixel, int pack) const {
    const Pack shifted = load(x + pixel * channels + pack * kPack) - load(pivot + pack * kPack);
    return {shifted, shifted * shifted};
  }
};

struct SetCoefficients {
  Affine affine;
  const float* gamma;
  float* running_mean;
  float* running_variance;
  float epsilon;

  KERF_HOST_DEVICE void set(int channel, float mean, float variance) const {
    const float inverse_deviation = 1 / sqrtf(variance + epsilon);
    affine.mean[channel] = mean;
    affine.inverse_deviation[channel] = inverse_deviation;
    affine.scale[channel] = gamma[channel] * inverse_deviation;
  }

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int channel) const {
    set(channel, running_mean[channel], running_variance[channel]);
  }
};

template <class T>
struct FinishStatistics {
  SetCoefficients layer;
  const T* pivot;  // null if the sums are not shifted
  PooledMoments* pool;
  double pixels;
  double per_pixel;
  float unbias;
  float momentum;

  // Chan's rule, which counts the spread between the batches as well as that within each.
  KERF_HOST_DEVICE void join_pool(int channel, float mean, float variance) const {
    PooledMoments& all = pool[channel];
    const double shift = mean - all.mean;
    const double share = pixels / (all.count + pixels);
    all.squares += variance * pixels + shift * shift * all.count * share;
    all.mean += shift * share;
    all.count += pixels;
    if (all.count < 2) {  // one value has no variance
      layer(0, channel);
      return;
    }
    layer.set(channel, static_cast<float>(all.mean), static_cast<float>(all.squares / all.count));
    layer.running_mean[channel] = static_cast<float>(all.mean);
    layer.running_variance[channel] = static_cast<float>(all.squares / (all.count - 1));
  }

  KERF_HOST_DEVICE void operator()(int channel, Totals<2> totals) const {
    const double shifted_mean = totals.of[0] * per_pixel;
    const double spread = totals.of[1] * per_pixel - shifted_mean * shifted_mean;
    const auto variance = static_cast<float>(spread < 0 ? 0 : spread);
    const auto mean = static_cast<float>(shifted_mean + (pivot != nullptr ? float{pivot[channel]} : 0.f));
    if (pool != nullptr) {
      join_pool(channel, mean, variance);
      return;
    }
    layer.set(channel, mean, variance);
    layer.running_mean[channel] += momentum * (mean - layer.running_mean[channel]);
    layer.running_variance[channel] += momentum * (variance * unbias - layer.running_variance[channel]);
  }
};

// Each rank has its own pivot, so their sums can be added only once it is taken out. In f64 that loses nothing.
template <class T>
struct KeepUnshiftedSums {
  Totals<2>* sums;
  const T* pivot;
  double pixels;

  KERF_HOST_DEVICE void operator()(int channel, Totals<2> totals) const {
    const double shift = pivot != nullptr ? float{pivot[channel]} : 0.f;
    const double sum = totals.of[0] + pixels * shift;
    sums[channel] = {{sum, totals.of[1] + shift * (totals.of[0] + sum)}};
  }
};

template <class T>
struct FinishKeptSums {
  const Totals<2>* sums;
  FinishStatistics<T> finish;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int channel) const { finish(channel, sums[channel]); }
};

template <class T>
void finish_over_ranks(const Tensor& partials, FinishStatistics<T> finish) {
  const auto channels = static_cast<int>(partials.shape()[1]);
  const Tensor kept = Tensor::empty({channels, 2}, DType::f64, partials.device());
  auto* sums = reinterpret_cast<Totals<2>*>(kept.bytes());
  finish_sums<2>(partials, KeepUnshiftedSums<T>{sums, finish.pivot, finish.pixels / ranks::count()});
  ranks::sum(kept);
  finish.pivot = nullptr;
  for_each(partials.device(), {.columns = channels}, FinishKeptSums<T>{sums, finish});
}

template <class T>
struct Normalize {
  using Constants = PackAffine;
  struct Operands {
    Pack x;
    Pack residual;
  };

  const T* x;
  const T* residual;
  T* y;
  uint8_t* is_open;
  Affine affine;
  Activation activation;

  KERF_HOST_DEVICE Constants constants(int channel) const { return affine.at(channel); }
  KERF_HOST_DEVICE Operands read(int64_t at) const {
    return {load(x + at), residual != nullptr ? load(residual + at) : Pack{}};
  }

  KERF_HOST_DEVICE void write(int64_t at, const Operands& in, const Constants& own) const {
    Pack value = own.apply(own.centre(in.x));
    if (residual != nullptr) value = value + in.residual;
    store(y + at, activate(activation, value));
    if (is_open != nullptr) is_open[at / kPack] = positive_lanes(value);
  }
};

template <class T>
void set_coefficients(const BatchNormArgs& args, const Affine& affine) {
  const Grid grid = Grid::of_packs(args.x);
  const int channels = grid.columns * kPack;
  const SetCoefficients layer{affine, args.gamma.data<float>(), args.running_mean.data<float>(),
                              args.running_variance.data<float>(), args.epsilon};
  if (!args.uses_batch_statistics) {
    for_each(args.x.device(), {.columns = channels}, layer);
    return;
  }
  const T* x = args.x.data<T>();
  const T* pivot = args.moments ? nullptr : x + grid.rows / 2 * channels;
  const Tensor partials =
      args.moments ? args.moments : partial_sums(args.x.device(), grid, ShiftedMoments<T>{x, pivot, channels});
  const auto pixels = static_cast<double>(batch_pixels(grid, args.spans_ranks));
  const FinishStatistics<T> finish{.layer = layer,
                                   .pivot = pivot,
                                   .pool = reinterpret_cast<PooledMoments*>(args.pool.bytes()),
                                   .pixels = pixels,
                                   .per_pixel = 1 / pixels,
                                   .unbias = static_cast<float>(pixels / std::max(pixels - 1, 1.0)),
                                   .momentum = args.momentum};
  if (args.spans_ranks) {
    finish_over_ranks(partials, finish);
  } else {
    finish_sums<2>(partials, finish);
  }
}

// ---- Backward ----
// With g the gradient that passes the activation, and xhat = (x - mean) / deviation:
//
//   dbeta = sum of g      dgamma = sum of g * xhat      dx = scale * (g - dbeta / pixels - xhat * dgamma / pixels)
//
// The last is scale * g + slope * (x - mean) + offset, with two more constants per channel.

template <class T>
struct PassedGradient {
  const T* x;
  const uint8_t* is_open;
  const T* dy;
  Affine affine;
  int channels;
  Activation activation;

  struct Operands {
    Pack x;
    Pack dy;
    unsigned open_lanes;
  };
  struct Values {
    Pack g;
    Pack centred;
  };

  KERF_HOST_DEVICE Operands read(int64_t at) const {
    return {load(x + at), load(dy + at), is_open != nullptr ? is_open[at / kPack] : 0U};
  }

  KERF_HOST_DEVICE Values values(const Operands& in, const PackAffine& own) const {
    const Pack centred = own.centre(in.x);
    if (is_open != nullptr) return {only_lanes(in.open_lanes, in.dy), centred};
    return {activate_backward(activation, own.apply(centred), in.dy), centred};
  }

  KERF_HOST_DEVICE Terms<2> operator()(int64_t pixel, int pack) const {
    const auto [g, centred] = values(read(pixel * channels + pack * kPack), affine.at(pack * kPack));
    return {g, g * centred};
  }
};

struct FinishGradientSums {
  Affine affine;
  SinkWriter<float> dgamma;
  SinkWriter<float> dbeta;
  float* slope;
  float* offset;
  float per_pixel;  // 0 under running statistics, which do not depend on x

  KERF_HOST_DEVICE void operator()(int channel, Totals<2> totals) const {
    const float inverse_deviation = affine.inverse_deviation[channel];
    const auto sum_g = static_cast<float>(totals.of[0]);
    const auto sum_g_xhat = static_cast<float>(totals.of[1]) * inverse_deviation;
    dbeta.write(channel, sum_g);
    dgamma.write(channel, sum_g_xhat);
    slope[channel] = -affine.scale[channel] * sum_g_xhat * per_pixel * inverse_deviation;
    offset[channel] = -affine.scale[channel] * sum_g * per_pixel;
  }
};

template <class T>
struct InputGradient {
  using Operands = typename PassedGradient<T>::Operands;
  struct Constants {
    PackAffine affine;
    Pack slope;
    Pack offset;
  };

  PassedGradient<T> passed;
  const float* slope;
  const float* offset;
  SinkWriter<T> dx;
  SinkWriter<T> dresidual;

  KERF_HOST_DEVICE Constants constants(int channel) const {
    return {passed.affine.at(channel), load(slope + channel), load(offset + channel)};
  }
  KERF_HOST_DEVICE Operands read(int64_t at) const { return passed.read(at); }

  KERF_HOST_DEVICE void write(int64_t at, const Operands& in, const Constants& own) const {
    const auto [g, centred] = passed.values(in, own.affine);
    dx.write(at, own.affine.scale * g + own.slope * centred + own.offset);
    dresidual.write(at, g);
  }
};

}  // namespace

BatchNormSaved prepare_batch_norm(const BatchNormArgs& args) {
  require(applies_in_passing(args.activation) && (!args.residual || args.activation != Activation::silu),
          "batch_norm: expected ReLU, no activation, or SiLU without a residual");
  BatchNormSaved saved{.x = args.x,
                       .beta = args.beta,
                       .coefficients = Tensor::empty({3, args.x.shape()[-1]}, DType::f32, args.x.device()),
                       .used_batch_statistics = args.uses_batch_statistics,
                       .spans_ranks = args.spans_ranks && args.uses_batch_statistics,
                       .activation = args.activation};
  if (args.residual && args.activation == Activation::relu) {
    saved.is_open = Tensor::empty({args.x.numel() / kPack}, DType::u8, args.x.device());
  }
  dispatch_float(args.x.dtype(), [&]<class T>() { set_coefficients<T>(args, Affine(saved)); });
  return saved;
}

void apply_batch_norm(const BatchNormSaved& saved, const Tensor& residual, const Tensor& y) {
  dispatch_float(y.dtype(), [&]<class T>() {
    run_pass(y, Normalize<T>{saved.x.data<T>(), residual.data<T>(), y.data<T>(), saved.is_open.data<uint8_t>(),
                             Affine(saved), saved.activation});
  });
}

BatchNormSaved batch_norm(const BatchNormArgs& args, const Tensor& y) {
  BatchNormSaved saved = prepare_batch_norm(args);
  apply_batch_norm(saved, args.residual, y);
  return saved;
}

void batch_norm_backward(const BatchNormSaved& saved, const Tensor& dy, const BatchNormSinks& sinks,
                         const Tensor& sums) {
  const Grid grid = Grid::of_packs(dy);
  const int channels = grid.columns * kPack;
  const Affine affine(saved);
  const Tensor correction = Tensor::empty({2, channels}, DType::f32, dy.device());
  auto* slope = correction.data<float>();
  float* offset = slope + channels;
  const float per_pixel =
      saved.used_batch_statistics ? 1 / static_cast<float>(batch_pixels(grid, saved.spans_ranks)) : 0;
  dispatch_float(dy.dtype(), [&]<class T>() {
    const PassedGradient<T> passed{saved.x.data<T>(), saved.is_open.data<uint8_t>(), dy.data<T>(), affine, channels,
                                   saved.activation};
    finish_sums<2>(sums ? sums : partial_sums(dy.device(), grid, passed),
                   FinishGradientSums{affine, sinks.gamma, sinks.beta, slope, offset, per_pixel});
    if (saved.spans_ranks) ranks::sum(correction);  // it is linear in the sums
    run_pass(dy, InputGradient<T>{passed, slope, offset, sinks.x, sinks.residual});
  });
}

}  // namespace kerf::kernels
