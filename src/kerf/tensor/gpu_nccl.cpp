// NCCL between the cards. It is loaded when a job first needs it.
//
// All operations go through one communicator and one stream beside kerf's own: two communicators that run at once can
// deadlock. Events tie the streams together, which also draws the second one into a graph that is being captured.
#include <cuda_runtime.h>

#include "kerf/base/error.h"
#include "kerf/tensor/ranks/transport.h"

#ifdef KERF_NCCL
#include <vector>

#include <nccl.h>

#include "kerf/base/shared_library.h"
#include "kerf/tensor/gpu.h"

namespace kerf::ranks {
namespace {

void check_cuda(cudaError_t status) {
  require(status == cudaSuccess, "the GPU failed while working with other ranks: {}", cudaGetErrorString(status));
}

ncclDataType_t nccl_type(DType dtype) {
  if (dtype == DType::f32) return ncclFloat32;
  return dtype == DType::f64 ? ncclFloat64 : ncclInt64;
}

#define KERF_NCCL_CALL(name, ...) call<decltype(name)>(#name, __VA_ARGS__)

class Nccl : public Transport {
 public:
  explicit Nccl(HostTransport& hosts) {
    ncclUniqueId own{};
    if (hosts.in_job.index == 0) KERF_NCCL_CALL(ncclGetUniqueId, &own);
    std::vector<ncclUniqueId> ids(hosts.in_job.count);
    hosts.gather(&own, ids.data(), sizeof(own));
    KERF_NCCL_CALL(ncclCommInitRank, &communicator_, hosts.in_job.count, ids.front(), hosts.in_job.index);

    int least_urgent = 0;
    int most_urgent = 0;  // or a sum would wait until the backward pass leaves a multiprocessor idle
    check_cuda(cudaDeviceGetStreamPriorityRange(&least_urgent, &most_urgent));
    check_cuda(cudaStreamCreateWithPriority(&beside_, cudaStreamNonBlocking, most_urgent));
    check_cuda(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
  }

  ~Nccl() override {
    cudaDeviceSynchronize();
    destroy_(communicator_);
    cudaEventDestroy(event_);
    cudaStreamDestroy(beside_);
  }

  void sum(Values values) override {
    start_sum(values);
    finish_sums();
  }

  void start_sum(Values values) override {
    branch_off();
    KERF_NCCL_CALL(ncclAllReduce, values.data, values.data, static_cast<size_t>(values.count), nccl_type(values.dtype),
                   ncclSum, communicator_, beside_);
  }

  void finish_sums() override {
    if (std::exchange(has_branched_, false)) make_wait(main_, beside_);
  }

  void gather(const void* own, void* all, size_t bytes_each) override {
    branch_off();
    KERF_NCCL_CALL(ncclAllGather, own, all, bytes_each, ncclUint8, communicator_, beside_);
    finish_sums();
  }

 private:
  template <class Signature, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const ncclResult_t status = library_.function<Signature>(name)(arguments...);
    if (status == ncclSuccess) return;
    fail("NCCL failed in {}: {}. {}", name,
         library_.function<decltype(ncclGetErrorString)>("ncclGetErrorString")(status),
         library_.function<decltype(ncclGetLastError)>("ncclGetLastError")(communicator_));
  }

  void branch_off() {
    make_wait(beside_, main_);
    has_branched_ = true;
  }

  void make_wait(cudaStream_t waiting, cudaStream_t awaited) const {
    check_cuda(cudaEventRecord(event_, awaited));
    check_cuda(cudaStreamWaitEvent(waiting, event_));
  }

  SharedLibrary library_{"libnccl.so.2", "NCCL",
                         "Several GPUs need it: install libnccl2, or put its folder in LD_LIBRARY_PATH"};
  decltype(&ncclCommDestroy) destroy_ = library_.function<decltype(ncclCommDestroy)>("ncclCommDestroy");
  ncclComm_t communicator_ = nullptr;
  cudaStream_t main_ = static_cast<cudaStream_t>(gpu::native_stream());
  cudaStream_t beside_ = nullptr;
  cudaEvent_t event_ = nullptr;
  bool has_branched_ = false;
};

}  // namespace

std::unique_ptr<Transport> connect_cards(HostTransport& hosts) { return std::make_unique<Nccl>(hosts); }

}  // namespace kerf::ranks
#else
std::unique_ptr<kerf::ranks::Transport> kerf::ranks::connect_cards(HostTransport& /*hosts*/) {
  fail("several GPUs need NCCL, and this kerf was built without it; install libnccl-dev and run `make clean all`");
}
#endif

int kerf::ranks::visible_cards() {
  int cards = 0;
  return cudaGetDeviceCount(&cards) == cudaSuccess ? cards : 0;
}
