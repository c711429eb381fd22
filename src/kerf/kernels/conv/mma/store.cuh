// The end of a forward pass or an input gradient: from a block's sums in registers to bf16 in global memory.
#pragma once

#include "kerf/kernels/conv/epilogue.cuh"
#include "kerf/kernels/conv/mma/pending_norm.cuh"
#include "kerf/kernels/conv/mma/plan.h"
#include "kerf/kernels/tiles/warp_tiles.cuh"

namespace kerf::kernels::mma {

constexpr int kNoPixel = -1;

struct Output {
  bf16* data;
  int channels;
  const float* bias = nullptr;  ///< forward, optional
  float2* moments = nullptr;    ///< optional: [pixel tiles][channels], of the values as stored
  VectorEpilogue epilogue;      ///< forward
  bool accumulate = false;      ///< input gradient
};

/// What the plan's pass writes. It makes room for the moments, if they are asked for.
inline Output prepare_output(const Plan& plan, const ConvTensors& tensors) {
  Output out{.data = tensors.y.data<bf16>(),
             .channels = plan.shape.filters,
             .bias = tensors.epilogue.bias.data<float>(),
             .epilogue = VectorEpilogue::of(tensors.epilogue)};
  if (plan.kernel->pass == ConvPass::input_gradient) {
    out = {.data = tensors.x.data<bf16>(), .channels = plan.shape.channels, .accumulate = tensors.accumulate};
  }
  if (tensors.moments != nullptr) {
    *tensors.moments = Tensor::empty({plan.pixel_tiles, out.channels, 2}, DType::f32, Device::cuda);
    out.moments = reinterpret_cast<float2*>(tensors.moments->data<float>());
  }
  return out;
}

/// Which tile of the output a block has. Blocks that read the same pixels are neighbours in the grid, so that all but
/// the first find them in L2.
struct BlockPlace {
  int pixel_tile;
  int first_channel;

  __device__ BlockPlace(int channels, int tile_channels, unsigned block = blockIdx.x) {
    const unsigned channel_tiles = ceil_div(channels, tile_channels);
    pixel_tile = block / channel_tiles;
    first_channel = block % channel_tiles * tile_channels;
  }
};

/// One thread's sums of values and of their products with factors, for the channels of one vector.
struct Moments {
  float2 channels[kVector] = {};

  __device__ __forceinline__ void add(const Pack& values, const Pack& factors) {
#pragma unroll
    for (int i = 0; i < kVector; ++i) {
      channels[i].x += values[i];
      channels[i].y += values[i] * factors[i];
    }
  }

  /// Adds up the block's moments in a fixed order, first within warps, and returns those of column threadIdx.x.
  template <class Result>
  __device__ __forceinline__ float2 block_total(float2* scratch) const {
    constexpr int kVectors = Result::kColumns / kVector;
#pragma unroll
    for (int i = 0; i < kVector; ++i) {
      float2 sum = channels[i];
#pragma unroll
      for (int distance = kVectors; distance < kWarp; distance *= 2) {
        sum.x += __shfl_xor_sync(~0U, sum.x, distance);
        sum.y += __shfl_xor_sync(~0U, sum.y, distance);
      }
      if (lane_index() < kVectors) scratch[warp_index() * Result::kColumns + lane_index() * kVector + i] = sum;
    }
    __syncthreads();
    float2 total{};
    if (threadIdx.x >= Result::kColumns) return total;
#pragma unroll
    for (int warp = 0; warp < Result::kWarps; ++warp) {
      const float2 sum = scratch[warp * Result::kColumns + threadIdx.x];
      total.x += sum.x;
      total.y += sum.y;
    }
    return total;
  }
};

/// Rounds a tile to bf16 and passes it through shared memory, so that it leaves in whole vectors. A thread stores the
/// same channels of one row in each round. pixel_of(row) is the row's pixel in the output, or kNoPixel.
template <class Result>
class TileWriter {
 public:
  static constexpr int kSharedBytes =
      Result::kColumns * (Result::kRows * sizeof(bf16) + Result::kWarps * sizeof(float2));

  __device__ TileWriter(const Output& out, BlockPlace place) : out_(out), place_(place) {}

  template <class PixelOf>
  __device__ __forceinline__ void write_activations(Result& result, PixelOf pixel_of) const {
    if (out_.bias != nullptr) add_bias(result);
    stage(result);
    if (out_.epilogue.has_work()) {
      write_through(out_.epilogue, pixel_of);
      return;
    }
    Moments moments;
    for_each_vector(pixel_of, [&](int, int at, const Bf16Pairs& values) {
      vector_at(at) = values;
      if (out_.moments != nullptr) moments.add(unpack(values), unpack(values));
    });
    if (out_.moments != nullptr) leave(moments);
  }

  template <class PixelOf>
  __device__ __forceinline__ void write_gradients(Result& result, PixelOf pixel_of) const {
    stage(result);
    if (out_.accumulate) {
      write_through({.residual = out_.data}, pixel_of);
    } else {
      for_each_vector(pixel_of, [&](int, int at, const Bf16Pairs& values) { vector_at(at) = values; });
    }
  }

  /// Overwrites, and leaves the two sums that the backward pass of the BatchNorm needs.
  template <class PixelOf>
  __device__ __forceinline__ void write_summed_gradients(Result& result, PixelOf pixel_of,
                                                         const PendingNorm& norm) const {
    stage(result);
    Bf16Pairs inputs[kRounds] = {};
    for_each_vector(pixel_of, [&](int round, int at, const Bf16Pairs&) {
      inputs[round] = *reinterpret_cast<const Bf16Pairs*>(norm.x + at);
    });
    const PackAffine affine = norm.affine.at(min(own_channel(), out_.channels - kVector));
    Moments sums;
    for_each_vector(pixel_of, [&](int round, int at, const Bf16Pairs& values) {
      vector_at(at) = values;
      const Pack centred = affine.centre(unpack(inputs[round]));
      sums.add(activate_backward(Activation::relu, affine.apply(centred), unpack(values)), centred);
    });
    leave(sums);
  }

 private:
  using Staging = Swizzled<Result::kRows, Result::kColumns>;
  static constexpr int kThreadsDown = Result::kThreads / Staging::kVectors;
  static constexpr int kRounds = Result::kRows / kThreadsDown;
  static_assert(kWarp % Staging::kVectors == 0 && Result::kColumns <= Result::kThreads);

  __device__ __forceinline__ void add_bias(Result& result) const {
    result.for_each_pair([&](unsigned, unsigned column, float2& pair) {
      const int channel = min(place_.first_channel + static_cast<int>(column), out_.channels - 2);
      pair.x += out_.bias[channel];
      pair.y += out_.bias[channel + 1];
    });
  }

  __device__ __forceinline__ static void stage(Result& result) {
    result.for_each_pair([](unsigned row, unsigned column, float2 pair) {
      const unsigned offset = Staging::offset(row, column / kVector) + column % kVector * sizeof(bf16);
      *reinterpret_cast<uint32_t*>(shared_memory() + offset) = pack_bf16(pair.x, pair.y);
    });
    __syncthreads();
  }

  __device__ __forceinline__ void leave(const Moments& moments) const {
    const float2 total = moments.block_total<Result>(reinterpret_cast<float2*>(shared_memory() + Staging::kBytes));
    const int channel = place_.first_channel + threadIdx.x;
    if (threadIdx.x < Result::kColumns && channel < out_.channels) {
      out_.moments[place_.pixel_tile * out_.channels + channel] = total;
    }
  }

  __device__ __forceinline__ int own_channel() const {
    return place_.first_channel + threadIdx.x % Staging::kVectors * kVector;
  }

  __device__ __forceinline__ Bf16Pairs& vector_at(int at) const {
    return *reinterpret_cast<Bf16Pairs*>(out_.data + at);
  }

  template <class PixelOf>
  __device__ __forceinline__ void write_through(const VectorEpilogue& epilogue, PixelOf pixel_of) const {
    Bf16Pairs fetched[kRounds] = {};
    for_each_vector(pixel_of, [&](int round, int at, const Bf16Pairs&) { fetched[round] = epilogue.fetch(at); });
    for_each_vector(pixel_of, [&](int round, int at, const Bf16Pairs& values) {
      epilogue.finish(out_.data + at, values, fetched[round]);
    });
  }

  // Calls visit(round, its element in the output, the staged vector) for those of this thread that lie in the output.
  template <class PixelOf, class Visit>
  __device__ __forceinline__ void for_each_vector(PixelOf pixel_of, Visit visit) const {
    const unsigned vector = threadIdx.x % Staging::kVectors;
    const int channel = own_channel();
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const unsigned row = round * kThreadsDown + threadIdx.x / Staging::kVectors;
      const Bf16Pairs values = *reinterpret_cast<const Bf16Pairs*>(shared_memory() + Staging::offset(row, vector));
      const int pixel = pixel_of(row);
      if (pixel == kNoPixel || channel >= out_.channels) continue;
      visit(round, pixel * out_.channels + channel, values);
    }
  }

  Output out_;
  BlockPlace place_;
};

}  // namespace kerf::kernels::mma
