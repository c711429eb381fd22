#include "emulator/card.h"

#include <cstdlib>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/ranks/job.h"

namespace kerf::emulator {
namespace {

gpu::Properties properties_of(const Card& card) {
  constexpr size_t kKibibyte = 1024;
  const int architecture = card.architecture;
  require(architecture == 75 || architecture == 80 || architecture == 90,
          "the emulator plays architecture 75, 80 or 90, not {}", architecture);
  // Of the cards that run sm_80 code, the consumer ones have the least shared memory.
  const size_t shared_kibibytes = architecture == 75 ? 64 : architecture == 80 ? 99 : 227;
  return {.name = fmt::format("emulated sm_{}", architecture),
          .architecture = architecture,
          .multiprocessors = card.multiprocessors,
          .max_shared_bytes = shared_kibibytes * kKibibyte,
          .memory_bytes = size_t{8} << 30};
}

int number_from_environment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  const std::optional<int> number = parse_number<int>(text);
  require(number.has_value(), "{}: expected a number, got '{}'", name, text);
  return *number;
}

struct Played {
  Card card;
  gpu::Properties properties = properties_of(card);
};

Played& played() {
  static Played current{{.architecture = number_from_environment("KERF_EMULATED_ARCH", Card{}.architecture),
                         .seed = static_cast<uint64_t>(number_from_environment("KERF_EMULATED_SEED", Card{}.seed))}};
  return current;
}

}  // namespace

const Card& card() { return played().card; }

ScopedCard::ScopedCard(const Card& replacement) : previous_(card()) { played() = {replacement}; }

// NOLINTNEXTLINE(bugprone-exception-escape): that card has been played before
ScopedCard::~ScopedCard() { played() = {previous_}; }

void require_architecture(int architecture, std::string_view instruction) {
  if (card().architecture >= architecture) return;
  fail("{} needs sm_{}, and the card is sm_{}", instruction, architecture, card().architecture);
}

}  // namespace kerf::emulator

namespace kerf::gpu {

std::optional<std::string> why_unusable() { return std::nullopt; }

void select(int index) {
  require(index == ranks::own_card(), "there is no cuda:{}; the emulator plays one GPU for each rank", index);
}

const Properties& properties() { return emulator::played().properties; }

}  // namespace kerf::gpu
