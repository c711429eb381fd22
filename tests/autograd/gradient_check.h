// Holds a differentiable operation to its definition in fp64.
#pragma once

#include <functional>
#include <vector>

#include "kerf/autograd/var.h"

#include "support/support.h"

namespace kerf {

struct CheckedInput {
  Tensor value;
  bool has_f32_gradient = false;  ///< as a convolution's weights do

  CheckedInput(Tensor value, bool has_f32_gradient = false)
      : value(std::move(value)), has_f32_gradient(has_f32_gradient) {}
};

using Operation = std::function<Var(const std::vector<Var>&)>;
using Definition = std::function<Doubles(const std::vector<Doubles>&)>;

/// Expects that the operation gives the definition's result, and that its gradients are the definition's finite
/// differences, both when they overwrite and when they add. The inputs should not lie on a kink.
void expect_matches_definition(const std::vector<CheckedInput>& inputs, const Operation& operation,
                               const Definition& definition, double tolerance);

}  // namespace kerf
