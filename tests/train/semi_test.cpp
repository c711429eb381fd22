// CCT and U2PL against tests/fixtures/make_semi_fixtures.py, which has the same settings.
#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>

#include "kerf/train/semi/cct.h"
#include "kerf/train/semi/u2pl.h"
#include "kerf/train/trainer.h"

#include "support/memory_growth.h"
#include "support/number_lines.h"
#include "support/seeded.h"

namespace kerf {
namespace {

constexpr int kSemiBatch = 2;
constexpr int kSemiClasses = 5;

struct SemiSetup {
  SemiMethod method;
  Compute compute;
  uint64_t seed = 1;
  Doubles bias;  ///< of the classifier, in place of the seeded one
  std::string architecture = "pspnet";
  std::string encoder = "resnet18";
  int steps_per_epoch = 2;
  Size size{16, 16};
  uint8_t unlabelled_masks = 0;
  bool restarts_teacher = true;
};

class SemiRun {
 public:
  explicit SemiRun(const SemiSetup& setup)
      : model({.architecture = setup.architecture,
               .encoder = setup.encoder,
               .classes = std::vector<std::string>(kSemiClasses, "class"),
               .normalization = {{0, 0, 0}, {1, 1, 1}}},
              setup.compute),
        labelled_(make_batches(setup, /*offset=*/0)),
        unlabelled_(make_batches(setup, /*offset=*/1)),
        method_(make_method(setup)),
        trainer(model, *method_, {OptimizerKind::sgd, {ScheduleKind::constant, 1e-2, 100}, 0}, 0) {
    seeded::set_weights(model.parameters(), setup.seed);
    if (!setup.bias.empty()) {
      model.parameters()
          .find("segmentation_head.0.bias")
          ->assign(from_doubles(setup.bias, {kSemiClasses}, {Device::cpu, DType::f32}));
    }
    trainer.start();
  }

  Model model;

 private:
  // The unlabelled batches have the offset 1.
  static std::unique_ptr<Batches> make_batches(const SemiSetup& setup, uint64_t offset) {
    const Tensor images = seeded::images(kSemiBatch, setup.size, setup.seed + offset, {Device::cpu, DType::f32});
    const Tensor labels = seeded::labels(kSemiBatch, setup.size, kSemiClasses + 1, setup.seed, Device::cpu);
    std::ranges::replace(labels.span<uint8_t>(), kSemiClasses, kVoid);
    if (offset == 1) labels.fill_bytes(setup.unlabelled_masks);
    const Examples examples{.format = {kChannelMultiple, DType::f32},
                            .sizes = std::vector(kSemiBatch, setup.size),
                            .image = [=](int index) { return images.slice(index, 1); },
                            .mask = [=](int index) { return labels.slice(index, 1); }};
    const BatchOptions options{
        .batch = kSemiBatch, .framing = {.crop = setup.size, .augmentation = Augmentation::none()}, .seed = offset};
    return std::make_unique<Batches>(examples, options, setup.compute.device);
  }

  std::unique_ptr<Method> make_method(const SemiSetup& setup) const {
    SemiTask task{.model = &model,
                  .labelled = labelled_.get(),
                  .unlabelled = unlabelled_.get(),
                  .loss = {.classes = kSemiClasses},
                  .auxiliary_weight = 0.4f,
                  .steps_per_epoch = setup.steps_per_epoch};
    if (setup.method == SemiMethod::cct) {
      task.epochs = 2;
      task.options = {.unlabeled_weight = 30, .ramp_epochs = 1, .ab_ce = true};
      return std::make_unique<Cct>(std::move(task));
    }
    task.epochs = 3;
    task.options = {.unlabeled_weight = 1,
                    .supervised_epochs = 1,
                    .restart_teacher = setup.restarts_teacher,
                    .contrastive_weight = 1,
                    .bank_size = 12};
    return std::make_unique<U2pl>(std::move(task));
  }

  std::unique_ptr<Batches> labelled_;
  std::unique_ptr<Batches> unlabelled_;
  std::unique_ptr<Method> method_;

 public:
  Trainer trainer;
};

using NumberLines = std::map<std::string, Doubles>;

/// Compares each of the fixture's lines `heading`NAME... with a sketch of the tensors that are named so.
void expect_sketches(const NumberLines& truth, const std::string& heading, const NamedTensors& tensors, double bound) {
  int compared = 0;
  for (const auto& [key, expected] : truth) {
    if (!key.starts_with(heading) || !key.ends_with('.')) continue;
    std::vector<float> values;
    for (const auto& [name, tensor] : tensors) {
      if (name.starts_with(key.substr(heading.size()))) {
        values.insert(values.end(), tensor.span<float>().begin(), tensor.span<float>().end());
      }
    }
    const Doubles sketch = seeded::sketch(values, expected.size());
    EXPECT_TRUE(sketch == expected || relative_error(sketch, expected) <= bound)
        << key << " is off by " << relative_error(sketch, expected);
    ++compared;
  }
  EXPECT_GE(compared, 3) << heading;
}

void expect_pytorchs_steps(SemiRun& run, const NumberLines& truth, int steps, double bound) {
  for (int step = 0; step < steps; ++step) {
    run.trainer.step(step);
    const std::string heading = std::to_string(step) + ":";
    EXPECT_NEAR(run.trainer.take_loss_sum() / truth.at(heading + "loss").front(), 1, 1e-5) << "step " << step;
    NamedTensors gradients;
    for (const nn::Parameter& parameter : run.model.parameters().all()) {
      if (!parameter.spec().is_buffer) gradients[parameter.name()] = parameter.gradient();
    }
    expect_sketches(truth, heading, gradients, bound);
  }
}

uint64_t seed_in(const NumberLines& truth) { return static_cast<uint64_t>(truth.at("seed").front()); }

KERF_TEST_ON_BOTH_DEVICES(SemiSteps);

TEST_P(SemiSteps, OfCctAgreeWithPyTorch) {
  const NumberLines truth = read_number_lines("semi/cct.txt");
  SemiRun run({.method = SemiMethod::cct,
               .compute = {device(), DType::f32},
               .seed = seed_in(truth),
               .bias = truth.at("bias"),
               .size = {16, 112}});
  expect_pytorchs_steps(run, truth, 2, 1e-4);
}

TEST_P(SemiSteps, OfU2plAndItsTeacherAgreeWithPyTorch) {
  const NumberLines truth = read_number_lines("semi/u2pl.txt");
  SemiRun run({.method = SemiMethod::u2pl,
               .compute = {device(), DType::f32},
               .seed = seed_in(truth),
               .bias = truth.at("bias"),
               .size = {24, 32}});
  const NamedTensors start = run.model.parameters().state();
  expect_pytorchs_steps(run, truth, 6, 5e-4);  // a few values round the other way as they enter a bank, in bf16

  NamedTensors weight_moves;
  NamedTensors statistic_moves;
  for (const auto& [name, tensor] : run.trainer.result().parameters().state()) {
    std::ranges::transform(tensor.span<float>(), start.at(name).span<float>(), tensor.data<float>(), std::minus());
    (name.find("running_") == std::string::npos ? weight_moves : statistic_moves)[name] = tensor;
  }
  // A move is so much smaller than its weight that f32 keeps fewer digits of it.
  expect_sketches(truth, "teacher_weights:", weight_moves, 1e-3);
  expect_sketches(truth, "teacher_statistics:", statistic_moves, 1e-4);
}

bool has_same_bytes(const NamedTensors& a, const NamedTensors& b) {
  return std::ranges::equal(a, b, [](const auto& first, const auto& second) {
    const auto bytes = [](const Tensor& tensor) { return std::span(tensor.bytes(), tensor.byte_count()); };
    return first.first == second.first && std::ranges::equal(bytes(first.second), bytes(second.second));
  });
}

using GpuSemi = GpuTest;

// The last step is a replay in one run, and runs as written in the other.
TEST_F(GpuSemi, AReplayedStepGivesTheBitsOfAResumedOne) {
  for (const auto& [method, last] : {std::pair{SemiMethod::cct, 2}, {SemiMethod::u2pl, 4}}) {
    const SemiSetup setup{.method = method, .compute = {Device::cuda, DType::bf16}};
    SemiRun unbroken(setup);
    SemiRun resumed(setup);
    for (int step = 0; step < last; ++step) unbroken.trainer.step(step);
    resumed.trainer.load_state(make_all(unbroken.trainer.state()));
    unbroken.trainer.step(last);
    resumed.trainer.step(last);
    EXPECT_FALSE(unbroken.trainer.optimizer().has_diverged());
    EXPECT_TRUE(has_same_bytes(make_all(resumed.trainer.state()), make_all(unbroken.trainer.state())))
        << to_text(method);
  }
}

TEST(Semi, U2plsTeacherCountsTheSupervisedStepsInItsMean) {
  SemiRun run({.method = SemiMethod::u2pl, .restarts_teacher = false});
  const auto bias_of = [](const Model& model) {
    return to_doubles(model.parameters().find("segmentation_head.0.bias")->values());
  };
  run.trainer.step(0);
  run.trainer.step(1);
  const Doubles supervised = bias_of(run.model);
  EXPECT_EQ(bias_of(run.trainer.result()), supervised);

  run.trainer.step(2);
  for (int c = 0; c < kSemiClasses; ++c) {
    const double students_change = bias_of(run.model)[c] - supervised[c];
    EXPECT_NEAR((bias_of(run.trainer.result())[c] - supervised[c]) / students_change, 1. / 3, 0.01);
  }
}

TEST(Semi, U2plLearnsNothingOfPadding) {
  const auto loss_and_negatives = [](uint8_t masks) {
    SemiRun run({.method = SemiMethod::u2pl, .size = {32, 32}, .unlabelled_masks = masks});
    run.trainer.step(2);
    const Doubles entered = to_doubles(make_all(run.trainer.state()).at("banks.entered"));
    return std::pair{run.trainer.take_loss_sum(), std::accumulate(entered.begin(), entered.end(), 0.0)};
  };
  const auto [loss, negatives] = loss_and_negatives(0);
  const auto [padded_loss, padded_negatives] = loss_and_negatives(kVoid);
  EXPECT_LT(padded_loss, loss);
  EXPECT_LT(padded_negatives, negatives);
}

// Sizes that depend on the data, such as the number of reliable pixels, would make the pool grow.
TEST(Semi, HoldsItsMemoryFlat) {
  for (const SemiMethod method : {SemiMethod::cct, SemiMethod::u2pl}) {
    SemiRun run({.method = method, .steps_per_epoch = 20});
    const auto steps = [&](int first, int end) {
      for (int step = first; step < end; ++step) run.trainer.step(step);
    };
    EXPECT_EQ(memory_growth([&] { steps(20, 22); }, [&] { steps(22, 50); }), 0) << to_text(method);
  }
}

TEST(Semi, FitsItsStartToTheRunsLength) {
  const auto supervised_epochs = [](int epochs, int steps_per_epoch) {
    return SemiOptions{.unlabeled = ".", .method = SemiMethod::u2pl}
        .resolved(epochs, steps_per_epoch)
        .supervised_epochs;
  };
  EXPECT_EQ(supervised_epochs(80, 570), 1) << "as in the paper";
  EXPECT_EQ(supervised_epochs(100, 50), 10);
  EXPECT_EQ(supervised_epochs(15, 20), 5);
  EXPECT_EQ(supervised_epochs(2, 20), 1);
  EXPECT_EQ(supervised_epochs(1, 20), 0);
  const SemiOptions cct{.unlabeled = ".", .method = SemiMethod::cct};
  EXPECT_EQ(cct.resolved(5, 100).ramp_epochs, 0.5);
}

// EfficientNet rounds sizes down, and these three have a second head or full-size maps of their own.
TEST(Semi, TrainsEveryLayerOfOtherNetworksAtAnOddSize) {
  for (const auto& [method, architecture] :
       {std::pair{SemiMethod::cct, "unet"}, {SemiMethod::cct, "deeplabv3"}, {SemiMethod::u2pl, "u2pl"}}) {
    SemiRun run({.method = method, .architecture = architecture, .encoder = "efficientnet-b0", .size = {35, 37}});
    run.trainer.step(2);
    EXPECT_FALSE(run.trainer.optimizer().has_diverged()) << architecture;
    for (const nn::Parameter& parameter : run.model.parameters().all()) {
      EXPECT_TRUE(parameter.spec().is_buffer || parameter.var().gradient()->is_written()) << parameter.name();
    }
  }
}

}  // namespace
}  // namespace kerf
