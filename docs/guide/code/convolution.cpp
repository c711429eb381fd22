#include <numeric>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

/// Zeros, but for channel 0 of the first image or filter.
Tensor with_plane(Nhwc shape, const std::vector<float>& plane) {
  Tensor tensor = Tensor::zeros(shape, DType::f32);
  for (size_t pixel = 0; pixel < plane.size(); ++pixel) tensor.span<float>()[pixel * shape.c] = plane[pixel];
  return tensor;
}

Tensor slanted_line() {
  return with_plane({1, 5, 5, 8}, {0, 0, 0, 0, 1,  //
                                   0, 0, 0, 2, 0,  //
                                   0, 0, 3, 0, 0,  //
                                   0, 1, 0, 0, 0,  //
                                   2, 0, 0, 0, 0});
}

/// 1 at the centre, and `around` at all other pixels.
Tensor marked_centre(Nhwc shape, float around) {
  std::vector<float> plane(shape.size().area(), around);
  plane[shape.h / 2 * shape.w + shape.w / 2] = 1;
  return with_plane(shape, plane);
}

float inner_product(const Tensor& a, const Tensor& b) {
  const std::span<float> values = a.span<float>();
  return std::inner_product(values.begin(), values.end(), b.data<float>(), 0.f);
}

Figure run_convolution(const Knobs& knobs) {
  const Var x = Var::with_gradient(slanted_line());
  const Var w = Var::with_gradient(with_plane({8, 3, 3, 8}, {1, 2, 3, 4, 5, 6, 7, 8, 9}));
  Tape tape;
  const Var y = conv2d(x, w, /*bias=*/{}, {.stride = static_cast<int>(knobs.at("stride")), .pad = 1});
  const Tensor dy = marked_centre(y.nhwc(), knobs.at("around"));
  tape.backward(y, dy);
  const Tensor& dx = x.gradient()->tensor();
  const Tensor& dw = w.gradient()->tensor();

  const Plane shown = Plane::of(dx).rounded();
  for (int row = 0; row < shown.size.height; ++row) {
    const std::span values(&shown.values[row * shown.size.width], shown.size.width);
    fmt::print("{:2}{:4.0f}\n", row == 0 ? "dx" : "", fmt::join(values, ""));
  }
  fmt::print("y . dy = {:.0f}, x . dx = {:.0f}, w . dw = {:.0f}\n", inner_product(y.value(), dy),
             inner_product(x.value(), dx), inner_product(w.value(), dw));

  Figure figure;
  figure.add_numbers("x", Plane::of(x.value()));
  figure.add_numbers("w", Plane::of(w.value()));
  figure.add_numbers("y", Plane::of(y.value()).rounded());
  figure.end_row();
  figure.add_numbers("dx", shown);
  figure.add_numbers("dw", Plane::of(dw).rounded());
  figure.add_numbers("dy", Plane::of(dy));
  return figure;
}

}  // namespace

Chapter convolution_chapter() {
  return {"convolution",
          run_convolution,
          {{.name = "stride", .usual = 1, .least = 1, .most = 4, .is_whole = true},
           {.name = "around", .least = -1, .most = 1, .is_whole = true}}};
}

}  // namespace kerf::guide
