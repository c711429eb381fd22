#include "kerf/train/gradient_buckets.h"

#include "kerf/autograd/side_work.h"
#include "kerf/tensor/ranks.h"

namespace kerf {
namespace {

// Large buckets use the links best. But the first layers' bucket sets out last, with nothing left to hide behind.
constexpr int64_t kBucketLength = 4 << 20;
constexpr int64_t kFirstBucketLength = 256 << 10;

}  // namespace

GradientBuckets::GradientBuckets(const nn::ParameterStore& parameters) : arena_(parameters.arenas().gradients) {
  for (const nn::Parameter& parameter : parameters.all()) {
    const Gradient* gradient = parameter.var().gradient().get();
    if (gradient == nullptr) continue;
    const int64_t offset = gradient->tensor().data<float>() - arena_.data<float>();
    const int64_t full_length = buckets_.size() == 1 ? kFirstBucketLength : kBucketLength;
    if (buckets_.empty() || buckets_.back().length >= full_length) buckets_.push_back({.first = offset});
    Bucket& bucket = buckets_.back();
    bucket.length = offset + gradient->tensor().numel() - bucket.first;
    ++bucket.gradients;
    bucket_of_[gradient] = buckets_.size() - 1;
  }
}

void GradientBuckets::note_complete(const Gradient& gradient) {
  const auto found = bucket_of_.find(&gradient);
  if (found == bucket_of_.end() || !gradient.is_written()) return;
  Bucket& bucket = buckets_[found->second];
  if (++bucket.complete == bucket.gradients) send(bucket);
}

void GradientBuckets::finish() {
  for (Bucket& bucket : buckets_) {
    if (std::exchange(bucket.complete, 0) < bucket.gradients) send(bucket);
  }
  ranks::finish_sums(arena_.device());
}

void GradientBuckets::send(const Bucket& bucket) const {
  if (!ranks::are_joined()) return;
  wait_for_side_work();
  ranks::start_sum(arena_.slice(bucket.first, bucket.length));
}

}  // namespace kerf
