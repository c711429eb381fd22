// Where the rare classes lie, so that training windows can be centred on them.
#pragma once

#include <optional>
#include <vector>

#include "kerf/data/augmentation.h"
#include "kerf/data/examples.h"

namespace kerf {

/// The classes that occur, but on under 5% of the examples' pixels.
std::vector<int> rare_classes(const Examples& examples);

class RareSpots {
 public:
  struct Pick {
    int example = 0;
    Spot spot;
  };

  /// `share` of all windows get a spot. Above 0, it reads the masks that hold a rare class.
  RareSpots(const Examples& examples, double share, uint64_t seed);

  /// For the run's window of that number, counted over all steps. Those that get a spot are evenly spaced, so every
  /// batch has its share.
  std::optional<Pick> choose(int64_t window) const;

 private:
  /// One class in one example.
  struct Sighting {
    int example = 0;
    int label = 0;
    std::vector<Spot> spots;
  };

  double share_;
  Random random_;
  std::vector<Sighting> sightings_;
  std::vector<double> summed_odds_;  ///< of each sighting and all before it
};

}  // namespace kerf
