// With gpu_nccl.cpp, the only file that calls the CUDA runtime.
#include <algorithm>
#include <memory>
#include <utility>

#include <cuda.h>
#include <cuda_runtime.h>

#include "kerf/base/error.h"
#include "kerf/base/scoped_value.h"
#include "kerf/tensor/gpu.h"

namespace kerf::gpu {
namespace {

int selected_card = 0;
thread_local bool is_on_side_stream = false;
int side_jobs = 0;  // that the main stream has not waited for
bool follows_side_job = false;

void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) fail("the GPU failed while {}: {}", doing, cudaGetErrorString(status));
}

cudaStream_t new_stream() {
  cudaStream_t fresh = nullptr;
  check(cudaStreamCreateWithFlags(&fresh, cudaStreamNonBlocking), "starting");
  return fresh;
}

cudaStream_t stream() {
  static auto* const main = new_stream();
  static auto* const side = new_stream();
  return is_on_side_stream ? side : main;
}

using Event = std::shared_ptr<CUevent_st>;

Event mark_queued_work() {
  cudaEvent_t created = nullptr;
  check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "ordering its streams");
  Event event(created, cudaEventDestroy);
  check(cudaEventRecord(created, stream()), "ordering its streams");
  return event;
}

void queue_wait_for(const Event& event) { check(cudaStreamWaitEvent(stream(), event.get()), "ordering its streams"); }

// A kernel that starts early holds multiprocessors while it waits, which would starve the other stream.
bool may_start_early() { return !std::exchange(follows_side_job, false) && side_jobs == 0 && !is_on_side_stream; }

dim3 to_dim3(Extent extent) { return {extent.x, extent.y, extent.z}; }

Properties read_properties() {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, selected_card), "starting");
  const int capability = card.major * 10 + card.minor;
  return {.name = card.name,
          .architecture = capability == 90 ? 90 : std::min(capability, 80),
          .multiprocessors = card.multiProcessorCount,
          .max_shared_bytes = card.sharedMemPerBlockOptin,
          .memory_bytes = card.totalGlobalMem};
}

// Looked up at run time, so that the program starts where there is no driver.
auto* tensor_map_encoder() {
  void* entry = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000, cudaEnableDefault), "starting");
#else
  check(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &entry, cudaEnableDefault), "starting");
#endif
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry);
}

}  // namespace

std::optional<std::string> why_unusable() {
  int cards = 0;
  const cudaError_t status = cudaGetDeviceCount(&cards);
  if (status == cudaSuccess) {
    const Properties card = read_properties();
    if (card.architecture >= 75) return std::nullopt;
    return fmt::format("the {} is too old; kerf needs a Turing card (sm_75) or a later one", card.name);
  }
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver serves CUDA {}, and this kerf was built with CUDA {}; update the driver{}",
                       driver / 1000, CUDART_VERSION / 1000, CUDART_VERSION / 1000 == 13 ? " to 580 or later" : "");
  }
  return fmt::format("{}; check nvidia-smi and CUDA_VISIBLE_DEVICES", cudaGetErrorString(status));
}

void select(int index) {
  int cards = 0;
  if (cudaGetDeviceCount(&cards) != cudaSuccess) fail("cannot use the GPU: {}", why_unusable().value_or(""));
  require(index < cards, "there is no cuda:{}; this machine has {} GPU(s), counted from 0", index, cards);
  check(cudaSetDevice(index), "starting");
  selected_card = index;
}

const Properties& properties() {
  static const Properties card = read_properties();
  return card;
}

void* allocate(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // clears it
    return nullptr;
  }
  check(status, "allocating");
  return memory;
}

void release(void* memory) { cudaFree(memory); }

void copy(void* to, const void* from, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copying");
}

void upload_aside(void* to, const void* from, size_t bytes) {
  check(cudaSetDevice(selected_card), "copying");  // each thread starts on the first card
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread), "copying");
  check(cudaStreamSynchronize(cudaStreamPerThread), "copying");
}

void fill(void* memory, uint8_t byte, size_t bytes) {
  check(cudaMemsetAsync(memory, byte, bytes, stream()), "filling memory");
}

void synchronize() { check(cudaStreamSynchronize(stream()), "running kernels"); }

void* native_stream() { return stream(); }

void launch(const void* kernel, const Launch& how, void** arguments) {
  constexpr size_t kSharedBytesByDefault = 48 * 1024;
  if (how.shared_bytes > kSharedBytesByDefault) {
    // The card's whole allowance, so that no launch lowers the limit under a graph that holds a larger one.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    const int allowance = static_cast<int>(properties().max_shared_bytes - attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, allowance), "loading a kernel");
  }
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = to_dim3(how.grid),
                                  .blockDim = to_dim3(how.block),
                                  .dynamicSmemBytes = how.shared_bytes,
                                  .stream = stream(),
                                  .attrs = &early,
                                  .numAttrs = may_start_early() && how.starts_early ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, kernel, arguments), "launching a kernel");
}

std::function<void()> queue_on_side_stream(const std::function<void()>& work) {
  const Event earlier = mark_queued_work();
  const ScopedValue side(is_on_side_stream, true);
  queue_wait_for(earlier);
  work();
  ++side_jobs;
  return [done = mark_queued_work()] {
    queue_wait_for(done);
    --side_jobs;
    follows_side_job = true;
  };
}

std::function<void()> capture(const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "capturing");  // relaxed allows cudaMalloc
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream(), &graph), "capturing");
  const std::shared_ptr<CUgraph_st> recording(graph, cudaGraphDestroy);

  cudaGraphExec_t executable = nullptr;
  // Without the flag, NCCL's kernels would lose the priority of the stream that they were captured from.
  check(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority),
        "preparing a graph");
  return [owned = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(owned.get(), stream()), "launching a graph");
  };
}

TensorMap make_tensor_map(const TensorMapLayout& layout) {
  static auto* const encode = tensor_map_encoder();
  std::array<cuuint64_t, 4> sizes{};
  std::array<cuuint64_t, 3> pitches{};
  std::array<cuuint32_t, 4> spans{};
  std::array<cuuint32_t, 4> steps{};
  for (int axis = 0; axis < 4; ++axis) {
    sizes[axis] = layout.sizes[axis];
    spans[axis] = layout.box[axis] * layout.steps[axis];
    steps[axis] = layout.steps[axis];
    if (axis > 0) pitches[axis - 1] = layout.pitches[axis - 1] * size_of(layout.dtype);
  }
  const auto type = layout.dtype == DType::f32 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  CUtensorMap map;
  const CUresult status = encode(&map, type, 4, const_cast<void*>(layout.data), sizes.data(), pitches.data(),
                                 spans.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  require(status == CUDA_SUCCESS, "the GPU's driver refused a tensor map (error {})", static_cast<int>(status));
  return bit_cast<TensorMap>(map);
}

}  // namespace kerf::gpu
