#include "emulator/wgmma.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "kerf/base/error.h"

#include "emulator/block.h"
#include "emulator/card.h"
#include "emulator/memory.h"
#include "emulator/tma.h"

namespace kerf::emulator {
namespace {

constexpr int kDepth = 16;
constexpr int kWarpRows = 16;
constexpr int kMaxColumns = 256;
constexpr uint32_t kOperandRowBytes = 128;

// Part of an operand, as floats. Index i runs along M or N, and k along the summed axis.
class Operand {
 public:
  Operand(WgmmaOperand from, int first, int count) : transposed_(from.transposed) {
    constexpr uint64_t kFields = 0x3fff'3fff'3fff;
    constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
    if ((from.descriptor & ~kFields) != kSwizzle128) fail("a descriptor overflows, or lacks the 128-byte swizzle");
    start_ = (from.descriptor & 0x3fff) * 16;
    chunk_bytes_ = (from.descriptor >> 16 & 0x3fff) * 16;
    group_bytes_ = (from.descriptor >> 32 & 0x3fff) * 16;
    const bool whole_chunks = first + count <= 64 || chunk_bytes_ % kOperandRowBytes == 0;
    const bool within_rows = transposed_ ? start_ % kOperandRowBytes == 0 && whole_chunks : start_ % 32 == 0;
    if (!within_rows || group_bytes_ % kOperandRowBytes != 0) fail("an operand's rows straddle those of the swizzle");
    read(first, count);
  }

  const float* row(int i) const { return &values_[transposed_ ? i : i * kDepth]; }
  int depth_pitch() const { return transposed_ ? kPitch : 1; }

 private:
  static constexpr int kPitch = kMaxColumns + 8;

  // Before the swizzle.
  uint32_t address(uint32_t i, uint32_t k) const {
    if (transposed_)
      return start_ + i / 64 * chunk_bytes_ + i % 64 * 2 + k / 8 * group_bytes_ + k % 8 * kOperandRowBytes;
    return start_ + i / 8 * group_bytes_ + i % 8 * kOperandRowBytes + k * 2;
  }

  // Eight elements lie together in either layout.
  void read(int first, int count) {
    const uint32_t low = start_ / kOperandRowBytes * kOperandRowBytes;
    const uint32_t high = round_up(address(first + count - 1, kDepth - 1) + 1, kOperandRowBytes);
    const std::byte* memory = shared_at(low, high - low, kOperandRowBytes);
    for (int i = 0; i < count; i += transposed_ ? 8 : 1) {
      for (int k = 0; k < kDepth; k += transposed_ ? 1 : 8) {
        const auto* eight = reinterpret_cast<const uint16_t*>(memory + (swizzle(address(first + i, k)) - low));
        std::array<uint32_t, 8> widened;
        for (int e = 0; e < 8; ++e) widened[e] = uint32_t{eight[e]} << 16;
        std::memcpy(&values_[transposed_ ? k * kPitch + i : i * kDepth + k], widened.data(), sizeof(widened));
      }
    }
  }

  bool transposed_;
  uint32_t start_;
  uint32_t chunk_bytes_;
  uint32_t group_bytes_;
  std::array<float, kDepth * kPitch> values_;
};

struct Product {
  float* sums;
  int columns;
  WgmmaOperand a;
  WgmmaOperand b;
  int group;
};

// One warp's 16 rows of the sums, column by column.
using WarpSums = std::array<std::array<float, kWarpRows>, kMaxColumns>;

void multiply(const Product& product, WarpSums& sums) {
  const Operand a(product.a, position.rank % kWarpgroupLanes / kWarpLanes * kWarpRows, kWarpRows);
  const Operand b(product.b, 0, product.columns);
  float left[kDepth][kWarpRows];
  for (int m = 0; m < kWarpRows; ++m) {
    for (int k = 0; k < kDepth; ++k) left[k][m] = a.row(m)[k * a.depth_pitch()];
  }
  constexpr int kTogether = 4;  // columns, whose sums stay in registers
  for (int n = 0; n < product.columns; n += kTogether) {
    float block[kTogether][kWarpRows];
    std::memcpy(block, &sums[n], sizeof(block));
    for (int k = 0; k < kDepth; ++k) {
#pragma GCC unroll kTogether
      for (int j = 0; j < kTogether; ++j) {
        const float factor = b.row(n + j)[k * b.depth_pitch()];
#pragma GCC unroll kWarpRows
        for (int m = 0; m < kWarpRows; ++m) block[j][m] += factor * left[k][m];
      }
    }
    std::memcpy(&sums[n], block, sizeof(block));
  }
}

struct WgmmaThread {
  std::vector<Product> products;
  int committed_groups = 0;
  int finished_groups = 0;
  bool is_fenced = false;
};

struct WgmmaThreads : BlockState {
  std::vector<WgmmaThread> by_rank = std::vector<WgmmaThread>(block_threads());

  void finish() override {
    require(std::ranges::all_of(by_rank, [](const WgmmaThread& thread) { return thread.products.empty(); }),
            "the block ended with a wgmma that nobody waited for");
  }
};

WgmmaThread& this_wgmma_thread() { return block_state<WgmmaThreads>().by_rank[position.rank]; }

// Carries out the warp's oldest products, as far as they add to the same registers.
void finish_run(void* const* slots) {
  const WgmmaThread& leader = *static_cast<WgmmaThread*>(slots[0]);
  const std::vector<Product> run(leader.products.begin(),
                                 std::ranges::find_if(leader.products, [&](const Product& one) {
                                   return one.group >= leader.finished_groups || one.sums != leader.products[0].sums;
                                 }));
  WarpSums sums;
  std::memset(sums.data(), 0, run[0].columns * sizeof(sums[0]));
  for (const Product& product : run) multiply(product, sums);

  const auto alike = [](const Product& x, const Product& y) { return x.a == y.a && x.b == y.b && x.group == y.group; };
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    std::vector<Product>& own = static_cast<WgmmaThread*>(slots[lane])->products;
    const auto [in_run, end] = std::ranges::mismatch(run, own, alike);
    if (in_run != run.end()) fail("the lanes of a warp issued different wgmmas");
    for (int e = 0; e < run[0].columns / 2; e += 4) {
      const auto* columns = &sums[2 * e + lane % 4 * 2];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) own[0].sums[e + i] += columns[i % 2][lane / 4 + i / 2 * 8];
    }
    own.erase(own.begin(), end);
  }
}

void finish_groups(void* const* slots) {
  const WgmmaThread& leader = *static_cast<WgmmaThread*>(slots[0]);
  while (!leader.products.empty() && leader.products[0].group < leader.finished_groups) finish_run(slots);
}

}  // namespace

void fence_products() {
  require_architecture(90, "wgmma");
  this_wgmma_thread().is_fenced = true;
}

void issue_product(float* sums, int columns, WgmmaOperand a, WgmmaOperand b) {
  WgmmaThread& thread = this_wgmma_thread();
  if (!thread.is_fenced) fail("a wgmma needs a fence between it and the thread's own use of the sums");
  thread.products.push_back({sums, columns, a, b, thread.committed_groups});
}

void commit_products() { ++this_wgmma_thread().committed_groups; }

void wait_for_products(int pending) {
  WgmmaThread& thread = this_wgmma_thread();
  thread.finished_groups = thread.committed_groups - pending;
  if (pending == 0) thread.is_fenced = false;
  meet_warp("wgmma.wait_group", kAllLanes, &thread, finish_groups);
}

}  // namespace kerf::emulator
