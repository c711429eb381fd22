// One kernel turns stored images into a network's input: it crops, flips, shifts, scales, recolours and normalises.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// Along one axis, the centre of output pixel i shows the source at `origin + (i + 0.5) * step`, where source pixel j
/// covers [j, j + 1). A negative step flips.
struct ViewAxis {
  float origin = 0;
  float step = 1;
};

/// Which part of which image one sample of a batch shows.
struct View {
  const void* image = nullptr;    ///< [H, W, channels], in the device's memory
  const uint8_t* mask = nullptr;  ///< as tensor/labels.h says
  Size size;
  ViewAxis y;
  ViewAxis x;
  /// A value becomes `value * contrast + brightness`, and an 8-bit one stays within 0 to 255.
  float contrast = 1;
  float brightness = 0;
};

struct PixelFormat {
  int channels = 3;
  DType dtype = DType::u8;  ///< u8, u16 or f32
};

/// `views` holds the bytes of one View for each sample, on the device. `normalization` is f32 [2, input's channels]:
/// the means, and the inverse deviations, which are 0 for the padding.
///
/// Images are blended bilinearly, over a wider reach where they shrink, so that thin lines do not drop out. Labels are
/// the nearest pixel's. Outside the image the input is 0, which is the mean colour, and the labels are void.
void render_views(const Tensor& views, PixelFormat format, const Tensor& normalization, const Tensor& input,
                  const Tensor& labels);

/// The same for whole images [N, H, W, channels], stretched to the input's size.
void render_whole(const Tensor& images, const Tensor& normalization, const Tensor& input);

}  // namespace kerf::kernels
