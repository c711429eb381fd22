#include "kerf/autograd/map_ops.h"

#include <algorithm>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/elementwise/broadcast.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/resample/average_pool.h"
#include "kerf/kernels/resample/resize_sum.h"

namespace kerf {

Var activate(const Var& x, Activation activation) {
  const Tensor y = Tensor::empty_like(x.value());
  kernels::apply_activation(activation, x.value(), y);
  return record({"activate", activation}, y, {x}, [activation, x = x.value()](const Tensor& dy, const GradSink& dx) {
    kernels::activation_backward(activation, x, dy, dx);
  });
}

Var dropout(const Var& x, const DropMask& mask, const Var& residual) {
  require(mask.rate >= 0 && mask.rate < 1, "dropout: expected a rate from 0 to below 1, got {}", mask.rate);
  require(!residual || residual.nhwc() == x.nhwc(), "dropout: the residual has another shape");
  if (mask.rate == 0) return residual ? add(residual, x) : x;
  const Tensor y = Tensor::empty_like(x.value());
  kernels::dropout(x.value(), mask, residual.value(), y);
  return record("dropout", y, {x, residual}, [mask](const Tensor& dy, const GradSink& dx, const GradSink& dresidual) {
    if (dx) kernels::dropout(dy, mask, dx.accumulate ? dx.tensor : Tensor(), dx.tensor);
    kernels::scale_into(dresidual, dy);
  });
}

Var scale_channels(const Var& x, const Var& factors) {
  if (factors.nhwc() != Nhwc{x.nhwc().n, 1, 1, x.nhwc().c}) {
    fail("scale_channels: factors {} do not fit {}", factors.value().shape().text(), x.value().shape().text());
  }
  const Tensor y = Tensor::empty_like(x.value());
  kernels::scale_channels(x.value(), factors.value(), {y});
  return record("scale_channels", y, {x, factors},
                [x = x.value(), factors = factors.value()](const Tensor& dy, const GradSink& dx, const GradSink& df) {
                  kernels::scale_channels(dy, factors, dx);
                  kernels::scale_channels_factor_gradient(x, dy, df);
                });
}

Var average_pool(const Var& x, int bins) {
  const Tensor y = x.new_tensor(Nhwc{x.nhwc().n, bins, bins, x.nhwc().c});
  kernels::average_pool(x.value(), y);
  return record({"average_pool", bins}, y, {x}, kernels::average_pool_backward);
}

Var resize_sum(const std::array<Var, 4>& levels, Size size, Interpolation interpolation) {
  const Nhwc shape{levels[0].nhwc().n, size.height, size.width, levels[0].nhwc().c};
  std::array<Tensor, 4> values;
  std::ranges::transform(levels, values.begin(), [&](const Var& level) {
    require(level.nhwc().n == shape.n && level.nhwc().c == shape.c, "resize_sum: the batches or channels differ");
    return level.value();
  });
  const Tensor y = levels[0].new_tensor(shape);
  kernels::resize_sum(values, interpolation, y);
  return Tape::record("resize_sum", y, levels, [interpolation](const Tensor& dy, std::span<const GradSink> sinks) {
    for (const GradSink& sink : sinks) kernels::resize_backward(dy, interpolation, sink);
  });
}

Var place(const Var& x, const Frame& frame) {
  const Nhwc shape{x.nhwc().n, frame.size.height, frame.size.width, frame.channels};
  const Placement placement = frame.placement;
  if (shape == x.nhwc() && placement == Placement{} && !Trace::is_active()) return x;
  const Tensor y = x.new_tensor(shape);
  kernels::place(x.value(), placement, {y});
  return record({"place", frame}, y, {x},
                [placement](const Tensor& dy, const GradSink& dx) { kernels::place(dy, placement.opposite(), dx); });
}

}  // namespace kerf
