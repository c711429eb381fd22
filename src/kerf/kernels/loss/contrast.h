// The contrastive loss (InfoNCE) of SimCLR and MoCo. With s = query . candidate / temperature, a query's loss is
//
//   ln(sum of exp(s) over its candidates) - s of its positive
//
// Vectors are the rows of f32 [N, 1, 1, D], with D a multiple of 8.
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// Which candidates a query is set against: all but the run of `skipped` from `first_skipped`, and always its positive.
struct ContrastPairing {
  int positive = 0;
  int first_skipped = 0;
  int skipped = 0;
};

/// Above it, exp(s) of two unit vectors is safe in f32 without subtracting a maximum.
constexpr double kLeastTemperature = 0.02;

struct ContrastOptions {
  Tensor pairings;  ///< the bytes of a ContrastPairing for each query, on the device
  float temperature = 0.1f;
  float weight = 1;  ///< of the mean over the queries
};

namespace kernels {

/// Writes x's rows, which may be bf16, at unit length. y may be x.
void normalize_rows(const Tensor& x, const Tensor& y);
void normalize_rows_backward(const Tensor& x, const Tensor& dy, const GradSink& dx);

struct Contrast {
  Tensor value;  ///< f32 [1]
  // The rest is what the backward pass needs.
  ContrastOptions options;
  Tensor queries;  ///< padded with zeros to a multiple of 8
  Tensor candidates;
  Tensor similarities;  ///< [candidates, padded queries]
  Tensor partitions;    ///< each query's sum of exp(s)
};

/// Queries and candidates have unit length.
Contrast contrast(const Tensor& queries, const Tensor& candidates, const ContrastOptions& options);
/// `dloss` is f32 [1].
void contrast_backward(const Contrast& saved, const Tensor& dloss, const GradSink& dqueries,
                       const GradSink& dcandidates);

}  // namespace kernels
}  // namespace kerf
