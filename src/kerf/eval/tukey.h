// Tukey's honestly significant difference: which groups of runs differ, allowing for the number of pairs compared.
#pragma once

#include <optional>
#include <vector>

#include "kerf/eval/tally.h"

namespace kerf {

/// The chance that the range of `groups` normal values, over a deviation estimated with `freedom` degrees, is below q.
double studentized_range_cdf(double q, int groups, int freedom);

struct TukeyTest {
  struct Pair {
    int first = 0;
    int second = 0;
    double difference = 0;  ///< the second's mean less the first's
    double margin = 0;      ///< half the width of its 95% interval
    double p = 1;
  };

  double variance = 0;  ///< within the groups, pooled
  int freedom = 0;
  double critical_q = 0;
  std::vector<double> means;
  /// Around the means, such that two groups differ at the 5% level about where their intervals do not overlap.
  std::vector<double> half_widths;
  std::vector<Pair> pairs;
};

/// Nothing unless there are two groups, none is empty, and the values within some group vary. If each value has had the
/// mean of its block, such as its fold, taken away, `blocks` is their number: those means cost degrees of freedom.
std::optional<TukeyTest> tukey_test(const std::vector<std::vector<double>>& groups, int blocks = 1);

/// From scores[run][image], each run's mean after each image's mean over the runs is taken away. A run then neither
/// gains nor loses by the images on which its score is undefined.
std::vector<Score> block_centred_means(const std::vector<std::vector<Score>>& scores);

}  // namespace kerf
