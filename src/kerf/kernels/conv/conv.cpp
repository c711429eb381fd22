#include "kerf/kernels/conv/conv.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/kernels/conv/conv_work.h"
#include "kerf/kernels/conv/implementations.h"
#include "kerf/kernels/timeline/timeline.h"

namespace kerf::kernels {

std::string_view name_of(ConvPass pass) {
  if (pass == ConvPass::forward) return "forward";
  return pass == ConvPass::input_gradient ? "input_gradient" : "weight_gradient";
}

const std::vector<ConvImplementation>& conv_implementations() {
  static const std::vector<ConvImplementation> all = [] {
    std::vector<ConvImplementation> list;
    const auto add = [&](const std::vector<ConvImplementation>& family) {
      list.insert(list.end(), family.begin(), family.end());
    };
    add(cublas_convolutions());  // these two support nothing until they are asked for
    add(cudnn_convolutions());
    add(cell_convolutions());
    add(hopper_convolutions());
    add(cpu_convolutions());
    add(mma_convolutions());
    add(tiled_convolutions());
    add(plain_cpu_convolutions());
    return list;
  }();
  return all;
}

const ConvImplementation& choose_conv(const ConvProblem& problem) {
  const std::vector<ConvImplementation>& all = conv_implementations();
  const auto found = std::ranges::find_if(all, [&](const ConvImplementation& one) { return one.supports(problem); });
  if (found == all.end()) {
    fail("no kernel convolves {} with {}", Shape(problem.shape.input()).text(), Shape(problem.shape.weights()).text());
  }
  return *found;
}

bool takes_pending_norm(const ConvShape& shape, DType dtype, Device device) {
  const auto takes = [&](ConvPass pass) {
    const ConvProblem problem{pass, shape, dtype, device};
    const ConvImplementation& chosen = choose_conv(problem);
    return chosen.takes_pending_norm && chosen.takes_pending_norm(problem);
  };
  return shape.channels <= kMostPendingChannels && takes(ConvPass::forward) && takes(ConvPass::input_gradient) &&
         takes(ConvPass::weight_gradient);
}

void convolve(ConvPass pass, const ConvShape& shape, const ConvTensors& tensors) {
  const ConvProblem problem{pass, shape, tensors.x.dtype(), tensors.x.device()};
  const ConvImplementation& implementation = choose_conv(problem);
  implementation.run(problem, tensors);
  if (Timeline* timeline = Timeline::active()) timeline->add_matrix_work(implementation.name, work_of(problem));
}

}  // namespace kerf::kernels
