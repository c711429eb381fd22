#include "kerf/kernels/conv/hopper/job_plan.h"

#include <algorithm>

#include "kerf/kernels/conv/hopper/schedule.h"

namespace kerf::kernels::hopper {
namespace {

int slot_bytes(const JobPlan& plan) {
  return plan.variant.groups * plan.variant.dy_bytes() + plan.geometry.x_boxes * plan.geometry.x_bytes;
}

// The variant on boxes that draw on `images` images, before any split.
JobPlan lay_out(const ConvShape& shape, JobVariant variant, int images) {
  constexpr int kMaxSharedDilation = 4;
  const int dilation = shape.y.dilation;
  const bool halo = variant.stacked() && shape.y.stride == 1 && dilation <= kMaxSharedDilation;
  const Box box{images, kJobColumn / images, variant.columns};
  const Box x_box{images, box.height + (halo ? 2 * dilation : 0), box.width};
  return {.variant = variant,
          .x_box = x_box,
          .geometry = {.box = box,
                       .stride = shape.y.stride,
                       .dilation = dilation,
                       .x_boxes = halo ? 1 : variant.width / kChunk,
                       .x_bytes = x_box.bytes(),
                       .column_bytes = x_box.column() * kRowBytes,
                       .chunk_bytes = halo ? dilation * images * kRowBytes : x_box.bytes()}};
}

std::vector<JobPlan> layouts_that_fit(const ConvShape& shape, JobVariant variant) {
  std::vector<JobPlan> plans;
  if (variant.stacked() && shape.y.taps != 3) return plans;
  for (const int images : {1, 2, 4, 8}) {
    const JobPlan plan = lay_out(shape, variant, images);
    if (slot_bytes(plan) <= kJobSlotBytes) plans.push_back(plan);
  }
  return plans;
}

BoxRun box_run(const ConvAxis& axis, int first_tap, int last_tap, int extent) {
  const int shift = first_tap * axis.dilation - axis.pad;
  const int start = std::max(0, ceil_div(axis.pad - last_tap * axis.dilation, axis.stride));
  const int end = std::min(axis.outputs(), ceil_div(axis.size - shift, axis.stride));
  return {.start = static_cast<int16_t>(start),
          .count = static_cast<int16_t>(std::max(0, ceil_div(end - start, extent))),
          .shift = static_cast<int16_t>(shift)};
}

std::vector<Job> unsplit_jobs(const ConvShape& shape, const JobPlan& plan) {
  const bool stacked = plan.variant.stacked();
  const Box box = plan.geometry.box;
  const int taps = shape.x.taps;
  std::vector<Job> jobs;
  for (int channel = 0; channel < shape.channels; channel += stacked ? kChunk : plan.variant.width) {
    for (int filter = 0; filter < shape.filters; filter += plan.variant.groups * kChunk) {
      for (int tap = 0; tap < (stacked ? taps : taps * taps); ++tap) {
        const BoxRun y = box_run(shape.y, tap / taps, stacked ? taps - 1 : tap / taps, box.height);
        const BoxRun x = box_run(shape.x, tap % taps, tap % taps, box.width);
        jobs.push_back({.filter = static_cast<int16_t>(filter),
                        .channel = static_cast<int16_t>(channel),
                        .tap = static_cast<int16_t>(tap),
                        .y = y,
                        .x = x,
                        .end_box = ceil_div(shape.batch, box.images) * y.count * x.count});
      }
    }
  }
  return jobs;
}

// The schedule numbers the jobs split by split.
std::vector<Job> split_jobs(const std::vector<Job>& unsplit, const Schedule& schedule, int splits) {
  std::vector<Job> jobs;
  for (const int index : schedule.order) {
    Job job = unsplit[index % unsplit.size()];
    const int64_t boxes = job.end_box;
    job.split = static_cast<int16_t>(index / unsplit.size());
    job.first_box = static_cast<int>(boxes * job.split / splits);
    job.end_box = static_cast<int>(boxes * (job.split + 1) / splits);
    jobs.push_back(job);
  }
  return jobs;
}

// How long things take, in clocks. The constants are fitted to an H100.
class Estimate {
 public:
  Estimate(const ConvShape& shape, const JobPlan& plan) : weights_(shape.weights().numel()) {
    constexpr double kL2BytesPerClock = 60;
    constexpr double kBytesPerStolenClock = 400;  // arriving bytes compete with the products for shared memory
    constexpr double kMemoryElementsPerClock = 800;
    const JobVariant variant = plan.variant;
    const double products = variant.groups * variant.columns * variant.width / 2.0;
    const int skipped = shape.y.taps == 1 ? shape.y.stride * shape.x.stride : 1;
    const int64_t elements_read = shape.input().numel() / skipped + shape.output().numel();
    per_box_ = std::max(products, slot_bytes(plan) / kL2BytesPerClock) + slot_bytes(plan) / kBytesPerStolenClock;
    start_and_store_ = 3000 + 12 * variant.groups * variant.width;
    reading_ = elements_read / kMemoryElementsPerClock;
  }

  std::vector<double> jobs(const std::vector<Job>& unsplit, int splits) const {
    std::vector<double> clocks(unsplit.size() * splits);
    for (size_t i = 0; i < clocks.size(); ++i) {
      clocks[i] = ceil_div(unsplit[i % unsplit.size()].end_box, splits) * per_box_ + start_and_store_;
    }
    return clocks;
  }

  double total(const Schedule& schedule, int splits) const {
    const double adding_splits = splits > 1 ? 2000 + (splits + 1) * weights_ / 500 : 0;
    return std::max(schedule.clocks, reading_ + start_and_store_) + schedule.clocks / 8 + adding_splits;
  }

 private:
  double weights_;
  double per_box_;
  double start_and_store_;
  double reading_;
};

// A few jobs are split to fill one wave of blocks. Many may be split over several waves, to even out the last.
int most_splits(int jobs, int multiprocessors) {
  const int waves = 4 * jobs > multiprocessors ? 5 : 1;
  return std::max(1, waves * multiprocessors / jobs);
}

}  // namespace

bool can_run(JobVariant variant, const ConvShape& shape) { return !layouts_that_fit(shape, variant).empty(); }

std::pair<JobPlan, std::vector<Job>> plan_jobs(const ConvProblem& problem, std::span<const JobVariant> variants,
                                               int multiprocessors) {
  std::pair<JobPlan, std::vector<Job>> best;
  for (const JobVariant variant : variants) {
    for (JobPlan plan : layouts_that_fit(problem.shape, variant)) {
      const std::vector<Job> unsplit = unsplit_jobs(problem.shape, plan);
      const Estimate estimate(problem.shape, plan);
      for (; plan.splits <= most_splits(static_cast<int>(unsplit.size()), multiprocessors); ++plan.splits) {
        const Schedule schedule(estimate.jobs(unsplit, plan.splits), multiprocessors);
        plan.clocks = estimate.total(schedule, plan.splits);
        if (plan.clocks < best.first.clocks) best = {plan, split_jobs(unsplit, schedule, plan.splits)};
      }
    }
  }
  return best;
}

}  // namespace kerf::kernels::hopper
