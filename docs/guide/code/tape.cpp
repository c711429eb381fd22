#include "kerf/autograd/tape.h"

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/kernels/elementwise/elementwise.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

/// The smallest feature map there is: one pixel of 8 channels, here all alike.
Tensor one_pixel(float value) { return Tensor::from(std::vector(8, value), {1, 1, 1, 8}); }
float first_of(const Tensor& tensor) { return tensor.span<float>()[0]; }

/// An operation that changes nothing, and reports the gradient that comes back through it.
Var watched(const Var& x, const std::string& user) {
  return record("watched", x.value(), {x}, [user](const Tensor& dy, const GradSink& dx) {
    fmt::print("{:>14} sends x {:.3f}, which {}\n", user, first_of(dy), dx.accumulate ? "is added" : "overwrites");
    kernels::scale_into(dx, dy);
  });
}

/// x * sigmoid(x) + x
Var thrice_used(const Var& x) {
  const Var s = activate(watched(x, "activate"), Activation::sigmoid);
  const Var p = scale_channels(watched(x, "scale_channels"), s);
  return add(p, watched(x, "add"));
}

Figure run_tape(const Knobs& knobs) {
  const auto at = static_cast<float>(knobs.at("x"));
  const auto step = static_cast<float>(knobs.at("step"));

  const Var x = Var::with_gradient(one_pixel(at));
  Tape tape;
  const Var y = thrice_used(x);
  tape.backward(y, /*gradient=*/one_pixel(1));
  fmt::print("dy/dx by the tape:          {:.3f}\n", first_of(x.gradient()->tensor()));

  const auto y_at = [&](float value) { return first_of(thrice_used(one_pixel(value)).value()); };
  fmt::print("dy/dx by two nearby values: {:.3f}\n", (y_at(at + step) - y_at(at - step)) / (2 * step));
  return {};
}

}  // namespace

Chapter tape_chapter() {
  return {"tape",
          run_tape,
          {{.name = "x", .usual = 2, .least = -50, .most = 50},
           {.name = "step", .usual = 0.01, .least = 1e-20, .most = 10}}};
}

}  // namespace kerf::guide
