#include "kerf/cli/rank_options.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/ranks/job.h"

namespace kerf::cli {
namespace {

constexpr int kMostRanksOnAMachine = 256;

void insist_on_gpus(const Settings& settings) {
  const Setting& device = *std::ranges::find(settings.all(), "device", &Setting::name);
  const std::string asked = device.get().front();
  require<UsageError>(asked != "cpu", "--gpus contradicts the device cpu. Add --device cuda, or use --ranks");
  if (asked == "auto") device.set({"cuda"});
}

void require_cards(int count) {
  const int cards = ranks::visible_cards();
  if (cards == 0) fail("cannot use the GPU: {}", gpu::why_unusable().value_or("none is visible"));
  require(count <= cards, "--gpus {}: this machine has only {} GPU(s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
          count, cards);
}

}  // namespace

void RankOptions::declare(Settings& settings) {
  settings.add("gpus", gpus_, "N", "share each batch among this many of this machine's GPUs");
  settings.add("ranks", ranks_, "N", "the same for processes on any --device");
}

std::optional<int> RankOptions::resolve(const Settings& settings) const {
  if (!gpus_ && !ranks_) return std::nullopt;
  require<UsageError>(!gpus_ || !ranks_, "give --gpus or --ranks, not both");
  const std::string_view name = gpus_ ? "gpus" : "ranks";
  const int count = gpus_ ? *gpus_ : *ranks_;
  require<UsageError>(count >= 1 && count <= kMostRanksOnAMachine, "--{}: expected 1 to {}, got {}", name,
                      kMostRanksOnAMachine, count);
  if (gpus_) insist_on_gpus(settings);

  if (ranks::are_joined()) {
    require<UsageError>(count == ranks::on_machine().count,
                        "the launcher has started {} rank(s) on this machine, which contradicts --{} {}; leave it out",
                        ranks::on_machine().count, name, count);
    return std::nullopt;
  }
  if (gpus_) require_cards(count);
  return gpus_ == 1 ? std::nullopt : std::optional(count);  // one GPU needs no NCCL
}

}  // namespace kerf::cli
