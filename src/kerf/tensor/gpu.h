// All that kerf asks of the CUDA runtime. A process drives one card, and queues its work on one stream unless told.
// Three files implement it: gpu_cuda.cpp, gpu_absent.cpp for a build without CUDA, and the emulator in tests/.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "kerf/tensor/dtype.h"

namespace kerf::gpu {

struct Properties {
  std::string name;
  /// The architecture of the code that this card runs: 75, 80 or 90. A Blackwell card runs the sm_80 code.
  int architecture = 0;
  int multiprocessors = 0;
  size_t max_shared_bytes = 0;  ///< of one block
  size_t memory_bytes = 0;
};

/// Why no card can be used, with the remedy; nothing if one can.
std::optional<std::string> why_unusable();
/// Picks the card. Call it before any other work; without it, the first is used.
void select(int index);
const Properties& properties();

/// Null if the card's memory is exhausted. Aligned to 256 bytes.
void* allocate(size_t bytes);
void release(void* memory);

/// Queues a copy between host and card in either direction, or within the card. Host memory that is read may be
/// reused at once; host memory that is written holds the result after synchronize().
void copy(void* to, const void* from, size_t bytes);
/// Copies from the host beside the stream, and returns when the bytes are on the card. Any thread may call it, while
/// kernels run, for memory that no queued work touches.
void upload_aside(void* to, const void* from, size_t bytes);
void fill(void* memory, uint8_t byte, size_t bytes);
/// Waits for all queued work.
void synchronize();
/// The cudaStream_t, for NVIDIA's libraries to queue their work on.
void* native_stream();

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct Launch {
  Extent grid;
  Extent block;
  size_t shared_bytes = 0;
  /// Hopper: the kernel may start while the previous one drains, and waits for it in follow_previous_kernel().
  bool starts_early = false;
};

/// Kernels call the typed launch() of kernels/ptx/cuda.cuh, which ends here.
void launch(const void* kernel, const Launch& how, void** arguments);

/// Queues `work` on a second stream, where it follows all that is queued so far and runs beside all that comes later.
/// Calling the result makes later work wait for it, which must happen before a capture ends.
std::function<void()> queue_on_side_stream(const std::function<void()>& work);

/// Records what `work` queues, without running it. Each call of the result queues all of it as one CUDA graph.
std::function<void()> capture(const std::function<void()>& work);

/// Tells Hopper's copy engine (TMA) how to cut boxes from a tensor. Opaque; kernels take it by value.
struct alignas(64) TensorMap {
  std::array<uint64_t, 16> bits;
};

/// Axes run innermost first. A box lands densely in shared memory, under the 128-byte swizzle.
struct TensorMapLayout {
  const void* data = nullptr;
  DType dtype = DType::bf16;
  std::array<int, 4> sizes{};
  std::array<int64_t, 3> pitches{};      ///< of the three outer axes, in elements; they need not increase
  std::array<int, 4> box{};              ///< the elements taken along each axis
  std::array<int, 4> steps{1, 1, 1, 1};  ///< the distance between them
};

TensorMap make_tensor_map(const TensorMapLayout& layout);

}  // namespace kerf::gpu
