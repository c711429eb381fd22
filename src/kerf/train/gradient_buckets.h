#pragma once

#include <unordered_map>
#include <vector>

#include "kerf/nn/store.h"

namespace kerf {

/// Sums a model's gradients over the ranks while the backward pass goes on. A bucket is a range of the gradients'
/// arena, and sets out as soon as the last gradient in it is complete.
class GradientBuckets {
 public:
  /// The store must have its gradients. What is frozen stays out.
  explicit GradientBuckets(const nn::ParameterStore& parameters);

  /// The backward pass will add no more to `gradient`, which need not be a parameter's.
  void note_complete(const Gradient& gradient);
  /// After the pass, once every gradient is written: sends the buckets that are left, and waits for all.
  void finish();

 private:
  struct Bucket {
    int64_t first = 0;  ///< in the arena
    int64_t length = 0;
    int gradients = 0;
    int complete = 0;
  };

  void send(const Bucket& bucket) const;

  Tensor arena_;
  std::vector<Bucket> buckets_;
  std::unordered_map<const Gradient*, size_t> bucket_of_;
};

}  // namespace kerf
