// Kernels whose traffic is easy to work out by hand. `memory` is f32 [4096] on the GPU.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::ladders::probes {

/// Thread i of one block reads float `first + i * stride`, `times` times over.
struct Reading {
  unsigned threads = 32;
  int first = 0;
  int stride = 1;
  int times = 1;
};

void read(const Tensor& memory, Reading reading);
/// In each of 4 rounds a warp reads 32 adjacent floats, and then 32 more. Lane i skips the second read of round i.
void read_with_gaps(const Tensor& memory);
/// Each thread of 2 blocks of 64 adds 1 to a float of its own, by way of shared memory.
void increment(const Tensor& memory);
/// Each lane of a warp loads a pack of bf16, and stores it as a pack of floats.
void widen_packs(const Tensor& memory);
/// Each lane of a warp adds to one of two neighbouring global counters, and to a shared one.
void add_atomically(const Tensor& memory);

// In the last two, one thread also writes a float.

/// Each lane of a warp starts two copies of 16 bytes. Of the first, only lanes 0 to 7 are valid.
void copy_asynchronously(const Tensor& memory);
/// Loads a box of 8 rows of 128 bytes, of which 2 lie above the tensor, and stores it where all 8 lie inside.
void copy_box(const Tensor& memory);

}  // namespace kerf::ladders::probes
