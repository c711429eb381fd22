#include "kerf/autograd/token_ops.h"

#include <cmath>

#include "kerf/autograd/overwritten.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/attention/attention.h"
#include "kerf/kernels/elementwise/broadcast.h"
#include "kerf/kernels/norm/layer_norm.h"
#include "kerf/kernels/resample/resize.h"

namespace kerf {
namespace {

Tensor grid_in(const Tensor& table) {
  const int64_t rows = table.shape()[1];
  const int64_t channels = table.shape()[2];
  const auto side = static_cast<int64_t>(std::sqrt(rows));
  return table.view({rows, channels}).slice(rows - side * side, side * side).view({1, side, side, channels});
}

Tensor one_f32_image_like(const Tensor& x) { return Tensor::empty(x.shape().with(0, 1), DType::f32, x.device()); }

}  // namespace

Var layer_norm(const Var& x, const Var& gamma, const Var& beta, float epsilon) {
  require(gamma.value().numel() == x.value().shape()[-1], "layer_norm: {} scales for {} channels",
          gamma.value().numel(), x.value().shape()[-1]);
  const Tensor y = Tensor::empty_like(x.value());
  const kernels::LayerNormSaved saved = kernels::layer_norm({x.value(), gamma.value(), beta.value(), epsilon}, y);
  return record({"layer_norm", epsilon}, y, {x, gamma, beta}, [saved](const Tensor& dy, const auto&... sinks) {
    kernels::layer_norm_backward(saved, dy, {sinks...});
  });
}

Var attention(const Var& q, const Var& kv, int heads) {
  const kernels::AttentionTensors saved = kernels::attend(q.value(), kv.value(), heads);
  return record({"attention", heads}, saved.out, {q, kv},
                [saved](const Tensor& dy, const GradSink& dq, const GradSink& dkv) {
                  const Overwritten fresh_q(dq, saved.q);
                  const Overwritten fresh_kv(dkv, saved.kv);
                  kernels::attend_backward(saved, {.q = fresh_q.tensor(), .kv = fresh_kv.tensor(), .out = dy});
                  fresh_q.deliver();
                  fresh_kv.deliver();
                });
}

Var add_positions(const Var& x, const Var& table) {
  const Tensor grid = grid_in(table.value());
  require(grid.nhwc().c == x.nhwc().c, "add_positions: a table of {} channels for {}", grid.nhwc().c, x.nhwc().c);
  const Tensor positions = one_f32_image_like(x.value());
  kernels::resize(grid, Interpolation::bilinear, positions);
  const Tensor y = Tensor::empty_like(x.value());
  kernels::add_repeated(x.value(), positions, y);

  return record(
      {"add_positions", grid}, y, {x, table}, [](const Tensor& dy, const GradSink& dx, const GradSink& dtable) {
        kernels::scale_into(dx, dy);
        if (!dtable) return;
        const Tensor dpositions = one_f32_image_like(dy);
        kernels::sum_over_batch(dy, dpositions);
        if (!dtable.accumulate) dtable.tensor.fill_bytes(0);  // for the rows before the grid
        kernels::resize_backward(dpositions, Interpolation::bilinear, {grid_in(dtable.tensor), /*accumulate=*/true});
      });
}

}  // namespace kerf
