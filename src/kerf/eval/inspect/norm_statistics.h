// What each BatchNorm expects of its input, beside what one image gives it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/eval/inspect/traced_pass.h"

namespace kerf {

/// How one channel's statistics differ from those that are stored for it. Both are 0 where they agree.
struct Misfit {
  double shift = 0;      ///< of the mean, in stored deviations
  double doublings = 0;  ///< of the deviation
};

struct NormStatistics {
  std::string name;
  double epsilon = 0;
  ChannelStatistics stored;
  /// Of its input, which the layers before it normalised by their stored statistics. A map of one pixel has none.
  std::optional<ChannelStatistics> image;

  /// For each channel, with the deviations that BatchNorm divides by: sqrt(variance + epsilon).
  std::vector<Misfit> misfits(const ChannelStatistics& other) const;
};

/// Of every BatchNorm in the pass.
std::vector<NormStatistics> norm_statistics(const TracedPass& pass);

/// The medians of their sizes.
Misfit typical(const std::vector<Misfit>& misfits);

}  // namespace kerf
