// The streams. Work on the main one runs as soon as it is queued, unless a graph is recording it. Work on the side
// stream is held back until something waits for it.
#include "emulator/stream.h"

#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "kerf/base/error.h"
#include "kerf/base/scoped_value.h"
#include "kerf/tensor/gpu.h"

#include "emulator/block.h"
#include "emulator/card.h"
#include "emulator/memory.h"
#include "emulator/traffic.h"

namespace kerf::emulator {
namespace {

std::vector<Work>* recording = nullptr;

struct SideStream {
  bool is_current = false;
  std::deque<Work> held;
  size_t released = 0;

  size_t end() const { return released + held.size(); }

  void release_up_to(size_t place) {
    const ScopedValue on_main_stream(is_current, false);
    while (released < place) {
      Work work = std::move(held.front());
      held.pop_front();
      ++released;
      enqueue(std::move(work));
    }
  }

  void drain_if_current() {
    if (is_current) release_up_to(end());
  }
} side_stream;

void check_extent(std::string_view name, gpu::Extent extent, gpu::Extent most) {
  const bool is_empty = extent.x == 0 || extent.y == 0 || extent.z == 0;
  require(!is_empty && extent.x <= most.x && extent.y <= most.y && extent.z <= most.z,
          "cannot launch a {} of {}x{}x{}: it must be from 1x1x1 to {}x{}x{}", name, extent.x, extent.y, extent.z,
          most.x, most.y, most.z);
}

void check_limits(const gpu::Launch& how) {
  check_extent("grid", how.grid, {0x7fffffff, 65535, 65535});
  check_extent("block", how.block, {1024, 1024, 64});
  const unsigned threads = how.block.x * how.block.y * how.block.z;
  require(threads <= 1024, "cannot launch a block of {} threads: the limit is 1024", threads);
  const size_t limit = gpu::properties().max_shared_bytes;
  require(how.shared_bytes <= limit, "cannot launch with {} bytes of shared memory: the limit is {}", how.shared_bytes,
          limit);
  if (how.starts_early) require_architecture(90, "a launch that starts early");
}

}  // namespace

void enqueue(Work work) {
  if (side_stream.is_current) {
    side_stream.held.push_back(std::move(work));
  } else if (recording != nullptr) {
    recording->push_back(std::move(work));
  } else {
    work();
  }
}

void launch(const gpu::Launch& how, std::function<void()> thread) {
  check_limits(how);
  enqueue([how, thread = std::move(thread)] { run_counted([&] { run_grid(how, thread); }); });
}

}  // namespace kerf::emulator

namespace kerf::gpu {

void copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  const bool writes_card = emulator::is_global(to, 1);
  const bool reads_card = emulator::is_global(from, 1);
  require(writes_card || reads_card, "a copy has neither end on the card");
  require(emulator::recording == nullptr || (writes_card && reads_card),
          "a copy of host memory cannot be captured: a replay would use that memory again");
  emulator::enqueue([=] {
    if (writes_card) emulator::check_global(to, bytes, 1);
    if (reads_card) emulator::check_global(from, bytes, 1);
    std::memmove(to, from, bytes);
  });
  if (!reads_card) emulator::side_stream.drain_if_current();  // the host may reuse its memory at once
}

void upload_aside(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

void fill(void* memory, uint8_t byte, size_t bytes) {
  if (bytes == 0) return;
  emulator::enqueue([=] {
    emulator::check_global(memory, bytes, 1);
    std::memset(memory, byte, bytes);
  });
}

void synchronize() {
  require(emulator::recording == nullptr, "cannot wait for the GPU while a graph is being captured");
  emulator::side_stream.drain_if_current();
  emulator::check_global_guards();
}

void* native_stream() { fail("NVIDIA's libraries do not run on the emulator"); }

std::function<void()> queue_on_side_stream(const std::function<void()>& work) {
  const ScopedValue side(emulator::side_stream.is_current, true);
  work();
  return [end = emulator::side_stream.end()] { emulator::side_stream.release_up_to(end); };
}

std::function<void()> capture(const std::function<void()>& work) {
  require(emulator::recording == nullptr, "a graph is already being captured");
  std::vector<emulator::Work> graph;
  const ScopedValue recording(emulator::recording, &graph);
  work();
  require(emulator::side_stream.held.empty(), "a capture ends without waiting for the side stream");
  return [graph = std::move(graph)] {
    for (const emulator::Work& node : graph) emulator::enqueue(node);
  };
}

}  // namespace kerf::gpu
