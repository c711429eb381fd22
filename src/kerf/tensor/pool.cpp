#include "kerf/tensor/pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include <sys/mman.h>

#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"

namespace kerf {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr size_t kMebibyte = size_t{1} << 20;
// A smaller tensor has a block to itself. It would pin a large one, and the tests' overruns would go unseen.
constexpr size_t kLeastShared = kMebibyte;
constexpr size_t kSharedAlignment = 1024;

struct Usage {
  std::atomic<size_t> held;
  std::atomic<size_t> peak;
};

Usage& usage(Device device) {
  static std::array<Usage, 2> by_device;
  return by_device[static_cast<int>(device)];
}

// Touching fresh memory takes a fault for each page, which is a tenth of a short command unless the pages are huge.
void ask_for_huge_pages(void* block, size_t bytes) {
  constexpr size_t kHugePage = 2 * kMebibyte;
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr) madvise(block, bytes, MADV_HUGEPAGE);
}

void* system_allocate(Device device, size_t bytes) {
  if (device == Device::cuda) return gpu::allocate(bytes);
  void* block = ::operator new(bytes, kCacheLine, std::nothrow);
  if (block != nullptr) ask_for_huge_pages(block, bytes);
  return block;
}

void system_release(Device device, void* block) {
  if (device == Device::cuda) {
    gpu::release(block);
  } else {
    ::operator delete(block, kCacheLine);
  }
}

}  // namespace

Pool::~Pool() { trim(); }

std::shared_ptr<Pool>& Pool::current(Device device) {
  // Never destroyed: at exit the CUDA runtime may be gone before it.
  static auto* const pools = new std::array{std::make_shared<Pool>(Device::cpu), std::make_shared<Pool>(Device::cuda)};
  return (*pools)[static_cast<int>(device)];
}

const std::shared_ptr<Pool>& Pool::side() {
  if (!side_) {
    side_ = std::make_shared<Pool>(device_, keeps_all_);
    side_->main_ = weak_from_this();
  }
  return side_;
}

std::shared_ptr<std::byte> Pool::allocate(size_t bytes) {
  bytes = bytes >= kLeastShared ? round_up(bytes, kSharedAlignment) : std::max<size_t>(bytes, 1);
  std::byte* block = take_free_range(bytes);
  if (block == nullptr) block = allocate_new_block(bytes);

  const std::scoped_lock lock(mutex_);
  used_bytes_ += bytes;
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_);
  return {block, [pool = shared_from_this(), bytes](std::byte* freed) {
            const std::scoped_lock returning(pool->mutex_);
            pool->free_.give_back({freed, bytes});
            pool->used_bytes_ -= bytes;
          }};
}

void Pool::trim() {
  if (side_) side_->trim();
  const std::scoped_lock lock(mutex_);
  for (const FreeRanges::Range block : free_.take_free_blocks()) {
    system_release(device_, block.data());
    usage(device_).held -= block.size();
  }
}

size_t Pool::peak_bytes(Device device) { return usage(device).peak; }

std::byte* Pool::take_free_range(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return free_.take(bytes, bytes >= kLeastShared ? SIZE_MAX : 0);
}

std::byte* Pool::allocate_new_block(size_t bytes) {
  // Images of many sizes leave blocks that nobody asks for again.
  const bool is_hoarding = [&] {
    const std::scoped_lock lock(mutex_);
    return free_.free_bytes() > 2 * most_used_bytes_ + 64 * kMebibyte;
  }();
  if (is_hoarding && !keeps_all_) trim();

  void* block = system_allocate(device_, bytes);
  if (block == nullptr && !keeps_all_) {
    const std::shared_ptr<Pool> main = main_.lock();
    (main ? *main : *this).trim();
    block = system_allocate(device_, bytes);
  }
  Usage& total = usage(device_);
  if (block == nullptr) {
    const std::string available =
        device_ == Device::cuda ? fmt::format(" of its {}", gpu::properties().memory_bytes / kMebibyte) : "";
    fail("{} is out of memory: kerf holds {}{} MiB and needs {} more. Use a smaller --batch, --crop, --size or --tile",
         device_ == Device::cuda ? "the GPU" : "this machine", total.held / kMebibyte, available,
         ceil_div(bytes, kMebibyte));
  }
  total.peak = std::max<size_t>(total.peak, total.held += bytes);
  const FreeRanges::Range range(static_cast<std::byte*>(block), bytes);
  const std::scoped_lock lock(mutex_);
  free_.add_block(range);
  return range.data();
}

}  // namespace kerf
