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

using Inputs = std::vector<Doubles>;
using Vars = std::vector<Var>;

/// Calls visit(image, y, x, channel) in the order of memory, and collects what it returns.
template <class Visit>
Doubles tabulate(Nhwc shape, Visit visit) {
  Doubles values(shape.numel());
  for (int i = 0; i < shape.numel(); ++i) {
    values[i] =
        visit(i / shape.c / shape.w / shape.h, i / shape.c / shape.w % shape.h, i / shape.c % shape.w, i % shape.c);
  }
  return values;
}

inline bool is_inside(Nhwc shape, int y, int x) { return y >= 0 && y < shape.h && x >= 0 && x < shape.w; }

using Operation = std::function<Var(const Vars&)>;
using Definition = std::function<Doubles(const Inputs&)>;

/// Expects that the operation gives the definition's result, and that its gradients are the definition's finite
/// differences, both when they overwrite and when they add. The inputs should not lie on a kink.
void expect_matches_definition(const std::vector<CheckedInput>& inputs, const Operation& operation,
                               const Definition& definition, double tolerance);

}  // namespace kerf
