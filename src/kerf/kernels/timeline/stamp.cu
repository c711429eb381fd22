#include "kerf/kernels/timeline/stamp.h"

#ifdef __CUDACC__
#include <nvtx3/nvToolsExt.h>
#endif

#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/ptx/clock.cuh"

namespace kerf::kernels {
namespace {

struct WriteTime {
  int64_t* slot;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int /*column*/) const { *slot = nanoseconds_now(); }
};

}  // namespace

void stamp(const Tensor& slot) { for_each(slot.device(), {}, WriteTime{slot.data<int64_t>()}); }

#ifdef __CUDACC__
void open_named_range(const std::string& name) { nvtxRangePushA(name.c_str()); }
void close_named_range() { nvtxRangePop(); }
#else
void open_named_range(const std::string& /*name*/) {}
void close_named_range() {}
#endif

}  // namespace kerf::kernels
