#include "kerf/train/trainer.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "kerf/autograd/ops.h"
#include "kerf/base/text.h"
#include "kerf/kernels/timeline/timeline.h"
#include "kerf/nn/layers.h"
#include "kerf/train/checkpoint.h"
#include "kerf/train/moving_average.h"
#include "kerf/train/supervised.h"

#include "support/seeded.h"

namespace kerf {
namespace {

constexpr int kSteps = 10;
const ModelSpec kSmallUNet{.encoder = "resnet18", .classes = {"a", "b", "c"}};

// The batches of tests/fixtures/make_training_fixture.py: a pixel's label is its brightest channel.
class SeededBatches : public Method {
 public:
  SeededBatches(const Model& model, float dice)
      : model_(&model),
        dice_(dice),
        input_(model.new_input(2, {64, 64})),
        labels_(Tensor::empty({2, 64, 64, 1}, DType::u8, input_.device())) {}

  void select(int64_t step) override {
    const Tensor images = seeded::images(2, {64, 64}, step % 2, {Device::cpu, DType::f32});
    std::vector<uint8_t> labels(labels_.numel());
    for (size_t pixel = 0; pixel < labels.size(); ++pixel) {
      const std::span colors = images.span<float>().subspan(pixel * kChannelMultiple, 3);
      labels[pixel] = std::ranges::max_element(colors) - colors.begin();
    }
    input_.copy_from(images);
    labels_.copy_from(Tensor::from(labels));
  }

  Var loss() override {
    return segmentation_loss(model_->network()(input_).main, labels_, {.classes = 3, .dice = dice_});
  }

 private:
  const Model* model_;
  float dice_;
  Tensor input_;
  Tensor labels_;
};

void expect_pytorchs_losses(Device device, int fixture_line, const OptimizerOptions& options, float dice) {
  const std::vector<std::string> expected =
      split(split(read_file(fixture("training_losses.txt")), '\n')[fixture_line], ' ');
  const Model model(kSmallUNet, {device, DType::f32});
  seeded::set_weights(model.parameters(), 1);
  SeededBatches method(model, dice);
  Trainer trainer(model, method, options, 0);
  for (int step = 0; step < kSteps; ++step) {
    trainer.step(step);
    EXPECT_NEAR(trainer.take_loss_sum() / *parse_number<double>(expected.at(step)), 1, 1e-4) << "step " << step;
  }
}

KERF_TEST_ON_BOTH_DEVICES(TenSteps);

TEST_P(TenSteps, OfAdamWAgreeWithPyTorch) {
  expect_pytorchs_losses(device(), 0, {.schedule = {ScheduleKind::one_cycle, 1e-6, kSteps}, .weight_decay = 1000}, 0);
}

TEST(TenStepsOnTheCpu, OfSgdWithDiceAndAnEncoderRateAgreeWithPyTorch) {
  expect_pytorchs_losses(Device::cpu, 1, {OptimizerKind::sgd, {ScheduleKind::poly, 5e-4, kSteps}, 1, 0.1}, 1);
}

// A few steps as `kerf train` takes them.
struct ShortRun {
  Model model;
  Batches batches;
  Supervised method;
  Trainer trainer;

  static Examples examples() {
    const Target bytes{Device::cpu, DType::u8};
    return {.sizes = std::vector<Size>(5, {40, 50}),
            .image = [=](int index) { return random_integers({40, 50, 3}, bytes, index, 0, 255); },
            .mask = [=](int index) { return random_integers({40, 50, 1}, bytes, index, 0, 2); }};
  }

  explicit ShortRun(Compute compute, double encoder_rate_factor = 1)
      : model(kSmallUNet, compute),
        batches(examples(), {.batch = 2, .framing = {.crop = {32, 40}}}, compute.device),
        method(model, batches, {.classes = 3, .dice = 1}),
        trainer(model, method, {.schedule = {.steps = kSteps}, .encoder_rate_factor = encoder_rate_factor}, 0) {}
};

using GpuTrainer = GpuTest;

// The third step is a replay in one run, and runs as written in the other.
TEST_F(GpuTrainer, AReplayedStepGivesTheBitsOfAResumedOne) {
  ShortRun unbroken({Device::cuda, DType::bf16});
  ShortRun resumed({Device::cuda, DType::bf16});
  unbroken.model.parameters().initialize(1);
  unbroken.trainer.step(0);
  unbroken.trainer.step(1);
  resumed.trainer.load_state(make_all(unbroken.trainer.state()));
  const std::vector<float> before = resumed.model.parameters().arenas().weights.to_vector<float>();
  unbroken.trainer.step(2);
  resumed.trainer.step(2);

  const std::vector<float> after = resumed.model.parameters().arenas().weights.to_vector<float>();
  EXPECT_TRUE(after != before);
  EXPECT_TRUE(after == unbroken.model.parameters().arenas().weights.to_vector<float>());
  EXPECT_EQ(resumed.trainer.take_loss_sum(), unbroken.trainer.take_loss_sum());
}

TEST_F(GpuTrainer, ATimelineStampsAReplayedStepToo) {
  const Tensor values = Tensor::zeros({1 << 16}, DType::f32, Device::cuda);
  Graph graph(Device::cuda, [&] { add(add(values, values), values); });
  Timeline timeline(Device::cuda);
  for (int round = 0; round < 3; ++round) {
    const std::vector<double> seconds = timeline.time([&] { graph.run(); });
    ASSERT_EQ(timeline.spans().size(), 2);
    EXPECT_EQ(timeline.spans().back().bytes, 3 * values.byte_count());
    EXPECT_THAT(seconds, testing::AllOf(testing::SizeIs(3), testing::Each(testing::Lt(60))));
  }
}

TEST(Trainer, LeavesWhatIsFrozenAsItIs) {
  ShortRun run({}, /*encoder_rate_factor=*/0);
  run.model.parameters().initialize(1);
  run.model.parameters().mode().freezes_batch_norm = true;
  const NamedTensors before = run.model.parameters().state();
  run.trainer.step(0);
  for (const auto& [name, tensor] : run.model.parameters().state()) {
    const bool is_frozen = name.starts_with("encoder.") || name.find("running_") != std::string::npos;
    EXPECT_EQ(std::ranges::equal(tensor.span<float>(), before.at(name).span<float>()), is_frozen) << name;
  }
}

TEST(Trainer, TrainsAMethodsOwnLayersAndKeepsThemOutOfTheModelFile) {
  class WithAHead : public Method {
   public:
    explicit WithAHead(const Model& model)
        : model_(&model),
          head_(nn::add_training_layers<nn::Conv2d>(model.parameters(), nn::ConvSpec{.in = 3, .out = 3})) {}

    void select(int64_t /*step*/) override {}
    Var loss() override {
      const Var logits = model_->network()(seeded::images(2, {32, 32}, 0, {Device::cpu, DType::f32})).main.resized();
      return segmentation_loss(head_(logits), Tensor::zeros({2, 32, 32, 1}, DType::u8), {.classes = 3});
    }

   private:
    const Model* model_;
    nn::Conv2d head_;
  };
  const Model model({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b", "c"}}, {});
  const size_t own_tensors = model.parameters().all().size();
  WithAHead method(model);
  Trainer trainer(model, method, {.schedule = {.steps = kSteps}}, 0);
  model.parameters().initialize(1);
  const std::vector<float> before = make_all(trainer.state()).at("method.weight").to_vector<float>();
  trainer.step(0);
  EXPECT_NE(make_all(trainer.state()).at("method.weight").to_vector<float>(), before);

  const TemporaryFolder scratch;
  const RunFolder folder(scratch.path());
  save_best(folder, model,
            {.epoch = 1, .values = {model.parameters().arenas().weights, model.parameters().arenas().buffers}});
  EXPECT_EQ(load_safetensors(folder.best()).tensors.size(), own_tensors);
}

KERF_TEST_ON_BOTH_DEVICES(Trailing);

TEST_P(Trailing, AModelTrailsTheWeightsAndKeepsItsOwnStatistics) {
  const Model leader({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a"}}, {device(), DType::f32});
  const MovingAverage average(leader);
  leader.parameters().initialize(1);
  const NamedTensors first = leader.parameters().state();
  average.start();
  leader.parameters().initialize(2);
  leader.parameters().arenas().buffers.fill_bytes(0);
  average.select(0.75);
  average.update();

  const NamedTensors second = leader.parameters().state();
  const NamedTensors trailing = average.model().parameters().state();
  const auto value = [](const NamedTensors& state, const char* name) { return state.at(name).span<float>().back(); };
  const char* weight = "encoder.conv1.weight";
  EXPECT_NEAR(value(trailing, weight), 0.75 * value(first, weight) + 0.25 * value(second, weight), 1e-7);
  EXPECT_EQ(value(trailing, "encoder.bn1.running_var"), 1);
}

// The values are those of torch.optim.lr_scheduler.OneCycleLR.
TEST(Schedule, OneCycle) {
  const Schedule schedule{ScheduleKind::one_cycle, 3e-4, 100};
  for (const auto& [step, rate, momentum] : {std::tuple{0, 1.2e-5, 0.95},
                                             {10, 8.854918e-5, 0.923420},
                                             {29, 3e-4, 0.85},
                                             {64, 1.500006e-4, 0.9},
                                             {99, 1.2e-9, 0.95}}) {
    EXPECT_NEAR(schedule.rate(step) / rate, 1, 1e-6) << step;
    EXPECT_NEAR(schedule.momentum(step), momentum, 1e-6) << step;
  }
}

TEST(Schedule, CosineWithWarmUp) {
  const Schedule schedule{ScheduleKind::cosine, 2, 100, 10};
  EXPECT_EQ(schedule.rate(0), 0);
  EXPECT_DOUBLE_EQ(schedule.rate(5), 1);
  EXPECT_DOUBLE_EQ(schedule.rate(10), 2);
  EXPECT_DOUBLE_EQ(schedule.rate(70), 0.5);
}

TEST(Schedule, IsPositiveHoweverShort) {
  for (int steps = 1; steps < 8; ++steps) {
    for (int step = 0; step < steps; ++step) EXPECT_GT((Schedule{ScheduleKind::one_cycle, 1, steps}.rate(step)), 0);
  }
}

}  // namespace
}  // namespace kerf
