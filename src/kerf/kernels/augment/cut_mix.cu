#include "kerf/kernels/augment/cut_mix.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

template <class T>
struct CutMix {
  const T* images;
  const uint8_t* labels;
  const MixBox* boxes;
  T* mixed_images;
  uint8_t* mixed_labels;
  Nhwc shape;
  PixelGrid pixels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = pixels[pixel];
    const MixBox box = boxes[at.image];
    const bool is_in_rows = at.y >= box.top && at.y < box.top + box.size.height;
    const bool is_in_columns = at.x >= box.left && at.x < box.left + box.size.width;
    const int next = at.image + 1 < shape.n ? at.image + 1 : 0;
    const int64_t source = is_in_rows && is_in_columns ? pixel + (next - at.image) * shape.size().area() : pixel;
    store(mixed_images + pixel * shape.c + pack * kPack, load(images + source * shape.c + pack * kPack));
    if (pack == 0) mixed_labels[pixel] = labels[source];
  }
};

}  // namespace

void cut_mix(const LabelledImages& source, const Tensor& boxes, const LabelledImages& mixed) {
  const Nhwc shape = source.images.nhwc();
  dispatch_float(source.images.dtype(), [&]<class T>() {
    for_each(boxes.device(), Grid::of_packs(source.images),
             CutMix<T>{.images = source.images.data<T>(),
                       .labels = source.labels.data<uint8_t>(),
                       .boxes = reinterpret_cast<const MixBox*>(boxes.bytes()),
                       .mixed_images = mixed.images.data<T>(),
                       .mixed_labels = mixed.labels.data<uint8_t>(),
                       .shape = shape,
                       .pixels = PixelGrid(shape.size())});
  });
}

}  // namespace kerf::kernels
