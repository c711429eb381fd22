#include "kerf/autograd/rearrange_ops.h"

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/resample/rearrange.h"
#include "kerf/tensor/labels.h"

namespace kerf {

Var pixel_shuffle(const Var& x) {
  const Nhwc input = x.nhwc();
  const Tensor y = x.new_tensor(Nhwc{input.n, 2 * input.h, 2 * input.w, round_up(input.c / 4, kChannelMultiple)});
  kernels::pixel_shuffle(x.value(), y);
  return record("pixel_shuffle", y, {x}, kernels::pixel_shuffle_backward);
}

Var reflect_to_multiple(const Var& x, int multiple) {
  const Nhwc input = x.nhwc();
  const Nhwc output{input.n, round_up(input.h, multiple), round_up(input.w, multiple), input.c};
  if (output == input && !Trace::is_active()) return x;
  require(output.h < 2 * input.h && output.w < 2 * input.w,
          "the image is too small for this model: {}x{} pixels cannot be mirrored to {}x{}", input.h, input.w, output.h,
          output.w);
  const Tensor y = x.new_tensor(output);
  kernels::reflect(x.value(), y);
  return record({"reflect_to_multiple", multiple}, y, {x}, kernels::reflect_backward);
}

}  // namespace kerf
