// AdaBN (Li et al., 2016): much of what sets new images apart shows in the means and variances of the feature maps. So
// BatchNorm is given the new images' statistics, and nothing is learnt.
#pragma once

#include "kerf/data/unlabeled_images.h"
#include "kerf/train/batch_statistics.h"

namespace kerf {

struct AdaBnOptions {
  Averaging averaging = Averaging::pooled;
  int batch = 8;  ///< at most
  uint64_t seed = 0;
};

/// Shows the model each image once, as prediction would: whole, or in tiles if it is huge.
void adapt_statistics(const Model& model, const UnlabeledImages& images, const AdaBnOptions& options);

}  // namespace kerf
