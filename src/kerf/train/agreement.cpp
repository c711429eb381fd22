#include "kerf/train/agreement.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/tensor/ranks.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 5> kSettingsOfAMachine{"data", "images", "masks", "weights", "device"};

void require_same(uint64_t value, std::string_view difference) {
  const std::vector<uint64_t> all = ranks::gather_values(value);
  const auto other = std::ranges::adjacent_find(all, std::not_equal_to());
  const int64_t rank = other - all.begin();
  require(other == all.end(), "ranks {} and {} {}", rank, rank + 1, difference);
}

}  // namespace

void require_ranks_to_agree(const Settings& settings, const RunState& state, Compute compute) {
  require_same(state.data_digest, "have read different images or labels. Every machine needs the same data");
  require_same(state.step, "have found different checkpoints. To resume, every machine must see the run's folder");
  require_same(static_cast<uint64_t>(compute.dtype), "have chosen different precisions. Give --precision");
  for (const Setting& setting : settings.all()) {
    if (std::ranges::count(kSettingsOfAMachine, setting.name) > 0) continue;
    const std::string words = fmt::format("{}", fmt::join(setting.get(), ","));
    require_same(
        Random(0).fork(words).bits(),
        fmt::format("differ in --{}, but train one model. For independent runs, set KERF_ALONE=1", setting.name));
  }
}

}  // namespace kerf
