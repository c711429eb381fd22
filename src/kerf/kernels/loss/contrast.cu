// The similarities are a 1x1 convolution whose pixels are the candidates and whose filters are the queries. So the one
// long sum, over a queue of thousands, falls to the weight gradient, which is made for long sums.
#include <cmath>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/launch/for_each_row.cuh"
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/loss/contrast.h"

namespace kerf::kernels {
namespace {

template <class Row, class T>
KERF_HOST_DEVICE float inverse_length(const Row& row, const T* vector) {
  constexpr float kShortest = 1e-12f;
  return 1 / fmaxf(sqrtf(row.dot(vector, vector)), kShortest);
}

template <class T>
struct ToUnitLength {
  const T* x;
  float* y;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const int64_t start = row.index * row.columns * kPack;
    const float scale = inverse_length(row, x + start);
    row.each([&](int pack) { store(y + start + pack * kPack, scale * load(x + start + pack * kPack)); });
  }
};

// Only the part of dy that is across x changes x's direction.
template <class T>
struct UnitLengthGradient {
  const T* x;
  const float* dy;
  SinkWriter<T> dx;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const int64_t start = row.index * row.columns * kPack;
    const float scale = inverse_length(row, x + start);
    const float along = row.dot(x + start, dy + start) * scale * scale;
    row.each([&](int pack) {
      const int64_t at = start + pack * kPack;
      dx.write(at, scale * (load(dy + at) - along * load(x + at)));
    });
  }
};

struct Similarities {
  const float* values;
  const ContrastPairing* pairings;
  int queries;
  int pitch;
  float inverse_temperature;

  explicit Similarities(const Contrast& contrast)
      : values(contrast.similarities.data<float>()),
        pairings(reinterpret_cast<const ContrastPairing*>(contrast.options.pairings.bytes())),
        queries(static_cast<int>(contrast.options.pairings.byte_count() / sizeof(ContrastPairing))),
        pitch(static_cast<int>(contrast.queries.shape()[0])),
        inverse_temperature(1 / contrast.options.temperature) {}

  KERF_HOST_DEVICE float logit(int64_t candidate, int query) const {
    return values[candidate * pitch + query] * inverse_temperature;
  }

  /// What a candidate adds to a query's partition.
  KERF_HOST_DEVICE float term(int64_t candidate, int query) const {
    const auto [positive, first_skipped, skipped] = pairings[query];
    const bool is_skipped = candidate >= first_skipped && candidate < first_skipped + skipped && candidate != positive;
    return is_skipped ? 0 : expf(logit(candidate, query));
  }

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t candidate, int query) const { return {{{term(candidate, query)}}}; }
};

struct WriteScaledSum {
  float* sums;
  float factor = 1;

  KERF_HOST_DEVICE void operator()(int index, Totals<1> totals) const {
    sums[index] = factor * static_cast<float>(totals.of[0]);
  }
};

struct QueryLoss {
  Similarities similarities;
  const float* partitions;

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t query, int /*column*/) const {
    const float positive = similarities.logit(similarities.pairings[query].positive, static_cast<int>(query));
    return {{{logf(partitions[query]) - positive}}};
  }
};

struct SimilarityGradient {
  Similarities similarities;
  const float* partitions;
  const float* dloss;
  float factor;
  float* gradient;

  KERF_HOST_DEVICE void operator()(int64_t candidate, int query) const {
    float excess = 0;  // of the candidate's probability over its target
    if (query < similarities.queries) {
      const float target = candidate == similarities.pairings[query].positive ? 1 : 0;
      excess = similarities.term(candidate, query) / partitions[query] - target;
    }
    gradient[candidate * similarities.pitch + query] = *dloss * factor * excess;
  }
};

ConvShape product_shape(const Contrast& contrast) {
  const Nhwc candidates = contrast.candidates.nhwc();
  return {.batch = 1, .channels = candidates.c, .filters = contrast.queries.nhwc().n, .y = {1}, .x = {candidates.n}};
}

}  // namespace

void normalize_rows(const Tensor& x, const Tensor& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each_row(x.device(), Grid::of_packs(x), ToUnitLength<T>{x.data<T>(), y.data<float>()});
  });
}

void normalize_rows_backward(const Tensor& x, const Tensor& dy, const GradSink& dx) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each_row(x.device(), Grid::of_packs(x), UnitLengthGradient<T>{x.data<T>(), dy.data<float>(), dx});
  });
}

Contrast contrast(const Tensor& queries, const Tensor& candidates, const ContrastOptions& options) {
  const Device device = queries.device();
  const int count = queries.nhwc().n;
  const int padded = round_up(count, kPack);
  const int64_t rows = candidates.shape()[0];
  Contrast result{.value = Tensor::empty({1}, DType::f32, device),
                  .options = options,
                  .queries = Tensor::zeros(queries.shape().with(0, padded), DType::f32, device),
                  .candidates = candidates,
                  .similarities = Tensor::empty({1, 1, rows, padded}, DType::f32, device),
                  .partitions = Tensor::empty({count}, DType::f32, device)};
  result.queries.slice(0, count).copy_from(queries);
  convolve(ConvPass::forward, product_shape(result),
           {.x = candidates, .weights = result.queries, .y = result.similarities});

  const Similarities similarities(result);
  auto* partitions = result.partitions.data<float>();
  sum_rows(device, {rows, count}, similarities, WriteScaledSum{partitions});
  sum_rows(device, {count}, QueryLoss{similarities, partitions},
           WriteScaledSum{result.value.data<float>(), options.weight / static_cast<float>(count)});
  return result;
}

void contrast_backward(const Contrast& saved, const Tensor& dloss, const GradSink& dqueries,
                       const GradSink& dcandidates) {
  const Similarities similarities(saved);
  const float factor = saved.options.weight / saved.options.temperature / static_cast<float>(similarities.queries);
  const Tensor gradient = Tensor::empty_like(saved.similarities);
  for_each(gradient.device(), {saved.candidates.shape()[0], similarities.pitch},
           SimilarityGradient{similarities, saved.partitions.data<float>(), dloss.data<float>(), factor,
                              gradient.data<float>()});

  const ConvShape shape = product_shape(saved);
  if (dqueries) {
    const Tensor padded = Tensor::empty_like(saved.queries);
    convolve(ConvPass::weight_gradient, shape, {.x = saved.candidates, .weights = padded, .y = gradient});
    scale_into(dqueries, padded.slice(0, similarities.queries));
  }
  if (dcandidates) {
    convolve(ConvPass::input_gradient, shape,
             {.x = dcandidates.tensor, .weights = saved.queries, .y = gradient, .accumulate = dcandidates.accumulate});
  }
}

}  // namespace kerf::kernels
