// What has an encoder learnt? Given a label for each of some images, whether alike features mean alike labels.
#pragma once

#include <vector>

#include "kerf/data/unlabeled_images.h"
#include "kerf/models/model.h"

namespace kerf {

class Probe {
 public:
  /// `table` is a CSV of image,label rows, with or without a header, that names some of `images`.
  Probe(const fs::path& table, UnlabeledImages images);

  int size() const { return static_cast<int>(labels_.size()); }
  /// What always answering the commonest label would score.
  double commonest_share() const;

  /// The neighbour_accuracy of an encoder alone, on whole images stretched to `view`. It first replaces BatchNorm's
  /// statistics by those of these images, since an untrained encoder has none.
  double accuracy(const Model& encoder, Size view) const;

 private:
  UnlabeledImages images_;
  std::vector<int> indices_;
  std::vector<int> labels_;
};

/// The share of the rows of `features`, f32 [N, D] on the CPU and of unit length, whose label wins the vote of their
/// `voters` nearest other rows. Of labels with equal votes, that of the nearer row wins.
double neighbour_accuracy(const Tensor& features, const std::vector<int>& labels, int voters);

}  // namespace kerf
