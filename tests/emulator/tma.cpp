#include "emulator/tma.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kerf/base/error.h"

#include "emulator/block.h"
#include "emulator/card.h"
#include "emulator/mbarrier.h"
#include "emulator/memory.h"
#include "emulator/traffic.h"

namespace kerf::emulator {
namespace {

using Layout = gpu::TensorMapLayout;

constexpr int kRowBytes = 128;
constexpr int kPartBytes = 16;  // what the swizzle moves as one
constexpr uint64_t kMapSignature = 0x70616d726f736e65;

// The limits that cuTensorMapEncodeTiled documents.
void check_layout(const Layout& layout) {
  const int64_t element = size_of(layout.dtype);
  int64_t last = layout.sizes[0] - 1;
  for (int axis = 0; axis < 4; ++axis) {
    const int span = layout.box[axis] * layout.steps[axis];
    require(layout.sizes[axis] >= 1, "a tensor map's axis {} is empty", axis);
    require(layout.steps[axis] >= 1 && layout.steps[axis] <= 8, "a box cannot step by {}", layout.steps[axis]);
    require(span >= 1 && span <= 256, "a box cannot span {} elements", span);
    if (axis == 0) continue;
    const int64_t pitch = layout.pitches[axis - 1] * element;
    require(pitch > 0 && pitch % 16 == 0 && pitch < int64_t{1} << 40, "a tensor map's pitch cannot be {} bytes", pitch);
    last += (layout.sizes[axis] - 1) * layout.pitches[axis - 1];
  }
  require(layout.dtype == DType::bf16 || layout.dtype == DType::f32, "a tensor map holds bf16 or f32");
  require(layout.box[0] * element == kRowBytes && layout.steps[0] == 1, "a box's rows must be 128 adjacent bytes");
  check_global(layout.data, (last + 1) * element, 16);
}

class Box {
 public:
  Box(uint32_t address, const gpu::TensorMap& map, Coordinates at) : address_(address), at_(at) {
    require(map.bits.back() == kMapSignature, "a copy uses a tensor map that was never made");
    std::memcpy(static_cast<void*>(&layout_), map.bits.data(), sizeof(layout_));
    element_ = static_cast<int>(size_of(layout_.dtype));
    require(at[0] * element_ % kPartBytes == 0, "a box must start on a multiple of 16 bytes");
    shared_ = shared_at(address, bytes(), kRowBytes);
  }

  int bytes() const { return layout_.box[1] * layout_.box[2] * layout_.box[3] * kRowBytes; }
  void spoil() const { poison(shared_, bytes()); }

  void count(Access access) const {
    if (!is_counting()) return;
    std::vector<Stretch> parts;
    for_each_part_inside([&](std::byte*, std::byte* global, int count) { parts.emplace_back(global, count); });
    count_request(access, parts);
  }

  void load() const {
    std::memset(shared_, 0, bytes());
    for_each_part_inside([](std::byte* shared, std::byte* global, int count) { std::memcpy(shared, global, count); });
  }

  void store() const {
    for_each_part_inside([](std::byte* shared, std::byte* global, int count) { std::memcpy(global, shared, count); });
  }

  void add() const {
    dispatch_float(layout_.dtype, [&]<class T>() {
      for_each_part_inside([](std::byte* shared, std::byte* global, int count) {
        auto* sums = reinterpret_cast<T*>(global);
        for (size_t i = 0; i < count / sizeof(T); ++i) sums[i] = T(sums[i] + reinterpret_cast<T*>(shared)[i]);
      });
    });
  }

 private:
  // Where a row of the box starts in the tensor, in elements, or -1 if it lies outside.
  int64_t row_offset(int row) const {
    int64_t offset = 0;
    for (int axis = 1; axis < 4; ++axis) {
      const int index = at_[axis] + row % layout_.box[axis] * layout_.steps[axis];
      if (index < 0 || index >= layout_.sizes[axis]) return -1;
      offset += index * layout_.pitches[axis - 1];
      row /= layout_.box[axis];
    }
    return offset;
  }

  // Calls visit(shared, global, bytes).
  template <class Visit>
  void for_each_part_inside(Visit visit) const {
    auto* tensor = static_cast<std::byte*>(const_cast<void*>(layout_.data));
    for (int row = 0; row < bytes() / kRowBytes; ++row) {
      const int64_t offset = row_offset(row);
      if (offset < 0) continue;
      for (int part = 0; part < kRowBytes; part += kPartBytes) {
        const int column = at_[0] * element_ + part;
        const int count = std::min(kPartBytes, layout_.sizes[0] * element_ - column);
        if (column < 0 || count <= 0) continue;
        const uint32_t place = swizzle(address_ + row * kRowBytes + part) - address_;
        visit(shared_ + place, tensor + offset * element_ + column, count);
      }
    }
  }

  uint32_t address_;
  Coordinates at_;
  Layout layout_;
  int element_;
  std::byte* shared_;
};

struct Store {
  Box box;
  bool adds;
};

struct StagedWrite {
  std::byte* to;
  size_t count;
  std::array<std::byte, kPartBytes> bytes;
};

struct Thread {
  bool has_followed = false;
  std::vector<Store> stores;
  std::vector<StagedWrite> staged;
};

struct Threads : BlockState {
  std::vector<Thread> by_rank = std::vector<Thread>(block_threads());

  void finish() override {
    require(std::ranges::all_of(by_rank, [](const Thread& thread) { return thread.stores.empty(); }),
            "the block ended while a store still had its shared memory to read");
  }
};

Thread& this_thread() { return block_state<Threads>().by_rank[position.rank]; }

void check_may_copy() {
  require_architecture(90, "cp.async.bulk.tensor");
  require(!position.launch.starts_early || this_thread().has_followed,
          "a kernel that starts early began a copy before follow_previous_kernel()");
}

struct MatrixLane {
  std::array<bf16, 4> held;
  std::array<bf16, 8> column;  // the one that this lane's address takes
};

void transpose_two_patches(void* const* slots) {
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    for (int e = 0; e < 4; ++e) {
      auto* taker = static_cast<MatrixLane*>(slots[e / 2 * 8 + lane % 4 * 2 + e % 2]);
      taker->column[lane / 4] = static_cast<MatrixLane*>(slots[lane])->held[e];
    }
  }
}

}  // namespace

void load_box(uint32_t to, const gpu::TensorMap& map, Coordinates at, uint32_t barrier) {
  check_may_copy();
  const Box box(to, map, at);
  box.count(Access::read);
  box.spoil();
  start_counted_load(barrier, box.bytes(), [box] { box.load(); });
}

void store_box(uint32_t from, const gpu::TensorMap& map, Coordinates at, bool adds) {
  check_may_copy();
  require(std::ranges::min(at) >= 0, "a stored box must not start before its tensor");
  const Box box(from, map, at);
  box.count(Access::write);
  this_thread().stores.push_back({box, adds});
}

void wait_for_stores(int pending) {
  std::vector<Store>& stores = this_thread().stores;
  while (std::ssize(stores) > pending) {
    const Store& oldest = stores.front();
    if (oldest.adds) {
      oldest.box.add();
    } else {
      oldest.box.store();
    }
    stores.erase(stores.begin());
  }
}

void stage(uint32_t address, const void* bytes, size_t count) {
  StagedWrite write{.to = shared_at(address, count, count), .count = count};
  std::memcpy(write.bytes.data(), bytes, count);
  poison(write.to, count);
  this_thread().staged.push_back(write);
}

void stage_transposed(uint32_t address, const float* sums) {
  require_architecture(90, "stmatrix");
  MatrixLane own{.held = {bf16(sums[0]), bf16(sums[1]), bf16(sums[2]), bf16(sums[3])}};
  meet_warp("stmatrix", kAllLanes, &own, transpose_two_patches);
  if (lane() < 16) stage(address, own.column.data(), sizeof(own.column));
}

void fence_staged() {
  std::vector<StagedWrite>& staged = this_thread().staged;
  for (const StagedWrite& write : staged) std::memcpy(write.to, write.bytes.data(), write.count);
  staged.clear();
}

void follow_previous_kernel() { this_thread().has_followed = true; }

}  // namespace kerf::emulator

kerf::gpu::TensorMap kerf::gpu::make_tensor_map(const TensorMapLayout& layout) {
  emulator::require_architecture(90, "a tensor map");
  emulator::check_layout(layout);
  TensorMap map{};
  static_assert(sizeof(layout) < sizeof(map));
  std::memcpy(map.bits.data(), &layout, sizeof(layout));
  map.bits.back() = emulator::kMapSignature;
  return map;
}
