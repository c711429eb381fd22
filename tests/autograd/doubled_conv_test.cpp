// The convolution of a doubled map against its twin, which stores that map.
#include "kerf/autograd/conv_ops.h"
#include "kerf/autograd/tape.h"

#include "support/support.h"

namespace kerf {
namespace {

struct DoublingCase {
  Nhwc small;
  int skip_channels;
  int filters;
};

// The result and the gradients, of two passes: the first overwrites them and the second adds.
std::vector<Doubles> run_doubling(const DoublingCase& test, Target target, bool is_fused) {
  const Nhwc output{test.small.n, 2 * test.small.h, 2 * test.small.w, test.filters};
  // So few are not zero that bf16 holds every sum exactly.
  const auto sparse = [&](const Shape& shape, uint64_t seed, DType dtype) {
    Doubles values = to_doubles(random_integers(shape, {Device::cpu, DType::f32}, seed, -4, 4));
    for (double& value : values) value = static_cast<int>(value / 4);
    return from_doubles(values, shape, {target.device, dtype});
  };
  std::vector<Var> maps{Var::with_gradient(sparse(test.small, 1, target.dtype))};
  if (test.skip_channels > 0) {
    maps.push_back(Var::with_gradient(sparse(Shape(output).with(-1, test.skip_channels), 2, target.dtype)));
  }
  const Shape filters{test.filters, 3, 3, test.small.c + test.skip_channels};
  const Var weights(sparse(filters, 3, is_fused ? DType::f32 : target.dtype),
                    Gradient::stored_in(poisoned(filters, {target.device, DType::f32})));

  std::vector<Doubles> results;
  for (int pass = 0; pass < 2; ++pass) {
    Tape tape;
    const Var y = is_fused
                      ? doubled_conv2d(maps.front(), maps.size() > 1 ? maps.back() : Var(), weights)
                      : conv2d(resize_concat(maps, output.size(), Interpolation::nearest), weights, {}, {.pad = 1});
    tape.backward(y, sparse(output, 4 + pass, target.dtype));
    results.push_back(to_doubles(y.value()));
    results.push_back(to_doubles(weights.gradient()->tensor()));
    for (const Var& map : maps) results.push_back(to_doubles(map.gradient()->tensor()));
  }
  return results;
}

KERF_TEST_ON_ALL_TARGETS(DoubledConv);

TEST_P(DoubledConv, EqualsItsTwinOnIntegers) {
  const DoublingCase cases[] = {{.small = {2, 5, 9, 32}, .skip_channels = 0, .filters = 16},
                                {.small = {3, 4, 3, 8}, .skip_channels = 24, .filters = 40},
                                {.small = {1, 1, 1, 16}, .skip_channels = 8, .filters = 8},
                                {.small = {2, 3, 7, 72}, .skip_channels = 64, .filters = 64}};
  for (const DoublingCase& test : cases) {
    const std::vector<Doubles> fused = run_doubling(test, GetParam(), true);
    const std::vector<Doubles> twin = run_doubling(test, GetParam(), false);
    for (size_t i = 0; i < twin.size(); ++i) {
      EXPECT_TRUE(is_close(fused[i], twin[i], 0)) << "result " << i << " of " << Shape(test.small).text();
    }
  }
}

}  // namespace
}  // namespace kerf
