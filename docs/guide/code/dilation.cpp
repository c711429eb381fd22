#include <algorithm>

#include "kerf/autograd/tape.h"
#include "kerf/models/decoders/aspp.h"

#include "chapter.h"

namespace kerf::guide {
namespace {

/// The gradient of the centre pixel after some 3x3 filters of ones. It counts the paths from each input pixel.
Plane paths_to_centre(const std::vector<int>& dilations, int side) {
  const Nhwc shape{1, side, side, 8};
  const Tensor ones = Tensor::zeros({8, 3, 3, 8}, DType::f32);
  for (int tap = 0; tap < 9; ++tap) ones.span<float>()[tap * 8] = 1;
  const Tensor centre = Tensor::zeros(shape, DType::f32);
  centre.span<float>()[shape.offset(0, side / 2, side / 2)] = 1;

  const Var image = Var::with_gradient(Tensor::zeros(shape, DType::f32));
  Tape tape;
  Var x = image;
  for (const int dilation : dilations) x = conv2d(x, ones, /*bias=*/{}, {.pad = dilation, .dilation = dilation});
  tape.backward(x, centre);
  return Plane::of(image.gradient()->tensor()).rounded();
}

/// The side of the square that holds all that is not 0.
int extent_of(const Plane& plane) {
  int margin = 0;
  while (plane.at(plane.size.height / 2, margin) == 0) ++margin;
  return plane.size.width - 2 * margin;
}

/// Of all that one 3x3 filter reads as it slides over a map. The rest is padding.
double share_inside(int dilation, int side) {
  const double along_one_axis = (side + 2 * std::max(side - dilation, 0)) / (3.0 * side);
  return along_one_axis * along_one_axis;
}

Figure run_dilation(const Knobs& knobs) {
  Figure figure;
  for (const std::vector<int>& dilations : {std::vector{1, 1, 1}, {2, 2, 2}, {1, 2, 4}, {1, 3, 9}}) {
    const Plane paths = paths_to_centre(dilations, /*side=*/29);
    const std::string title = fmt::format("dilations {}", fmt::join(dilations, ", "));
    const auto seen = std::ranges::count_if(paths.values, [](float count) { return count > 0; });
    fmt::print("{0}: sees {1} pixels of {2}x{2}\n", title, seen, extent_of(paths));
    figure.add_heat(title, paths);
  }
  const int side = static_cast<int>(knobs.at("side"));
  for (const int rate : Aspp::kRates) {
    fmt::print("rate {0} on a map of {1}x{1}: {2:.0f}% of the taps are inside it\n", rate, side,
               100 * share_inside(rate, side));
  }
  return figure;
}

}  // namespace

Chapter dilation_chapter() {
  return {"dilation", run_dilation, {{.name = "side", .usual = 64, .least = 1, .most = 4096, .is_whole = true}}};
}

}  // namespace kerf::guide
