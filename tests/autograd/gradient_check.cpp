#include "autograd/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/autograd/tape.h"
#include "kerf/base/random.h"

namespace kerf {
namespace {

// The first and last elements, where indexing goes wrong most, and a sample of the rest.
std::vector<size_t> probed_elements(size_t count) {
  constexpr size_t kMostProbes = 160;
  constexpr int kAtEachEnd = 16;
  std::vector<size_t> elements(count);
  std::iota(elements.begin(), elements.end(), 0);
  if (count <= kMostProbes) return elements;
  std::ranges::rotate(elements, elements.end() - kAtEachEnd);
  std::span<size_t> middle = std::span(elements).subspan(2 * kAtEachEnd);
  Random(1).shuffle(middle);
  elements.resize(kMostProbes);
  return elements;
}

// d (result . dy) / d inputs[which][element], by central differences.
double finite_difference(const Definition& definition, std::vector<Doubles>& inputs, size_t which, size_t element,
                         const Doubles& dy) {
  constexpr double kStep = 1e-6;
  const double original = inputs[which][element];
  inputs[which][element] = original + kStep;
  const Doubles above = definition(inputs);
  inputs[which][element] = original - kStep;
  const Doubles below = definition(inputs);
  inputs[which][element] = original;
  double change = 0;
  for (size_t i = 0; i < dy.size(); ++i) change += (above[i] - below[i]) * dy[i];
  return change / (2 * kStep);
}

}  // namespace

void expect_matches_definition(const std::vector<CheckedInput>& inputs, const Operation& operation,
                               const Definition& definition, double tolerance) {
  std::vector<Var> vars;
  std::vector<Doubles> exact;
  for (const auto& [value, has_f32_gradient] : inputs) {
    const Target target{value.device(), has_f32_gradient ? DType::f32 : value.dtype()};
    vars.emplace_back(value, Gradient::stored_in(poisoned(value.shape(), target)));
    exact.push_back(to_doubles(value));
  }

  std::vector<Doubles> expected(inputs.size());
  for (const int passes : {1, 2}) {
    Tape tape;
    const Var result = operation(vars);
    const Tensor& y = result.value();
    EXPECT_TRUE(is_close(y, definition(exact), tolerance)) << "the result";
    const Tensor dy = random_tensor(y.shape(), {y.device(), y.dtype()}, 99);
    tape.backward(result, dy);

    const Doubles exact_dy = to_doubles(dy);
    for (size_t which = 0; which < inputs.size(); ++which) {
      const Doubles gradient = to_doubles(vars[which].gradient()->tensor());
      EXPECT_TRUE(std::ranges::all_of(gradient, [](double value) { return std::isfinite(value); }))
          << "input " << which;
      Doubles actual;
      for (const size_t element : probed_elements(gradient.size())) {
        actual.push_back(gradient[element] / passes);
        if (passes == 1) expected[which].push_back(finite_difference(definition, exact, which, element, exact_dy));
      }
      EXPECT_TRUE(is_close(actual, expected[which], tolerance))
          << "the gradient of input " << which << ", pass " << passes;
    }
  }
}

}  // namespace kerf
