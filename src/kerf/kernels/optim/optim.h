// The optimisers' updates, each over a range of the flat arenas.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// What changes from step to step. It lies in device memory, so that a captured step sees each new value.
struct StepRates {
  float rate;
  float momentum;  ///< SGD's, or AdamW's first beta
  // AdamW's bias corrections, 1 / (1 - beta^step).
  float first_correction;
  float second_correction;
};

constexpr double kSecondBeta = 0.999;

struct Update {
  Tensor weights;  ///< f32, as are the next three; a multiple of 8 long
  Tensor gradients;
  Tensor first_moments;
  Tensor second_moments;  ///< AdamW only
  Tensor bf16_weights;    ///< optional: also gets the new weights
  Tensor rates;           ///< the bytes of a StepRates
  Tensor withhold;        ///< i32 [1]; unless it is 0, nothing changes
  float rate_factor = 1;
  float weight_decay = 0;
};

void adamw(const Update& update);
void sgd(const Update& update);
/// LARS (You et al., 2017) on one tensor: momentum, with the rate inside it. If it `adapts`, the rate is scaled by a
/// thousandth of |weights| / |gradient with decay|.
void lars(const Update& update, bool adapts);

/// Sets i32 `flag` to 1 if any of the f32 values is infinite or NaN, and leaves it alone otherwise.
void flag_non_finite(const Tensor& values, const Tensor& flag);

}  // namespace kerf::kernels
