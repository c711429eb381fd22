// Work    A thread writes one pack of channels. Blending gathers from the windows, so it needs no atomics.
// Bound   Memory.
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/resample/window_grid.h"

namespace kerf::kernels {
namespace {

template <class T>
struct CutWindows {
  const T* images;
  T* windows;
  Nhwc shape;  // of the images
  WindowGrid grid;
  PixelGrid pixels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = pixels[pixel];
    const int window = at.image % grid.count();
    const int y = grid.rows.begin(window / grid.columns.count()) + at.y;
    const int x = grid.columns.begin(window % grid.columns.count()) + at.x;
    const T* const source = images + shape.offset(at.image / grid.count(), y, x);
    store(windows + pixel * shape.c + pack * kPack, load(source + pack * kPack));
  }
};

/// Calls use(index, place within it) for each window that holds `at`.
template <class Use>
KERF_HOST_DEVICE void each_window_at(WindowAxis axis, int at, Use use) {
  const int first = at < axis.window ? 0 : (at - axis.window) / axis.step() + 1;
  for (int index = first; index < axis.count() && axis.begin(index) <= at; ++index) use(index, at - axis.begin(index));
}

template <class T>
struct BlendWindows {
  const T* windows;
  T* images;
  Nhwc shape;  // of the windows
  WindowGrid grid;
  PixelGrid pixels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = pixels[pixel];
    Pack sum{};
    float total = 0;
    each_window_at(grid.rows, at.y, [&](int row, int y) {
      each_window_at(grid.columns, at.x, [&](int column, int x) {
        const int window = at.image * grid.count() + row * grid.columns.count() + column;
        const float weight = fade_weight(y, shape.h) * fade_weight(x, shape.w);
        sum = sum + weight * load(windows + shape.offset(window, y, x) + pack * kPack);
        total += weight;
      });
    });
    store(images + pixel * shape.c + pack * kPack, (1 / total) * sum);
  }
};

}  // namespace

Tensor cut_windows(const Tensor& images, WindowGrid grid) {
  const Nhwc shape = images.nhwc();
  require(shape.size() == grid.image(), "cut_windows: {} does not fit the grid", images.shape().text());
  const Size window = grid.window();
  Tensor windows =
      Tensor::empty({shape.n * grid.count(), window.height, window.width, shape.c}, images.dtype(), images.device());
  dispatch_float(images.dtype(), [&]<class T>() {
    for_each(images.device(), Grid::of_packs(windows),
             CutWindows<T>{images.data<T>(), windows.data<T>(), shape, grid, PixelGrid(window)});
  });
  return windows;
}

Tensor blend_windows(const Tensor& windows, WindowGrid grid) {
  const Nhwc shape = windows.nhwc();
  require(shape.size() == grid.window() && shape.n % grid.count() == 0, "blend_windows: {} does not fit the grid",
          windows.shape().text());
  const Size size = grid.image();
  Tensor images =
      Tensor::empty({shape.n / grid.count(), size.height, size.width, shape.c}, windows.dtype(), windows.device());
  dispatch_float(windows.dtype(), [&]<class T>() {
    for_each(windows.device(), Grid::of_packs(images),
             BlendWindows<T>{windows.data<T>(), images.data<T>(), shape, grid, PixelGrid(size)});
  });
  return images;
}

}  // namespace kerf::kernels
