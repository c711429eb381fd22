// The GPU of a build without CUDA.
#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks/transport.h"

namespace kerf::gpu {
namespace {

[[noreturn]] void refuse() { fail("cannot use the GPU: {}", *why_unusable()); }

}  // namespace

std::optional<std::string> why_unusable() {
  return "this kerf was built without CUDA; install the CUDA toolkit, put nvcc on the PATH and run `make clean all`";
}

void select(int /*index*/) { refuse(); }
const Properties& properties() { refuse(); }
void* allocate(size_t /*bytes*/) { refuse(); }
void release(void* /*memory*/) {}
void copy(void* /*to*/, const void* /*from*/, size_t /*bytes*/) { refuse(); }
void upload_aside(void* /*to*/, const void* /*from*/, size_t /*bytes*/) { refuse(); }
void fill(void* /*memory*/, uint8_t /*byte*/, size_t /*bytes*/) { refuse(); }
void synchronize() { refuse(); }
void* native_stream() { refuse(); }
std::function<void()> queue_on_side_stream(const std::function<void()>& /*work*/) { refuse(); }
std::function<void()> capture(const std::function<void()>& /*work*/) { refuse(); }
TensorMap make_tensor_map(const TensorMapLayout& /*layout*/) { refuse(); }

}  // namespace kerf::gpu

namespace kerf::ranks {

std::unique_ptr<Transport> connect_cards(HostTransport& /*hosts*/) { gpu::refuse(); }
int visible_cards() { return 0; }

}  // namespace kerf::ranks
