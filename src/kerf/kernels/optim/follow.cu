#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/optim/follow.h"

namespace kerf::kernels {
namespace {

struct MoveTowardsLeader {
  float* average;
  bf16* bf16_average;
  const float* leader;
  const float* momentum;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t at = pack * kPack;
    const Pack moved = *momentum * load(average + at) + (1 - *momentum) * load(leader + at);
    store(average + at, moved);
    if (bf16_average != nullptr) store(bf16_average + at, moved);
  }
};

}  // namespace

void follow(const Follow& args) {
  require(args.leader.numel() >= args.average.numel(), "follow: {} values cannot follow {}", args.average.numel(),
          args.leader.numel());
  for_each(args.average.device(), {args.average.numel() / kPack},
           MoveTowardsLeader{args.average.data<float>(), args.bf16_average.data<bf16>(), args.leader.data<float>(),
                             args.momentum.data<float>()});
}

}  // namespace kerf::kernels
