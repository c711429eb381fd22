// Which card the emulator plays. Only programs that are linked against the emulator may include this.
#pragma once

#include <cstdint>
#include <string_view>

namespace kerf::emulator {

struct Card {
  int architecture = 90;  ///< 75, 80 or 90
  int multiprocessors = 4;
  uint64_t seed = 1;  ///< of the order in which blocks, warps and lanes run
};

/// The default Card, but for what KERF_EMULATED_ARCH and KERF_EMULATED_SEED say, or the innermost ScopedCard.
const Card& card();

/// Plays another card while it lives.
class ScopedCard {
 public:
  explicit ScopedCard(const Card& replacement);
  ScopedCard(const ScopedCard&) = delete;
  ScopedCard& operator=(const ScopedCard&) = delete;
  ~ScopedCard();

 private:
  Card previous_;
};

/// Fails if the card is too old for an instruction.
void require_architecture(int architecture, std::string_view instruction);

}  // namespace kerf::emulator
