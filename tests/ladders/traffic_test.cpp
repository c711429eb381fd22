// The counter agrees with traffic that was worked out by hand, and the manual with the counter.
#include <gmock/gmock.h>

#include "kerf/kernels/elementwise/elementwise.h"

#include "bench/ladders/traffic_table.h"
#include "emulator/card.h"
#include "ladders/probes.h"
#include "support/support.h"

namespace kerf::emulator {

void PrintTo(const Traffic& traffic, std::ostream* out) {
  *out << fmt::format("{} kernels, {} requests, {} sectors read, {} written, {} bytes used, footprint {}, {} atomics",
                      traffic.kernels, traffic.requests, traffic.sectors_read, traffic.sectors_written,
                      traffic.used_bytes, traffic.footprint_sectors, traffic.atomics);
}

}  // namespace kerf::emulator

namespace kerf::ladders {
namespace {

using emulator::count_traffic;
using emulator::kSectorBytes;
using emulator::Traffic;

class Counter : public testing::Test {
 protected:
  Traffic of(void (*probe)(const Tensor&)) const {
    return count_traffic([&] { probe(memory); });
  }
  Traffic of_reading(probes::Reading reading) const {
    return count_traffic([&] { probes::read(memory, reading); });
  }

  emulator::ScopedCard hopper{{.architecture = 90}};
  Tensor memory = Tensor::zeros({4096}, DType::f32, Device::cuda);
};

Traffic one_read(int sectors, int used_bytes) {
  return {.kernels = 1, .requests = 1, .sectors_read = sectors, .used_bytes = used_bytes, .footprint_sectors = sectors};
}

TEST_F(Counter, MergesTheLanesOfAWarp) {
  EXPECT_EQ(of_reading({}), one_read(4, 128));
  EXPECT_EQ(of_reading({.first = 1}), one_read(5, 128));
  EXPECT_EQ(of_reading({.stride = 0}), one_read(1, 4));
  EXPECT_EQ(of_reading({.stride = 2}), one_read(8, 128));
  EXPECT_EQ(of_reading({.stride = 100}), one_read(32, 128));
  EXPECT_EQ(of_reading({.threads = 9}), one_read(2, 36));
}

TEST_F(Counter, MergesNeitherWarpsNorRepeats) {
  EXPECT_EQ(of_reading({.threads = 70, .stride = 0, .times = 5}),
            (Traffic{.kernels = 1, .requests = 15, .sectors_read = 15, .used_bytes = 60, .footprint_sectors = 1}));
}

TEST_F(Counter, KeepsALaneThatSkipsABranchInStep) {
  EXPECT_EQ(
      of(probes::read_with_gaps),
      (Traffic{.kernels = 1, .requests = 8, .sectors_read = 32, .used_bytes = 1024 - 16, .footprint_sectors = 32}));
}

TEST_F(Counter, StartsEachKernelsFootprintAfresh) {
  const Traffic twice = count_traffic([&] {
    probes::read(memory, {});
    probes::read(memory, {});
  });
  EXPECT_EQ(twice,
            (Traffic{.kernels = 2, .requests = 2, .sectors_read = 8, .used_bytes = 256, .footprint_sectors = 8}));
}

// In the order: kernels, requests, sectors read, sectors written, used bytes, footprint, atomics.
TEST_F(Counter, SeesEachKindOfAccess) {
  EXPECT_EQ(of(probes::increment), (Traffic{1, 4 + 4, 16, 16, 512 + 512, 16 + 16, 0}));
  // A pack of floats takes two stores, and each fills half of every sector.
  EXPECT_EQ(of(probes::widen_packs), (Traffic{1, 1 + 2, 16, 2 * 32, 512 + 1024, 16 + 32, 0}));
  EXPECT_EQ(of(probes::add_atomically), (Traffic{1, 1, 0, 1, 8, 1, 32 + 32}));
  EXPECT_EQ(of(probes::copy_asynchronously), (Traffic{1, 2 + 1, 4 + 16, 1, 128 + 512 + 4, 16 + 1, 0}));
  EXPECT_EQ(of(probes::copy_box), (Traffic{1, 2 + 1, 6 * 4, 8 * 4 + 1, 14 * 128 + 4, 14 * 4 + 1, 0}));
}

TEST_F(Counter, RefusesAKernelThatItCannotSee) {
  const Tensor result = Tensor::empty_like(memory);
  EXPECT_THAT(error_of([&] { count_traffic([&] { kernels::scale_into({result}, memory); }); }),
              testing::HasSubstr("not compiled for counting"));
}

Traffic traffic_of(const std::string& name, const std::string& idea) {
  const std::vector<Ladder> all = countable_ladders();
  Ladder ladder = *std::ranges::find(all, name, &Ladder::name);
  std::erase_if(ladder.rungs, [&](const Rung& rung) { return rung.idea != idea; });
  return count_rungs(ladder).traffic.at(0);
}

// 128 queries and 128 keys, whose rows are 4 sectors each. A block has 64 queries, and reads all keys and values.
TEST(ShippedTraffic, AttentionReadsTheKeysOnceForEachBlock) {
  const Traffic traffic = traffic_of("attention", "tensor_cores");
  EXPECT_EQ(traffic.sectors_read, 128 * 4 + 2 * (2 * 128 * 4));
  EXPECT_EQ(traffic.sectors_written, 128 * 4 + 128 * sizeof(float) / kSectorBytes);
}

// An image of 8 x 32 in four tiles. A pixel, or a filter's tap, is 4 sectors. Along an axis of n pixels, 3n - 2 taps
// lie inside the image.
TEST(ShippedTraffic, GatheringReadsEachPixelOnceForEachTap) {
  const Traffic traffic = traffic_of("convolution", "async_copies");
  EXPECT_EQ(traffic.sectors_read, (3 * 8 - 2) * (3 * 32 - 2) * 4 + 4 * (64 * 9 * 4));
  EXPECT_EQ(traffic.sectors_written, 8 * 32 * 4);
  // The same tiles, with plain loads that lanes in the padding skip.
  EXPECT_EQ(traffic_of("convolution", "tensor_cores").sectors_read, traffic.sectors_read);
}

// 512 warps' worth of pixels. For each, the labels are one sector, and one load takes the 16 sectors of the logits.
// Void pixels skip that load, but share their sectors with others.
TEST(ShippedTraffic, ArgmaxReadsEachSectorOnce) {
  EXPECT_EQ(traffic_of("iou", "streaks").sectors_read, 512 * (1 + 16));
}

TEST(LaddersPage, HasTheCountedFigures) {
  SCOPED_TRACE("the target ladders_page brings the page up to date");
  const fs::path docs = KERF_DOCS;
  const std::string page = read_file(docs / "ladders.md");
  std::vector<CountedLadder> all;
  for (const Ladder& ladder : countable_ladders()) {
    all.push_back(count_rungs(ladder));
    for (const Traffic& traffic : all.back().traffic) {
      EXPECT_GE(traffic.footprint_sectors * kSectorBytes, ladder.least.work.bytes) << ladder.name;
    }
    const std::string table = traffic_table(all.back());
    EXPECT_TRUE(page.find("```\n" + table + "```") != std::string::npos) << "docs/ladders.md lacks\n" << table;
  }
  EXPECT_TRUE(read_file(docs / "ladders.svg") == traffic_chart(all)) << "docs/ladders.svg differs";
}

}  // namespace
}  // namespace kerf::ladders
