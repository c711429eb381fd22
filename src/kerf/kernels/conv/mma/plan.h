// Convolution on mma.sync, ldmatrix and cp.async alone, for every card from Ampere on. Operands are bf16, and a tensor
// has fewer than 2^31 elements. Each pass is a matrix product:
//
//   result[row][column] = sum over depth of a[row][depth] * b[column][depth]
//
//   pass              row        column     depth
//   forward           y's pixel  k          (tap, c)
//   input gradient    x's pixel  c          (tap, k)
//   weight gradient   k          (tap, c)   y's pixel
//
// The gather kernels handle every convolution, and fetch each pixel once per tap. The patch kernels handle 3 x 3
// filters at stride and dilation 1: they fetch a rectangle of pixels and its halo once, and the nine taps are nine
// offsets into it. This file is what the host knows of them.
#pragma once

#include <string>
#include <vector>

#include "kerf/kernels/conv/conv.h"
#include "kerf/tensor/gpu.h"

namespace kerf::kernels::mma {

constexpr int kSide = 3;  ///< of a patch kernel's filter
constexpr int kTaps = kSide * kSide;
constexpr int kHalo = kSide - 1;

struct Plan;

/// One compiled kernel.
struct Kernel {
  ConvPass pass;
  void (*run)(const Plan&, const ConvTensors&);
  /// Its twin for ConvTensors::pending. Only the kernels for the thinnest layers have one, and a forward
  /// one takes a single step.
  void (*run_pending)(const Plan&, const ConvTensors&) = nullptr;
  /// A block's product in one step. A patch kernel's taps are not counted.
  int rows;
  int columns;
  int depth;
  Size pixels;  ///< a patch kernel's tile of them; empty for a gather kernel
  int threads;
  int resident;  ///< blocks on one SM of an H100
  int stages;
  int stage_bytes;
  int epilogue_bytes;

  bool uses_patches() const { return pixels.area() > 0; }
};

/// Empty in a build without a GPU.
std::vector<Kernel> gather_kernels();
std::vector<Kernel> patch_kernels();
std::vector<Kernel> patch_weight_gradient_kernels();

/// One pass over one layer, ready to launch.
struct Plan {
  ConvShape shape;
  const Kernel* kernel;
  int pixel_tiles = 0;
  int steps = 0;  ///< of a block; for a strided input gradient, of all its phases together
  gpu::Launch launch;

  /// Of the weight gradient's pixels. Each split writes its own copy of dw.
  int splits() const { return static_cast<int>(launch.grid.z); }
};

/// How many of a patch kernel's tiles lie down and across one image.
Size tiles_per_image(const ConvShape& shape, const Kernel& kernel);

}  // namespace kerf::kernels::mma
