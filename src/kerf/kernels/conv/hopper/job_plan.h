// The plan of a weight gradient. Pixels are the summed axis, in columns of 16, and a block does one job.
//
// Each warpgroup has 64 filters along wgmma's M. N runs over the channels of one tap, or, in a stacked variant, over 64
// channels of each of the three taps in a column of a 3x3 filter, which share one box of x if the halo allows.
// Where that makes too few jobs to fill the card, the pixels are split among several, whose sums are added afterwards.
#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/hopper/boxes.h"

namespace kerf::kernels::hopper {

constexpr int kJobColumn = 16;
constexpr int kJobColumnBytes = kJobColumn * kRowBytes;
constexpr int kJobSlotBytes = 56 * 1024;

/// A compiled form of the kernel. Small ones need fewer splits, and so write and read fewer partial sums.
struct JobVariant {
  int groups;   ///< warpgroups
  int width;    ///< wgmma's N
  int columns;  ///< of a box

  constexpr bool stacked() const { return width == 3 * kChunk; }
  constexpr int dy_bytes() const { return columns * kJobColumnBytes; }  ///< of one warpgroup
  bool operator==(const JobVariant&) const = default;
};

inline constexpr std::array<JobVariant, 8> kJobVariants{
    {{1, 192, 10}, {1, 192, 8}, {1, 192, 5}, {2, 192, 5}, {2, 256, 4}, {2, 128, 5}, {1, 128, 8}, {1, 64, 8}}};

/// Along one axis, the boxes of dy for which a job's taps are not all in the padding.
struct BoxRun {
  int16_t start;  ///< the first pixel
  int16_t count;
  int16_t shift;  ///< pixel i of dy meets pixel i * stride + shift of x, at the job's first tap
};

struct alignas(16) Job {
  int16_t filter;  ///< the first of the weights that it sums
  int16_t channel;
  int16_t tap;
  int16_t split;
  BoxRun y;
  BoxRun x;
  int first_box;  ///< its share of the boxes, counted over all images
  int end_box;
};

/// What all the jobs have in common.
struct JobGeometry {
  Box box;  ///< of dy
  int stride;
  int dilation;
  int x_boxes;       ///< for each box of dy
  int x_bytes;       ///< of each
  int column_bytes;  ///< from one column of x to the next
  int chunk_bytes;   ///< from one 64 of N to the next
};

struct JobPlan {
  double clocks = std::numeric_limits<double>::infinity();  ///< an estimate, for choosing among plans
  JobVariant variant{};
  Box x_box;
  int splits = 1;
  JobGeometry geometry{};
};

bool can_run(JobVariant variant, const ConvShape& shape);

/// The quickest plan on any of `variants`, and its jobs. At least one variant must be able to run the problem.
std::pair<JobPlan, std::vector<Job>> plan_jobs(const ConvProblem& problem, std::span<const JobVariant> variants,
                                               int multiprocessors);

}  // namespace kerf::kernels::hopper
