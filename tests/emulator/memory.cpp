#include "emulator/memory.h"

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"

namespace kerf::emulator {
namespace {

constexpr size_t kGuardBytes = 1024;
constexpr std::align_val_t kAlignment{256};

using Guard = std::array<uint16_t, kGuardBytes / 2>;

// Signalling NaNs of bf16 and f32, which any arithmetic changes. They differ from one block to the next, so that a
// copy from guard to guard shows too.
const Guard& next_guard() {
  static const auto guards = [] {
    std::array<Guard, 63> all{};
    uint16_t nan = 0x7f81;
    for (Guard& guard : all) guard.fill(nan++);
    return all;
  }();
  static size_t count = 0;
  return guards[count++ % guards.size()];
}

struct Guarded {
  std::byte* start = nullptr;
  size_t bytes = 0;
  const Guard* guard = nullptr;

  void write_guards() const {
    std::memcpy(start - kGuardBytes, guard, kGuardBytes);
    std::memcpy(start + bytes, guard, kGuardBytes);
  }
  bool is_intact() const {
    return std::memcmp(start - kGuardBytes, guard, kGuardBytes) == 0 &&
           std::memcmp(start + bytes, guard, kGuardBytes) == 0;
  }
  bool holds(const void* memory, size_t count) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(start);
    return offset < bytes && count <= bytes - offset;
  }
};

struct Heap {
  std::mutex mutex;
  std::map<const void*, Guarded> blocks;
  size_t used_bytes = 0;
  std::optional<size_t> damaged_bytes;  // the size of a block whose guards were found written

  void inspect(const Guarded& block) {
    if (block.is_intact()) return;
    damaged_bytes = block.bytes;
    block.write_guards();
  }
};

Heap& heap() {
  static auto* const lasting = new Heap;  // static tensors may be released after it would be destroyed
  return *lasting;
}

// A kernel's copies alternate between a few tensors, so remembering them spares nearly every search.
std::array<Guarded, 4> recent_blocks;
size_t recent_count = 0;

constexpr uint32_t kSharedWindowStart = 1024;  // as on a card, which reserves the first KiB
constexpr size_t kMaxSharedBytes = 256 * 1024;
alignas(1024) std::array<std::byte, kMaxSharedBytes + 2 * kGuardBytes> shared_storage;
Guarded shared{.start = shared_storage.data() + kGuardBytes};

}  // namespace

void poison(void* memory, size_t bytes) { std::memset(memory, 0xff, bytes); }

bool is_global(const void* memory, size_t bytes) {
  for (const Guarded& block : recent_blocks) {
    if (block.holds(memory, bytes)) return true;
  }
  const std::scoped_lock lock(heap().mutex);
  const auto after = heap().blocks.upper_bound(memory);
  if (after == heap().blocks.begin()) return false;
  const Guarded& block = std::prev(after)->second;
  if (!block.holds(memory, bytes)) return false;
  recent_blocks[recent_count++ % recent_blocks.size()] = block;
  return true;
}

void check_global(const void* memory, size_t bytes, size_t alignment) {
  if (!is_global(memory, bytes)) fail("an access of {} bytes lies outside every block of global memory", bytes);
  if ((reinterpret_cast<uintptr_t>(memory) & (alignment - 1)) != 0) {
    fail("a global address is not aligned to {} bytes", alignment);
  }
}

void check_global_guards() {
  const std::scoped_lock lock(heap().mutex);
  for (const auto& [start, block] : heap().blocks) heap().inspect(block);
  if (const std::optional<size_t> bytes = std::exchange(heap().damaged_bytes, std::nullopt)) {
    fail("a kernel wrote outside a block of {} bytes of global memory", *bytes);
  }
}

std::byte* shared_base() { return shared.start; }

uint32_t shared_address_of(const void* pointer) {
  const ptrdiff_t offset = static_cast<const std::byte*>(pointer) - shared.start;
  if (offset < 0 || std::cmp_greater(offset, shared.bytes)) fail("a pointer does not point into shared memory");
  return kSharedWindowStart + offset;
}

std::byte* shared_at(uint32_t address, size_t bytes, size_t alignment) {
  const int64_t offset = int64_t{address} - kSharedWindowStart;
  if (offset < 0 || offset + bytes > shared.bytes) {
    fail("{} bytes at offset {} lie outside the block's {} bytes of shared memory", bytes, int64_t{offset},
         shared.bytes);
  }
  if ((address & (alignment - 1)) != 0) fail("shared address {} is not aligned to {} bytes", address, alignment);
  return shared.start + offset;
}

void reset_shared(size_t bytes) {
  shared.bytes = bytes;
  shared.guard = &next_guard();
  poison(shared.start, bytes);
  shared.write_guards();
}

void check_shared_guards() {
  require(shared.is_intact(), "a kernel wrote outside its {} bytes of shared memory", shared.bytes);
}

}  // namespace kerf::emulator

namespace kerf::gpu {

void* allocate(size_t bytes) {
  using namespace emulator;
  const std::scoped_lock lock(heap().mutex);
  if (bytes > properties().memory_bytes - heap().used_bytes) return nullptr;
  auto* memory = static_cast<std::byte*>(::operator new(bytes + 2 * kGuardBytes, kAlignment));
  const Guarded block{.start = memory + kGuardBytes, .bytes = bytes, .guard = &next_guard()};
  poison(block.start, bytes);
  block.write_guards();
  heap().blocks.emplace(block.start, block);
  heap().used_bytes += bytes;
  return block.start;
}

void release(void* memory) {
  using namespace emulator;
  const std::scoped_lock lock(heap().mutex);
  const Guarded block = heap().blocks.at(memory);
  heap().inspect(block);  // destructors call this, so the next synchronize() reports the damage
  heap().blocks.erase(memory);
  heap().used_bytes -= block.bytes;
  recent_blocks = {};
  ::operator delete(block.start - kGuardBytes, kAlignment);
}

}  // namespace kerf::gpu
