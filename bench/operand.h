// Inputs whose values are known without reading them back, and the comparison of results.
#pragma once

#include <functional>
#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf::bench {

/// A tensor of seeded values that are exact in bf16: from -1 to 1, or for u8 whole numbers below `limit`.
class Operand {
 public:
  Operand(const Shape& shape, DType dtype, Device device, int limit = 256);
  /// Zeroes the last axis from `channels` on, as in an image that was padded.
  void fill_only(int channels);

  const Tensor& tensor() const { return tensor_; }
  /// What it held at first.
  double operator[](int64_t index) const { return index % width_ < filled_ ? period_[index % period_.size()] : 0; }

 private:
  std::vector<float> period_;
  Tensor tensor_;
  int width_ = 1;
  int filled_ = 1;
};

/// An element's coordinates.
Nhwc locate(int64_t index, Nhwc size);

double element(const Tensor& tensor, int64_t index);
double mean_over(int64_t count, const std::function<double(int64_t)>& term);

Tensor constant(int64_t count, float value, Device device);
/// All NaN.
Tensor unwritten(const Shape& shape, DType dtype, Device device);

/// Throws unless the elements of `result` at a few hundred seeded places are what `definition` says, but for rounding
/// to `precision`. With `every` above 1, only multiples of it are among them.
void check_samples(const Tensor& result, DType precision, const std::function<double(int64_t)>& definition,
                   int every = 1);

}  // namespace kerf::bench
