#include "kerf/train/profile/limit_options.h"

#include "kerf/base/require_range.h"

namespace kerf {

void LimitOptions::declare(Settings& settings) {
  settings.add("limit-tflops", tflops, "X", "the device's TFLOP a second, in place of the measured limit");
  settings.add("limit-gbs", gbs, "X", "its memory's GB a second, likewise");
}

Limits LimitOptions::resolve(Compute compute, const std::function<double(Compute)>& flops_of) const {
  require_positive("limit-tflops", tflops);
  require_positive("limit-gbs", gbs);
  return {.flops = tflops ? *tflops * 1e12 : flops_of(compute),
          .bytes = gbs ? *gbs * 1e9 : measure_bandwidth(compute.device)};
}

}  // namespace kerf
