#include "kerf/autograd/token_ops.h"

#include <cmath>

#include "kerf/autograd/fusion.h"
#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/overwritten.h"
#include "kerf/autograd/side_work.h"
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

void expect_scale_for_each_channel(const Var& x, const Var& gamma) {
  require(gamma.value().numel() == x.nhwc().c, "layer_norm: {} scales for {} channels", gamma.value().numel(),
          x.nhwc().c);
}

void layer_norm_backward(const kernels::LayerNormSaved& saved, const kernels::LayerNormGradients& gradients,
                         const GradSink& dgamma, const GradSink& dbeta) {
  const Tensor& dy = gradients.y;
  const auto parameter_gradients = [saved, dy, dgamma, dbeta] {
    kernels::layer_norm_parameter_gradients(saved, dy, dgamma, dbeta);
  };
  run_beside({{dgamma, dbeta}, saved.x.byte_count() + dy.byte_count(), parameter_gradients});
  kernels::layer_norm_input_gradient(saved, gradients);
}

}  // namespace

Var layer_norm(const Var& x, const Var& gamma, const Var& beta, float epsilon) {
  expect_scale_for_each_channel(x, gamma);
  const Tensor y = Tensor::empty_like(x.value());
  const kernels::LayerNormSaved saved = kernels::layer_norm({x.value(), gamma.value(), beta.value(), epsilon}, y);
  return record({"layer_norm", epsilon}, y, {x, gamma, beta},
                [saved](const Tensor& dy, const GradSink& dx, const GradSink& dgamma, const GradSink& dbeta) {
                  layer_norm_backward(saved, {.y = dy, .x = dx}, dgamma, dbeta);
                });
}

Var PendingSum::summed() const { return branch ? dropout(branch, mask, trunk) : trunk; }

SumAndNorm sum_and_layer_norm(const PendingSum& terms, const Var& gamma, const Var& beta, float epsilon) {
  const auto& [trunk, branch, mask] = terms;
  if (!branch || !may_fuse()) {
    const Var sum = terms.summed();
    return {sum, layer_norm(sum, gamma, beta, epsilon)};
  }
  expect_scale_for_each_channel(trunk, gamma);
  require(branch.nhwc() == trunk.nhwc(), "sum_and_layer_norm: the branch has another shape than the trunk");
  const Tensor sum = Tensor::empty_like(trunk.value());
  const Tensor y = Tensor::empty_like(sum);
  const kernels::LayerNormSaved saved =
      kernels::layer_norm({sum, gamma.value(), beta.value(), epsilon, {trunk.value(), branch.value(), mask}}, y);

  // An entry on the tape has one result. The sum's readers all come later, so its gradient is complete in time too.
  const auto dsum = std::make_shared<Gradient>(sum);
  const auto backward = [saved, dsum](const Tensor& dy, const GradSink& dtrunk, const GradSink& dbranch,
                                      const GradSink& dgamma, const GradSink& dbeta) {
    layer_norm_backward(saved, {.y = dy, .other_uses = dsum->tensor(), .x = dtrunk, .branch = dbranch}, dgamma, dbeta);
  };
  const Var normalized = record("sum_and_layer_norm", y, {trunk, branch, gamma, beta}, backward);
  return {{sum, normalized.gradient() ? dsum : nullptr}, normalized};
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
