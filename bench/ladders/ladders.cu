// The list of the ladders. Their files are compiled here, as one, which spares nvcc five readings of the same headers.
#include "bench/ladders/ladder.h"

#ifdef KERF_GPU
#include "bench/ladders/attention.cuh"
#include "bench/ladders/batch_norm.cuh"
#include "bench/ladders/convolution.cuh"
#include "bench/ladders/dice_bce.cuh"
#include "bench/ladders/iou.cuh"
#include "bench/ladders/softmax_entropy.cuh"

namespace kerf::ladders {
namespace {

template <class Posed, class Size>
Rung rung_of(Solution<Posed> solution, Size size) {
  const auto prepare = [=] {
    const Posed problem(size);
    return Attempt{.run = [=] { solution.solve(problem); }, .expected = problem.expected};
  };
  return {solution.idea, solution.architecture, prepare};
}

template <class Posed, class Size>
Ladder ladder_of(const std::vector<Solution<Posed>>& solutions, Size size) {
  Ladder ladder = Posed::without_rungs(size);
  for (const Solution<Posed>& solution : solutions) ladder.rungs.push_back(rung_of(solution, size));
  return ladder;
}

}  // namespace

std::vector<Ladder> all_ladders(const Shapes& shapes) {
  Ladder convolutions = ladder_of(convolution::kRungs, shapes.convolution);
  convolutions.cudnn = rung_of(convolution::kCudnn, shapes.convolution);
  return {convolutions,
          ladder_of(batch_norm::kRungs, shapes.batch_norm),
          ladder_of(attention::kRungs, shapes.attention),
          ladder_of(softmax_entropy::kRungs, shapes.softmax_entropy),
          ladder_of(dice_bce::kRungs, shapes.dice_bce),
          ladder_of(iou::kRungs, shapes.iou)};
}

}  // namespace kerf::ladders
#else
std::vector<kerf::ladders::Ladder> kerf::ladders::all_ladders(const Shapes& /*shapes*/) { return {}; }
#endif
