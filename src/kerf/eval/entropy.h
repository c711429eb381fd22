// Does the model know when it is wrong? The error rate of all pixels, by how unsure it was of them.
#pragma once

#include <cstdint>
#include <vector>

#include "kerf/eval/tally.h"

namespace kerf {

struct EntropyQuartile {
  double up_to = 0;  ///< its highest entropy
  double error_rate = 0;
};

/// Counts pixels in bins less than 1% wide, so any number of them takes the same memory.
class EntropyHistogram {
 public:
  EntropyHistogram();

  /// Adds the answers whose truth is not void. `readout` has labels and entropy, on the CPU.
  void add(const Readout& readout, const Tensor& truth);
  void add(const EntropyHistogram& other);
  /// Adds one answer whose truth is unknown.
  void add(float entropy);

  /// The least border between bins that has this share of the answers below it.
  float bound_of(double share) const;

  /// From the surest quarter to the least sure; none without pixels. A bin on a border is shared in proportion.
  std::vector<EntropyQuartile> quartiles() const;

 private:
  struct Bin {
    int64_t pixels = 0;
    int64_t errors = 0;
  };

  std::vector<Bin> bins_;
};

}  // namespace kerf
