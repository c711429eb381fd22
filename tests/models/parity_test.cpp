// Every model against its original library: names, shapes, logits and each parameter's gradient.
#include <algorithm>
#include <cmath>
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
constexpr float kAuxiliaryWeight = 0.5;

/// Between them these run every kernel, and the emulator is too slow for more.
const std::vector<std::string> kEmulated{"unet_resnet18"};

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

/// A model with a fixture's weights and images.
class Trial {
 public:
  Trial(const ParityFixture& truth, Target target)
      : model_(truth.spec, {target.device, target.dtype}),
        images_(seeded::images(truth.batch, truth.size, truth.seed, target)),
        labels_(seeded::labels(truth.batch, truth.size, classes(), truth.seed, target.device)) {
    seeded::set_weights(parameters(), truth.seed);
    for (const ParityFixture::Nudge& nudge : truth.nudges) {
      const nn::Parameter* bias = parameters().find(nudge.name);
      if (bias == nullptr) continue;  // the comparison of the names says more
      const Tensor values = bias->values();
      values.span<float>()[nudge.channel] = nudge.value;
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
    Step step{.logits = without_padding(logits.main)};
    const auto loss_of = [&](const Var& head) { return segmentation_loss(head, labels_, {.classes = classes()}); };
    const Var loss = loss_of(logits.main);
    tape.backward(logits.auxiliary ? add(loss, loss_of(logits.auxiliary), kAuxiliaryWeight) : loss);
    for (const nn::Parameter& parameter : parameters().all()) {
      if (!parameter.spec().is_buffer) step.gradients[parameter.name()] = parameter.gradient();
    }
    return step;
  }

  Doubles infer() const {
    parameters().mode().is_training = false;
    return without_padding(model_.network()(images_).main);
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

void expect_equal_to_fp64(const Step& step, const ParityFixture& truth) {
  EXPECT_LE(sketch_error(step.logits, truth.training_logits.sketch), kTolerance);
  ASSERT_EQ(step.gradients.size(), truth.gradients.size());
  for (const auto& [name, expected] : truth.gradients) {
    const Doubles sketch = seeded::sketch(step.gradients.at(name).span<float>(), expected.sketch.size());
    EXPECT_LE(distance(sketch, expected.sketch) / expected.scale, kTolerance) << name;
  }
}

// Our f32 step stands in for fp64, which it has just been shown to equal.
void expect_as_close_as_autocast(const Step& narrow, const Step& wide, const ParityFixture& truth) {
  EXPECT_LE(distance(narrow.logits, wide.logits) / truth.training_logits.autocast_error, kTimesAutocast);
  for (const auto& [name, expected] : truth.gradients) {
    const double error = distance(narrow.gradients.at(name).span<float>(), wide.gradients.at(name).span<float>());
    EXPECT_LE(error / expected.autocast_error, kTimesAutocast) << name;
  }
}

class Parity : public testing::TestWithParam<std::tuple<std::string, Device>> {
 protected:
  void SetUp() override {
    const auto& [name, device] = GetParam();
    if (device == Device::cpu) return;
    if (const std::optional<std::string> obstacle = gpu::why_unusable()) GTEST_SKIP() << "needs a GPU: " << *obstacle;
    const bool is_emulated = gpu::properties().name.starts_with("emulated");
    if (is_emulated && std::ranges::count(kEmulated, name) == 0) GTEST_SKIP() << "needs a real GPU";
  }
};

TEST_P(Parity, EqualsTheOriginal) {
  const auto& [name, device] = GetParam();
  const ParityFixture truth = ParityFixture::read(name);
  const Trial wide(truth, {device, DType::f32});
  if (!truth.gradients.empty()) {
    ASSERT_EQ(wide.shapes(), truth.shapes);
    const Step step = wide.train();
    expect_equal_to_fp64(step, truth);
    expect_as_close_as_autocast(Trial(truth, {device, DType::bf16}).train(), step, truth);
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
