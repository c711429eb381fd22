#include "support/damage.h"

#include "kerf/base/random.h"

namespace kerf {

std::string damaged(std::string bytes, uint64_t seed) {
  Random random(seed);
  for (int faults = 1 + random.below(3); faults > 0 && !bytes.empty(); --faults) {
    const size_t at = random.below(static_cast<int>(bytes.size()));
    const size_t length = 1 + random.below(20);
    switch (random.below(8)) {
      case 0:
        bytes.erase(at, length);
        break;
      case 1:
        bytes.insert(at, bytes.substr(at, length));
        break;
      case 2:
        bytes.insert(at, length, '9');
        break;
      case 3:
        bytes.replace(at, 4, "\xff\xff\xff\x7f");
        break;
      default:
        bytes[at] = static_cast<char>(random.bits());
    }
  }
  return bytes;
}

}  // namespace kerf
