#include "kerf/kernels/attention/attention.h"

#include <array>
#include <cmath>
#include <fstream>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kerf/base/random.h"

#include "support/support.h"

namespace kerf::kernels {
namespace {

using testing::HasSubstr;

struct Results {
  Doubles out;
  Doubles log_sum_exp;
  Doubles d_q;
  Doubles d_kv;
};

// The definition, in fp64 and one query at a time.
Results reference(const AttentionShape& shape, const Doubles& q, const Doubles& kv, const Doubles& d_out) {
  const int d = shape.head_width;
  const int channels = shape.heads * d;
  Results exact{Doubles(q.size()), Doubles(q.size() / d), Doubles(q.size()), Doubles(kv.size())};
  for (int row = 0; row < std::ssize(q) / d; ++row) {
    const int head = row % shape.heads;
    const int query = row / shape.heads % shape.queries;
    const int image = row / shape.heads / shape.queries;
    const auto k_at = [&](int key) { return (image * shape.keys + key) * 2 * channels + head * d; };
    Doubles p(shape.keys);
    Doubles d_p(shape.keys);
    double total = 0;
    for (int key = 0; key < shape.keys; ++key) {
      double score = 0;
      for (int c = 0; c < d; ++c) {
        score += q[row * d + c] * kv[k_at(key) + c];
        d_p[key] += d_out[row * d + c] * kv[k_at(key) + channels + c];
      }
      p[key] = std::exp(score / std::sqrt(d));
      total += p[key];
    }
    exact.log_sum_exp[(image * shape.heads + head) * shape.queries + query] = std::log2(total);
    double delta = 0;
    for (int key = 0; key < shape.keys; ++key) {
      p[key] /= total;
      delta += p[key] * d_p[key];
    }
    for (int key = 0; key < shape.keys; ++key) {
      const double d_score = p[key] * (d_p[key] - delta) / std::sqrt(d);
      for (int c = 0; c < d; ++c) {
        exact.out[row * d + c] += p[key] * kv[k_at(key) + channels + c];
        exact.d_q[row * d + c] += d_score * kv[k_at(key) + c];
        exact.d_kv[k_at(key) + c] += d_score * q[row * d + c];
        exact.d_kv[k_at(key) + channels + c] += p[key] * d_out[row * d + c];
      }
    }
  }
  return exact;
}

struct Case {
  AttentionShape shape;
  Target target;
  Shape q_shape{shape.batch, 1, shape.queries, shape.heads * shape.head_width};
  Shape kv_shape{shape.batch, shape.keys, 1, 2 * shape.heads * shape.head_width};
  Tensor q = random_tensor(q_shape, target, 1);
  Tensor kv = random_tensor(kv_shape, target, 2);
  Tensor d_out = random_tensor(q_shape, target, 3);

  Results exact() const { return reference(shape, to_doubles(q), to_doubles(kv), to_doubles(d_out)); }

  Results run(const AttentionImplementation& implementation) const {
    const AttentionTensors tensors{
        .q = q,
        .kv = kv,
        .out = poisoned(q_shape, target),
        .log_sum_exp = poisoned({shape.batch, shape.heads, shape.queries}, {target.device, DType::f32})};
    const AttentionGradients gradients{.q = poisoned(q_shape, target), .kv = poisoned(kv_shape, target), .out = d_out};
    implementation.forward(shape, tensors);
    implementation.backward(shape, tensors, gradients);
    return {to_doubles(tensors.out), to_doubles(tensors.log_sum_exp), to_doubles(gradients.q),
            to_doubles(gradients.kv)};
  }

  // Calls check(actual, exact) for every implementation.
  template <class Check>
  void for_each_result(Check check) const {
    const Results expected = exact();
    int tried = 0;
    for (const AttentionImplementation& implementation : attention_implementations()) {
      if (!implementation.supports({shape, target.dtype, target.device})) continue;
      SCOPED_TRACE(fmt::format("{}: {} by {}", implementation.name, q_shape.text(), kv_shape.text()));
      check(run(implementation), expected);
      ++tried;
    }
    EXPECT_GT(tried, 0);
  }
};

// The inputs of tests/fixtures/attention_errors.py. A gain makes the softmax sharp, with scores up to 200 or so. A
// shift moves Q one way and K the other, so that all the scores lie far below -100.
Case hard_case(Target target, int width, double gain, double shift) {
  constexpr double kReach = 1.75;
  Case hard{{.batch = 1, .queries = 96, .keys = 80, .heads = 1, .head_width = width}, target};
  const auto draw = [&](const char* name, int tokens, double centre, double reach) {
    Random random = Random(1).fork(name);
    Doubles values(tokens * width);
    for (double& value : values) value = centre + reach * (2.0 * random.uniform() - 1);
    return values;
  };
  const Doubles k = draw("k", hard.shape.keys, -shift, kReach);
  const Doubles v = draw("v", hard.shape.keys, 0, kReach);
  Doubles kv;
  for (int first = 0; first < std::ssize(k); first += width) {
    kv.insert(kv.end(), k.begin() + first, k.begin() + first + width);
    kv.insert(kv.end(), v.begin() + first, v.begin() + first + width);
  }
  hard.q = from_doubles(draw("q", hard.shape.queries, shift, gain * kReach), hard.q_shape, target);
  hard.kv = from_doubles(kv, hard.kv_shape, target);
  hard.d_out = from_doubles(draw("d_out", hard.shape.queries, 0, kReach), hard.q_shape, target);
  return hard;
}

KERF_TEST_ON_ALL_TARGETS(Attention);

TEST_P(Attention, AgreesWithTheDefinitionOnRaggedSizes) {
  for (const int width : {32, 64}) {
    for (const AttentionShape& shape : std::initializer_list<AttentionShape>{
             {.batch = 1, .queries = 1, .keys = 2, .heads = 1, .head_width = width},
             {.batch = 2, .queries = 37, .keys = 13, .heads = 3, .head_width = width},
             {.batch = 1, .queries = 19, .keys = 263, .heads = 1, .head_width = width},
             {.batch = 1, .queries = 64, .keys = 128, .heads = 1, .head_width = width},
             {.batch = 1, .queries = 531, .keys = 21, .heads = 1, .head_width = width},
         }) {
      Case{shape, GetParam()}.for_each_result([](const Results& actual, const Results& exact) {
        EXPECT_TRUE(is_close(actual.out, exact.out, tolerance()));
        EXPECT_TRUE(is_close(actual.log_sum_exp, exact.log_sum_exp, 1e-5));
        EXPECT_TRUE(is_close(actual.d_q, exact.d_q, tolerance()));
        EXPECT_TRUE(is_close(actual.d_kv, exact.d_kv, tolerance()));
      });
    }
  }
}

TEST_P(Attention, TakesItsShapeFromTheTensors) {
  const Case problem{{.batch = 2, .queries = 15, .keys = 6, .heads = 2, .head_width = 32}, GetParam()};
  const AttentionTensors tensors = attend(problem.q.view({2, 3, 5, 64}), problem.kv.view({2, 2, 3, 128}), 2);
  const AttentionGradients gradients{
      .q = Tensor::empty_like(tensors.q), .kv = Tensor::empty_like(tensors.kv), .out = problem.d_out};
  attend_backward(tensors, gradients);

  const Results expected = problem.exact();
  EXPECT_EQ(tensors.out.shape(), tensors.q.shape());
  EXPECT_TRUE(is_close(tensors.out, expected.out, tolerance()));
  EXPECT_TRUE(is_close(gradients.q, expected.d_q, tolerance()));
  EXPECT_TRUE(is_close(gradients.kv, expected.d_kv, tolerance()));
}

// These many queries are split among blocks, whose sums of dK and dV must meet in a fixed order.
TEST_P(Attention, GivesTheSameBitsTwice) {
  const Case problem{{.batch = 1, .queries = 800, .keys = 5, .heads = 1, .head_width = 32}, GetParam()};
  const AttentionTensors tensors = attend(problem.q, problem.kv, 1);
  const auto d_kv = [&] {
    const Tensor result = poisoned(problem.kv_shape, GetParam());
    attend_backward(tensors, {.q = Tensor::empty_like(problem.q), .kv = result, .out = problem.d_out});
    return to_doubles(result);
  };
  const Doubles first = d_kv();
  EXPECT_TRUE(is_close(first, problem.exact().d_kv, tolerance()));
  EXPECT_EQ(d_kv(), first);
}

KERF_TEST_ON(AttentionInBf16, Target{Device::cpu, DType::bf16}, Target{Device::cuda, DType::bf16});

TEST_P(AttentionInBf16, ErrsAtMostTwiceAsMuchAsPyTorch) {
  std::ifstream table(fixture("attention_errors.txt"));
  int rows = 0;
  int width = 0;
  double gain = 0;
  double shift = 0;
  std::array<double, 3> theirs{};
  for (; table >> width >> gain >> shift >> theirs[0] >> theirs[1] >> theirs[2]; ++rows) {
    SCOPED_TRACE(fmt::format("gain {}, shift {}", gain, shift));
    hard_case(GetParam(), width, gain, shift).for_each_result([&](const Results& actual, const Results& exact) {
      EXPECT_LE(relative_error(actual.out, exact.out), 2 * theirs[0]);
      EXPECT_LE(relative_error(actual.d_q, exact.d_q), 2 * theirs[1]);
      EXPECT_LE(relative_error(actual.d_kv, exact.d_kv), 2 * theirs[2]);
    });
  }
  EXPECT_EQ(rows, 6);
}

TEST(AttentionInput, IsRefusedWithTheCause) {
  const auto refusal = [](const Shape& q, const Shape& kv, int heads) {
    return error_of([&] { attend(Tensor::zeros(q, DType::f32), Tensor::zeros(kv, DType::f32), heads); });
  };
  EXPECT_THAT(refusal({1, 2, 2, 96}, {1, 2, 2, 192}, 2), HasSubstr("32 or 64 channels wide, but 2 heads share 96"));
  EXPECT_THAT(refusal({1, 2, 2, 64}, {1, 2, 2, 64}, 2), HasSubstr("twice the channels, not [1, 2, 2, 64]"));
  EXPECT_THAT(refusal({1, 2, 2, 64}, {1, 0, 2, 128}, 2), HasSubstr("no tokens"));
}

}  // namespace
}  // namespace kerf::kernels
