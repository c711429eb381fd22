#include "kerf/eval/inspect/attention_maps.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

/// softmax(q K^T / sqrt(d)), for a head whose channels start at `first`.
std::vector<float> weights_of_keys(std::span<const float> query, const Tensor& keys, int first) {
  const Nhwc shape = keys.nhwc();
  std::vector<float> weights(shape.pixels());
  for (size_t key = 0; key < weights.size(); ++key) {
    const float* const values = keys.data<float>() + key * shape.c + first;
    weights[key] = std::inner_product(query.begin(), query.end(), values, 0.f) / std::sqrt(query.size());
  }
  for (const float highest = std::ranges::max(weights); float& weight : weights) weight = std::exp(weight - highest);
  for (const float sum = std::reduce(weights.begin(), weights.end()); float& weight : weights) weight /= sum;
  return weights;
}

const TracedStep* maker_of(const Tensor& map, const TracedPass& pass) {
  const auto made_it = [&](const TracedStep& step) { return step.result.bytes() == map.bytes(); };
  const auto found = std::ranges::find_if(pass.steps, made_it);
  return found == pass.steps.end() ? nullptr : &*found;
}

/// The strides on the way to the keys, from the map that the queries were made of.
int reduction_between(const TracedStep& queries, const Tensor& keys, const TracedPass& pass) {
  int reduction = 1;
  const TracedStep* const shared = maker_of(queries.inputs[0], pass);
  for (const TracedStep* step = maker_of(keys, pass); step != nullptr && step != shared;
       step = maker_of(step->inputs[0], pass)) {
    if (const auto* options = std::any_cast<ConvOptions>(&step->operation.attributes)) reduction *= options->stride;
  }
  return reduction;
}

AttentionMaps maps_of(const TracedStep& attention, const TracedPass& pass, RowColumn pixel) {
  const Tensor& q = attention.inputs[0];
  const Tensor& kv = attention.inputs[1];
  const Nhwc shape = q.nhwc();
  const TracedStep& projection = *maker_of(q, pass);
  AttentionMaps maps{.name = projection.layer.substr(0, projection.layer.rfind('.')),
                     .queries = shape.size(),
                     .query = rescale(pixel, pass.logits.nhwc().size(), shape.size()),
                     .keys = kv.nhwc().size(),
                     .reduction = reduction_between(projection, kv, pass)};

  const Tensor queries = as_one_image(q, shape.c);
  const Tensor keys = as_one_image(kv, shape.c);  // the values are the channels after these
  const std::span query = queries.span<float>().subspan(shape.offset(0, maps.query.row, maps.query.column), shape.c);
  const int head_width = shape.c / std::any_cast<int>(attention.operation.attributes);
  for (int first = 0; first < shape.c; first += head_width) {
    maps.heads.push_back(weights_of_keys(query.subspan(first, head_width), keys, first));
  }
  return maps;
}

}  // namespace

std::vector<AttentionMaps> attention_maps(const TracedPass& pass, RowColumn pixel) {
  std::vector<AttentionMaps> all;
  for (const TracedStep& step : pass.steps) {
    if (step.operation.name == "attention") all.push_back(maps_of(step, pass, pixel));
  }
  return all;
}

}  // namespace kerf
