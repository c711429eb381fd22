#include "kerf/tensor/device.h"

#include <algorithm>
#include <fstream>

#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/base/files.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks/job.h"

namespace kerf {
namespace {

// Asks the PCI bus, which knows even when there is no driver.
bool has_nvidia_card() {
  std::error_code absent;
  for (const fs::directory_entry& device : fs::directory_iterator("/sys/bus/pci/devices", absent)) {
    std::string vendor;
    std::string kind;
    std::ifstream(device.path() / "vendor") >> vendor;
    std::ifstream(device.path() / "class") >> kind;
    if (vendor == "0x10de" && kind.starts_with("0x03")) return true;
  }
  return false;
}

Device pick_device(const std::string& request) {
  if (request == "cpu") return Device::cpu;
  if (request == "auto") {
    const std::optional<std::string> obstacle = gpu::why_unusable();
    if (obstacle && has_nvidia_card()) warn("using the CPU, though there is an NVIDIA card: {}", *obstacle);
    if (obstacle) return Device::cpu;
    return pick_device("cuda");
  }
  const std::vector<std::string> parts = split(request, ':');
  const int index = parts.size() == 1 ? 0 : parse_number<int>(parts[1]).value_or(-1);
  require<UsageError>(parts[0] == "cuda" && parts.size() <= 2 && index >= 0,
                      "--device: expected auto, cpu, cuda or cuda:N, got '{}'", request);
  gpu::select(index + ranks::own_card());
  if (const std::optional<std::string> obstacle = gpu::why_unusable()) fail("cannot use the GPU: {}", *obstacle);
  return Device::cuda;
}

}  // namespace

Device choose_device(const std::string& request) {
  const Device device = pick_device(request);
  ranks::connect(device);
  return device;
}

std::string describe(Device device) {
  if (device == Device::cuda) return gpu::properties().name;
  const int threads = omp_get_max_threads();
  return fmt::format("CPU ({} thread{})", threads, threads == 1 ? "" : "s");
}

size_t memory_bytes(Device device) {
  if (device == Device::cuda) return gpu::properties().memory_bytes;
  const size_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  size_t container_limit = 0;
  const bool is_limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> container_limit);
  size_t bytes = (is_limited ? std::min(installed, container_limit) : installed) / ranks::on_machine().count;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {  // as `ulimit` and batch schedulers set them
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min<size_t>(bytes, limit.rlim_cur);
  }
  return bytes;
}

void synchronize(Device device) {
  if (device == Device::cuda) gpu::synchronize();
}

}  // namespace kerf
