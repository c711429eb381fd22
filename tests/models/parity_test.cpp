// Every model against its original library: names, shapes, logits and each parameter's gradient.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>
#include <tuple>

#include <fmt/format.h>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/models/model.h"
#include "kerf/tensor/gpu.h"

#include "models/parity_fixture.h"
#include "support/seeded.h"

namespace kerf {
namespace {

constexpr double kTolerance = 1e-4;
constexpr double kTimesAutocast = 2;
constexpr int kDraws = 4;
constexpr float kAuxiliaryWeight = 0.5;

/// The emulator is too slow for more. The kernels that these two lack have tests of their own on it.
const std::vector<std::string> kEmulated{"unet_resnet18", "segformer_mit-b0"};

template <class Values>
double distance(const Values& a, const Values& b) {
  double sum = 0;
  for (size_t i = 0; i < b.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum);
}

struct Step {
  Doubles logits;
  NamedTensors gradients;
};

/// Draws after the first change the images by less than bf16's own rounding, so that the roundings fall otherwise.
Tensor images_of(const ParityFixture& truth, Target target, int draw) {
  const Tensor exact = seeded::images(truth.batch, truth.size, truth.seed, {Device::cpu, DType::f32});
  const seeded::Spread jitter{1, draw == 0 ? 0 : 0x1p-12};
  Random random(draw);
  for (float& value : exact.span<float>()) value *= jitter.draw(random);
  return from_doubles(to_doubles(exact), exact.shape(), target);
}

/// A model with a fixture's weights and images.
class Trial {
 public:
  Trial(const ParityFixture& truth, Target target, int draw = 0)
      : model_(truth.spec, {target.device, target.dtype}),
        images_(images_of(truth, target, draw)),
        labels_(seeded::labels(truth.batch, truth.size, classes(), truth.seed, target.device)) {
    seeded::set_weights(parameters(), truth.seed);
    for (const auto& [name, nudged] : truth.nudges) {
      const nn::Parameter* bias = parameters().find(name);
      if (bias == nullptr) continue;  // the comparison of the names says more
      const Tensor values = bias->values();
      for (const auto& [channel, value] : nudged) values.span<float>()[channel] = value;
      bias->assign(values);
    }
    parameters().mode().noise_seed = {};
  }

  std::map<std::string, std::string> shapes() const {
    std::map<std::string, std::string> all;
    for (const nn::Parameter& parameter : parameters().all()) {
      all[parameter.name()] = fmt::format("{}", fmt::join(parameter.spec().shape, "x"));
    }
    return all;
  }

  Step train() const {
    parameters().enable_gradients();
    parameters().mode().is_training = true;
    Tape tape;
    const Logits logits = model_.network()(images_);
    Step step{.logits = without_padding(logits.main.resized())};
    const auto loss_of = [&](const PendingResize& head) {
      return segmentation_loss(head, labels_, {.classes = classes()});
    };
    const Var loss = loss_of(logits.main);
    tape.backward(logits.auxiliary ? add(loss, loss_of(logits.auxiliary), kAuxiliaryWeight) : loss);
    for (const nn::Parameter& parameter : parameters().all()) {
      if (!parameter.spec().is_buffer) step.gradients[parameter.name()] = parameter.gradient();
    }
    return step;
  }

  Doubles infer() const {
    parameters().mode().is_training = false;
    return without_padding(model_.network()(images_).main.resized());
  }

 private:
  nn::ParameterStore& parameters() const { return model_.parameters(); }
  int classes() const { return model_.spec().class_count(); }

  Doubles without_padding(const Var& logits) const {
    const Doubles padded = to_doubles(logits.value());
    Doubles values;
    for (auto pixel = padded.begin(); pixel != padded.end(); pixel += logits.nhwc().c) {
      values.insert(values.end(), pixel, pixel + classes());
    }
    return values;
  }

  Model model_;
  Tensor images_;
  Tensor labels_;
};

double sketch_error(const Doubles& values, const Doubles& expected) {
  return relative_error(seeded::sketch(values, expected.size()), expected);
}

using Errors = std::map<std::string, double>;

Errors errors_against_fp64(const Step& step, const ParityFixture& truth) {
  Errors errors{{"logits", sketch_error(step.logits, truth.training_logits.sketch)}};
  for (const auto& [name, expected] : truth.gradients) {
    const Doubles sketch = seeded::sketch(step.gradients.at(name).span<float>(), expected.sketch.size());
    errors[name] = distance(sketch, expected.sketch) / expected.scale;
  }
  return errors;
}

// Our f32 step stands in for fp64, which it has just been shown to equal.
Errors errors_over_autocast(const Step& narrow, const Step& wide, const ParityFixture& truth) {
  Errors errors{{"logits", distance(narrow.logits, wide.logits) / truth.training_logits.autocast_error}};
  for (const auto& [name, expected] : truth.gradients) {
    const double error = distance(narrow.gradients.at(name).span<float>(), wide.gradients.at(name).span<float>());
    errors[name] = error / expected.autocast_error;
  }
  return errors;
}

// The error of a tensor of a few values is much a matter of luck, which is why autocast's is a root mean square over
// kDraws. Ours is too, unless its first draw is within the bound already: that saves most of the time.
Errors bf16_errors(const Step& wide, const ParityFixture& truth, Device device) {
  const auto errors_of = [&](int draw) {
    return errors_over_autocast(Trial(truth, {device, DType::bf16}, draw).train(), wide, truth);
  };
  Errors errors = errors_of(0);
  if (std::ranges::all_of(errors, [](const auto& error) { return error.second <= kTimesAutocast; })) return errors;
  for (int draw = 1; draw < kDraws; ++draw) {
    for (const auto& [name, error] : errors_of(draw)) errors[name] = std::hypot(errors[name], error);
  }
  for (auto& [name, error] : errors) error /= std::sqrt(kDraws);
  return errors;
}

/// --gtest_output=json keeps the largest error, under `label`.
void expect_within(const Errors& errors, double bound, const std::string& label) {
  for (const auto& [name, error] : errors) EXPECT_LE(error, bound) << label << " of " << name;
  const auto& [name, error] = *std::ranges::max_element(errors, {}, &Errors::value_type::second);
  testing::Test::RecordProperty(label, fmt::format("{:.3g} at {}", error, name));
}

class Parity : public testing::TestWithParam<std::tuple<std::string, Device>> {
 protected:
  void SetUp() override {
    const auto& [name, device] = GetParam();
    if (device == Device::cpu) return;
    if (const std::optional<std::string> obstacle = gpu::why_unusable()) GTEST_SKIP() << "needs a GPU: " << *obstacle;
    const bool is_emulated = gpu::properties().name.starts_with("emulated");
    if (is_emulated && std::ranges::count(kEmulated, name) == 0 && std::getenv("KERF_EMULATE_ALL") == nullptr) {
      GTEST_SKIP() << "needs a real GPU, or KERF_EMULATE_ALL=1 and some minutes";
    }
  }
};

TEST_P(Parity, EqualsTheOriginal) {
  const auto& [name, device] = GetParam();
  const ParityFixture truth = ParityFixture::read(name);
  const Trial wide(truth, {device, DType::f32});
  if (!truth.gradients.empty()) {
    ASSERT_EQ(wide.shapes(), truth.shapes);
    const Step step = wide.train();
    expect_within(errors_against_fp64(step, truth), kTolerance, "f32_error");
    expect_within(bf16_errors(step, truth, device), kTimesAutocast, "bf16_error_over_autocast");
  }
  EXPECT_LE(sketch_error(wide.infer(), truth.inference_logits), kTolerance);
}

std::string case_name(const testing::TestParamInfo<Parity::ParamType>& info) {
  auto [name, device] = info.param;
  std::ranges::replace(name, '-', '_');
  return name + (device == Device::cpu ? "_cpu" : "_cuda");
}

INSTANTIATE_TEST_SUITE_P(, Parity,
                         testing::Combine(testing::ValuesIn(ParityFixture::names()),
                                          testing::Values(Device::cpu, Device::cuda)),
                         case_name);

}  // namespace
}  // namespace kerf
