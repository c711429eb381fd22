// The weight gradient on wgmma. job_plan.h explains jobs and their variants.
//
// Work    The block's last warp loads boxes of dy and x into a ring, and its warpgroups multiply them. Both operands
//         have a row for each pixel, which is the summed axis, so both are read transposed.
// Writes  f32 [splits, filters, taps, channels], overwriting.
#pragma once

#include "kerf/kernels/conv/hopper/job_plan.h"
#include "kerf/kernels/conv/hopper/ring.cuh"
#include "kerf/kernels/conv/hopper/warpgroup.cuh"
#include "kerf/kernels/ptx/dependent_launch.cuh"
#include "kerf/kernels/ptx/tma.cuh"
#include "kerf/kernels/ptx/wgmma.cuh"

namespace kerf::kernels::hopper {

constexpr int kFloatsPerRow = kRowBytes / sizeof(float);

constexpr int job_threads(int groups) { return groups * kGroupThreads + 32; }

struct JobArguments {
  const Job* jobs;
  JobGeometry geometry;
  gpu::TensorMap x;
  gpu::TensorMap dy;
  gpu::TensorMap sums;  ///< {channel, tap, filter, split}
};

/// One thread's part in a block.
template <JobVariant Variant>
class JobWorker {
 public:
  __device__ __forceinline__ explicit JobWorker(const JobArguments& arguments)
      : arguments_(arguments), geometry_(arguments.geometry) {}

  __device__ __forceinline__ void run() {
    set_up();
    if (group_ == kGroups) {
      if (boxes() > 0 && elect_one()) load_boxes();
      return;
    }
    Sums sums = {};
    multiply(sums);
    store(sums);
  }

 private:
  static constexpr int kGroups = Variant.groups;
  static constexpr int kWidth = Variant.width;
  static constexpr int kColumns = Variant.columns;
  static constexpr bool kStacked = Variant.stacked();
  static constexpr int kDyBytes = Variant.dy_bytes();
  using Sums = float[kWidth / 2];

  __device__ __forceinline__ uint32_t boxes() const { return job_.end_box - job_.first_box; }
  // A slot holds each warpgroup's box of dy, and then the boxes of x.
  __device__ __forceinline__ uint32_t dy_address(int group) const { return ring_.address() + group * kDyBytes; }
  __device__ __forceinline__ uint32_t x_address() const { return dy_address(kGroups); }

  // This may run under the previous kernel. The list of jobs is safe to read, as it was complete before any launch.
  __device__ __forceinline__ void set_up() {
    if (warp_ >= 1 && warp_ <= 3 && elect_one()) {
      const gpu::TensorMap& other = warp_ == 2 ? arguments_.dy : arguments_.sums;
      tma_prefetch_map(warp_ == 1 ? arguments_.x : other);
    }
    if (warp_ == 0 && elect_one()) ring_.init(kGroups * kGroupWarps);
    job_ = arguments_.jobs[blockIdx.x];
    __syncthreads();
  }

  __device__ __forceinline__ void load_boxes() {
    int column = job_.first_box % job_.x.count;
    int row = job_.first_box / job_.x.count % job_.y.count;
    int image = job_.first_box / job_.x.count / job_.y.count * geometry_.box.images;
    follow_previous_kernel();
    for (; ring_.step < boxes(); ++ring_.step) {
      load_box(image, job_.y.start + row * geometry_.box.height, job_.x.start + column * kColumns);
      if (++column == job_.x.count) {
        column = 0;
        ++row;
      }
      if (row == job_.y.count) {
        row = 0;
        image += geometry_.box.images;
      }
    }
  }

  __device__ __forceinline__ void load_box(int image, int y, int x) const {
    ring_.begin_fill(kGroups * kDyBytes + geometry_.x_boxes * geometry_.x_bytes);
    for (int group = 0; group < kGroups; ++group) {
      tma_load(dy_address(group), arguments_.dy, {job_.filter + group * kChunk, image, y, x}, ring_.full());
    }
    int4 at{job_.channel, image, y * geometry_.stride + job_.y.shift, x * geometry_.stride + job_.x.shift};
    for (int i = 0; i < kWidth / kChunk && i < geometry_.x_boxes; ++i) {
      tma_load(x_address() + i * geometry_.x_bytes, arguments_.x, at, ring_.full());
      if (kStacked) {
        at.z += geometry_.dilation;
      } else {
        at.x += kChunk;
      }
    }
  }

  __device__ __forceinline__ void multiply(Sums& sums) {
    pin(sums);
    follow_previous_kernel();
    for (; ring_.step < boxes(); ++ring_.step) {
      const uint64_t dy = descriptor(dy_address(group_), kRowGroupBytes);
      const uint64_t x = descriptor(x_address(), kRowGroupBytes, geometry_.chunk_bytes);
      ring_.wait_full();
      wgmma_fence();
#pragma unroll
      for (int column = 0; column < kColumns; ++column) {
        wgmma<true, true>(sums, dy + column * kDepthStep<true>, x + column * (geometry_.column_bytes >> 4));
      }
      wgmma_commit();
      wgmma_wait<1>();
      ring_.release_previous(ring_.step > 0 && lane_ == 0);
    }
    wgmma_wait<0>();
    pin(sums);
  }

  // The sums leave through the ring's memory, in squares of 64 filters by 32 channels.
  __device__ __forceinline__ void store(const Sums& sums) const {
    constexpr int kSquares = kWidth / kFloatsPerRow;
    constexpr int kSumsPerSquare = kFloatsPerRow / 2;
    sync_numbered(kFirstFreeBarrier, kGroups * kGroupThreads);  // every warp has finished with the ring
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      const uint32_t staging = ring_.start + (group_ * kSquares + square) * kSquareBytes;
      const float* own = sums + square * kSumsPerSquare;
#pragma unroll
      for (int e = 0; e < kSumsPerSquare; e += 2) {
        const uint32_t rows_before = warp_ % kGroupWarps * 16 + e / 2 % 2 * 8;
        const uint32_t column = e / 4 * 8 + lane_ % 4 * 2;
        stage_pair(staging + rows_before * kRowBytes + swizzled(lane_ / 4, column * sizeof(float)), own[e], own[e + 1]);
      }
      fence_staged();
      sync_group(group_);
      if (leads_group()) tma_store(staging, arguments_.sums, destination(square * kFloatsPerRow));
    }
    if (leads_group()) tma_wait_for_reads<0>();
  }

  // Where the warpgroup's sums go, from place `n` along N on.
  __device__ __forceinline__ int4 destination(int n) const {
    constexpr int kTapsPerRow = 3;
    const int channel = job_.channel + (kStacked ? n % kChunk : n);
    const int tap = job_.tap + (kStacked ? n / kChunk * kTapsPerRow : 0);
    return {channel, tap, job_.filter + group_ * kChunk, job_.split};
  }

  const JobArguments& arguments_;
  const JobGeometry& geometry_;
  const int warp_ = uniform(threadIdx.x / 32);
  const int lane_ = threadIdx.x % 32;
  const int group_ = warp_ / kGroupWarps;
  Ring ring_{.barriers = shared_address(shared_memory()),
             .start = shared_address(shared_memory()) + kBarrierBytes,
             .slot_bytes = kJobSlotBytes,
             .log_slots = 2};
  Job job_;
};

template <int Groups, int Width, int Columns>
__global__ void __launch_bounds__(job_threads(Groups), 1) sum_jobs(const __grid_constant__ JobArguments arguments) {
  if constexpr (kCompiledArchitecture == 90) {
    JobWorker<JobVariant{Groups, Width, Columns}>(arguments).run();
  } else {
    __trap();
  }
}

}  // namespace kerf::kernels::hopper
