#include "kerf/kernels/augment/views.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

/// An image of 2x3 pixels: red, green and blue above yellow, grey and white.
Tensor six_pixels() {
  const std::vector<uint8_t> bytes{250, 20, 20, 30, 200, 30, 40, 40, 240, 250, 220, 0, 128, 128, 128, 255, 255, 255};
  return Tensor::from(bytes, {1, 2, 3, 3});
}

/// With means of 0 and deviations of 1, so that the values can still be recognised.
Tensor as_network_input(const Tensor& image) {
  const Tensor normalization = Tensor::from<float>({0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0}, {2, 8});
  Tensor input = Tensor::empty(image.shape().with(-1, 8), DType::f32);
  kernels::render_whole(image, normalization, input);
  return input;
}

void show_layout(const Tensor& input) {
  const int64_t at = input.nhwc().offset(/*image=*/0, /*y=*/1, /*x=*/0);
  const std::span<float> values = input.span<float>();
  fmt::print("the input is {}, in {} bytes\n", input.shape().text(), input.byte_count());
  fmt::print("pixel (1, 0) starts at {}: {:.0f}\n", at, fmt::join(values.subspan(at, 8), " "));

  const Tensor tokens = input.view({6, 8});
  fmt::print("a view as {} is the same memory: {}\n", tokens.shape().text(), tokens.bytes() == input.bytes());
}

void show_rounding(float increment) {
  float wide = 1;
  bf16 narrow(1.f);
  for (int step = 0; step < 1000; ++step) {
    wide += increment;
    narrow = bf16(narrow + increment);
  }
  fmt::print("1 plus {}, a thousand times: {:.2f} in f32, {:.2f} in bf16\n", increment, wide, float{narrow});
}

Figure run_tensors(const Knobs& knobs) {
  const Tensor image = six_pixels();
  const Tensor input = as_network_input(image);
  show_layout(input);
  show_rounding(knobs.at("increment"));

  Figure figure;
  figure.add_picture("the image, 2 x 3", image);
  figure.add_numbers("in memory: one pixel a row", {{6, 8}, input.to_vector<float>()});
  return figure;
}

}  // namespace

Chapter tensors_chapter() { return {"tensors", run_tensors, {{.name = "increment", .usual = 0.001, .most = 100}}}; }

}  // namespace kerf::guide
