#include "bench/ladders/traffic_table.h"

#include <fmt/core.h>

#include "kerf/eval/table.h"

#include "bench/ladders/chart.h"
#include "emulator/card.h"

namespace kerf::ladders {
namespace {

using emulator::kSectorBytes;
using emulator::Traffic;

constexpr double kKibibyte = 1024;

double kibibytes_in(int64_t sectors) { return sectors * kSectorBytes / kKibibyte; }
std::string with_one_decimal(double value) { return fmt::format("{:.1f}", value); }
std::string title_of(const Ladder& ladder) { return ladder.name + ": " + ladder.problem; }

Table::Row row_of(const std::string& idea, const Traffic& traffic) {
  const int64_t sectors = traffic.sectors_read + traffic.sectors_written;
  return {idea,
          std::to_string(traffic.kernels),
          std::to_string(traffic.requests),
          with_one_decimal(static_cast<double>(sectors) / traffic.requests),
          fmt::format("{:.0f}%", 100.0 * traffic.used_bytes / (sectors * kSectorBytes)),
          with_one_decimal(kibibytes_in(traffic.sectors_read)),
          with_one_decimal(kibibytes_in(traffic.sectors_written)),
          with_one_decimal(kibibytes_in(traffic.footprint_sectors)),
          traffic.atomics > 0 ? std::to_string(traffic.atomics) : ""};
}

}  // namespace

std::vector<Ladder> countable_ladders() {
  return all_ladders({.convolution = {.input = {1, 8, 32, 64}, .filters = 64},
                      .batch_norm = {1, 32, 64, 64},
                      .attention = {.images = 1, .queries = 128, .keys = 128, .heads = 1},
                      .softmax_entropy = {.size = {1, 16, 16, 16}, .classes = 16},
                      .dice_bce = {.size = {1, 64, 256, 8}, .classes = 4},
                      .iou = {.size = {1, 64, 256, 8}, .classes = 8}});
}

CountedLadder count_rungs(const Ladder& ladder) {
  const emulator::ScopedCard hopper({.architecture = 90});
  CountedLadder counted{ladder};
  for (const Rung& rung : ladder.rungs) {
    const Attempt attempt = rung.prepare();
    counted.traffic.push_back(emulator::count_traffic(attempt.run));
    attempt.check_samples();
  }
  return counted;
}

std::string traffic_table(const CountedLadder& counted) {
  const Ladder& ladder = counted.ladder;
  Table table{.header = {"rung", "kernels", "requests", "sectors each", "used", "KiB read", "KiB written", "footprint",
                         counted.traffic.back().atomics > 0 ? "atomics" : ""}};
  for (size_t i = 0; i < ladder.rungs.size(); ++i)
    table.rows.push_back(row_of(ladder.rungs[i].idea, counted.traffic[i]));
  const double all = ladder.least.work.bytes / kKibibyte;
  const double written = ladder.least.written_bytes / kKibibyte;
  table.rows.push_back(
      {"the least", "", "", "", "", with_one_decimal(all - written), with_one_decimal(written), with_one_decimal(all)});
  return title_of(ladder) + "\n" + table.text();
}

std::string traffic_chart(const std::vector<CountedLadder>& all) {
  ClimbChart chart{
      .caption = "Global memory read and written, as the emulator counts it. The dark part is the footprint.",
      .unit = "KiB"};
  for (const auto& [ladder, by_rung] : all) {
    Climb climb{title_of(ladder), ladder.least.work.bytes / kKibibyte};
    for (size_t i = 0; i < by_rung.size(); ++i) {
      climb.bars.push_back({.name = ladder.rungs[i].idea,
                            .value = kibibytes_in(by_rung[i].sectors_read + by_rung[i].sectors_written),
                            .part = kibibytes_in(by_rung[i].footprint_sectors)});
    }
    chart.climbs.push_back(climb);
  }
  return draw(chart);
}

}  // namespace kerf::ladders
