// A pixel is read once for each sum and once more to be written, but only the first read leaves the cache.
// Bound by memory.
#include <cmath>

#include "kerf/kernels/elementwise/dropout.cuh"
#include "kerf/kernels/launch/for_each_row.cuh"
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/norm/layer_norm.h"

namespace kerf::kernels {
namespace {

struct alignas(8) Statistics {
  float mean = 0;
  float inverse_deviation = 1;

  KERF_HOST_DEVICE Pack standardize(const Pack& x) const {
    return map([this](float value) { return (value - mean) * inverse_deviation; }, x);
  }
};

template <class T>
struct Operands {
  const T* x;
  const float* gamma;
  Statistics* statistics;
  int channels;

  explicit Operands(const LayerNormSaved& saved)
      : x(saved.x.data<T>()),
        gamma(saved.gamma.data<float>()),
        statistics(reinterpret_cast<Statistics*>(saved.statistics.data<float>())),
        channels(static_cast<int>(saved.gamma.numel())) {}

  KERF_HOST_DEVICE int64_t offset(int64_t pixel, int pack) const { return pixel * channels + pack * kPack; }
};

template <class T>
struct Normalize {
  Operands<T> in;
  DropAndAdd<T> add_terms;
  const float* beta;
  T* y;
  float epsilon;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& pixel) const {
    // Each member of the team reads back only the packs that it wrote.
    if (add_terms.x != nullptr) pixel.each([&](int pack) { add_terms(pixel.index, pack); });
    const auto x = [&](int pack) { return load(in.x + in.offset(pixel.index, pack)); };
    Statistics statistics{.mean = pixel.mean(x)};
    const float variance = pixel.mean([&](int pack) {
      const Pack centred = statistics.standardize(x(pack));
      return centred * centred;
    });
    statistics.inverse_deviation = 1 / sqrtf(variance + epsilon);
    pixel.each([&](int pack) {
      store(y + in.offset(pixel.index, pack),
            statistics.standardize(x(pack)) * load(in.gamma + pack * kPack) + load(beta + pack * kPack));
    });
    if (pixel.is_leader()) in.statistics[pixel.index] = statistics;
  }
};

// With xhat the standardised x, and g = dy * gamma:  dx = (g - mean of g - xhat * mean of g * xhat) / deviation
template <class T>
struct InputGradient {
  Operands<T> in;
  const T* dy;
  const T* other_uses;
  SinkWriter<T> dx;
  SinkWriter<T> dbranch;
  DropFactors factors;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& pixel) const {
    const Statistics statistics = in.statistics[pixel.index];
    const auto xhat = [&](int pack) { return statistics.standardize(load(in.x + in.offset(pixel.index, pack))); };
    const auto g = [&](int pack) { return load(dy + in.offset(pixel.index, pack)) * load(in.gamma + pack * kPack); };
    const Statistics of_g{pixel.mean(g), statistics.inverse_deviation};
    const float slope = pixel.mean([&](int pack) { return g(pack) * xhat(pack); }) * statistics.inverse_deviation;
    pixel.each([&](int pack) {
      const int64_t at = in.offset(pixel.index, pack);
      Pack gradient = of_g.standardize(g(pack)) - slope * xhat(pack);
      if (other_uses != nullptr) gradient = gradient + load(other_uses + at);
      dx.write(at, gradient);
      dbranch.write(at, factors.apply(gradient, pixel.index, pack));
    });
  }
};

template <class T>
struct AffineTerms {
  Operands<T> in;
  const T* dy;

  KERF_HOST_DEVICE Terms<2> operator()(int64_t pixel, int pack) const {
    const Pack gradient = load(dy + in.offset(pixel, pack));
    return {gradient * in.statistics[pixel].standardize(load(in.x + in.offset(pixel, pack))), gradient};
  }
};

struct WriteAffineGradients {
  SinkWriter<float> dgamma;
  SinkWriter<float> dbeta;

  KERF_HOST_DEVICE void operator()(int channel, Totals<2> totals) const {
    dgamma.write(channel, static_cast<float>(totals.of[0]));
    dbeta.write(channel, static_cast<float>(totals.of[1]));
  }
};

}  // namespace

LayerNormSaved layer_norm(const LayerNormArgs& args, const Tensor& y) {
  const Grid grid = Grid::of_packs(args.x);
  const ResidualTerms& terms = args.terms;
  LayerNormSaved saved{args.x, args.gamma, Tensor::empty({grid.rows, 2}, DType::f32, y.device()), terms.mask};
  dispatch_float(y.dtype(), [&]<class T>() {
    const Operands<T> in(saved);
    const DropAndAdd<T> add_terms{terms.branch.data<T>(), terms.trunk.data<T>(), args.x.data<T>(), in.channels,
                                  DropFactors(terms.mask, y.nhwc())};
    for_each_row(y.device(), grid, Normalize<T>{in, add_terms, args.beta.data<float>(), y.data<T>(), args.epsilon});
  });
  return saved;
}

void layer_norm_input_gradient(const LayerNormSaved& saved, const LayerNormGradients& gradients) {
  if (!gradients.x && !gradients.branch) return;
  const Tensor& dy = gradients.y;
  dispatch_float(dy.dtype(), [&]<class T>() {
    for_each_row(dy.device(), Grid::of_packs(dy),
                 InputGradient<T>{Operands<T>(saved), dy.data<T>(), gradients.other_uses.data<T>(), gradients.x,
                                  gradients.branch, DropFactors(saved.mask, dy.nhwc())});
  });
}

void layer_norm_parameter_gradients(const LayerNormSaved& saved, const Tensor& dy, const GradSink& dgamma,
                                    const GradSink& dbeta) {
  dispatch_float(dy.dtype(), [&]<class T>() {
    sum_rows(dy.device(), Grid::of_packs(dy), AffineTerms<T>{Operands<T>(saved), dy.data<T>()},
             WriteAffineGradients{dgamma, dbeta});
  });
}

}  // namespace kerf::kernels
