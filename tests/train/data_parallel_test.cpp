// A step that is shared among ranks, or cut into passes, against the same step taken whole by one process.
#include <gmock/gmock.h>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/eval/validator.h"
#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/tensor/labels.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/demo_data.h"
#include "kerf/train/pretrain/moco.h"
#include "kerf/train/pretrain/simclr.h"
#include "kerf/train/supervised.h"
#include "kerf/train/trainer.h"

#include "support/on_ranks.h"
#include "support/steady.h"
#include "support/support.h"

namespace kerf {
namespace {

struct Experiment {
  Device device = Device::cpu;
  ModelSpec model{.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b", "c"}};
  int batch = 4;
  int passes = 1;
  int steps = 3;  // on a GPU: as written, captured, and replayed
  float dice = 1;
  bool has_void = true;
  bool freezes_batch_norm = false;
  bool is_streamed = false;
};

struct Observed {
  Doubles gradients;
  Doubles losses;
  Doubles weights;
  Doubles statistics;
};

// The images differ in their share of void pixels and in their classes, so a mean of the parts' losses would be wrong.
Examples uneven_examples(bool has_void) {
  const Target bytes{Device::cpu, DType::u8};
  const auto mask = [=](int index) {
    Tensor labels = random_integers({30, 40, 1}, bytes, index, 0, 1 + index % 2);
    if (has_void) std::ranges::fill(labels.span<uint8_t>().first(130 * index), kVoid);
    return labels;
  };
  return {.sizes = std::vector<Size>(9, {30, 40}),
          .image = [=](int index) { return random_integers({30, 40, 3}, bytes, index, 0, 50 + 25 * index); },
          .mask = mask};
}

Observed observe(const Model& model, Trainer& trainer, int steps) {
  const nn::Arenas& arenas = model.parameters().arenas();
  Observed observed;
  for (int step = 0; step < steps; ++step) {
    trainer.step(step);
    observed.losses.push_back(trainer.take_loss_sum());
    std::ranges::copy(to_doubles(arenas.gradients), std::back_inserter(observed.gradients));
  }
  observed.weights = to_doubles(arenas.weights);
  observed.statistics = to_doubles(arenas.buffers);
  return observed;
}

Observed conduct(const Experiment& experiment) {
  const Model model(experiment.model, {experiment.device, DType::f32});
  initialize_steadily(model.parameters());
  model.parameters().mode().freezes_batch_norm = experiment.freezes_batch_norm;
  Batches batches(uneven_examples(experiment.has_void),
                  {.batch = experiment.batch,
                   .passes = experiment.passes,
                   .framing = {.crop = {24, 32}, .augmentation = {.scale = {1, 1.5}}},  // no window overhangs
                   .resident_bytes = experiment.is_streamed ? std::optional<size_t>(1) : std::nullopt},
                  experiment.device);
  Supervised method(model, batches, {.classes = 3, .dice = experiment.dice});
  Trainer trainer(model, method, {.kind = OptimizerKind::sgd, .schedule = {ScheduleKind::constant, 1e-3}}, 0);
  return observe(model, trainer, experiment.steps);
}

void expect_same_steps(const Observed& actual, const Observed& expected) {
  EXPECT_TRUE(is_close(actual.gradients, expected.gradients, 1e-5));
  EXPECT_TRUE(is_close(actual.losses, expected.losses, 1e-5));
  EXPECT_TRUE(is_close(actual.weights, expected.weights, 1e-5));
  EXPECT_TRUE(is_close(actual.statistics, expected.statistics, 1e-5));
}

void expect_ranks_to_match_one_process(int count, Device device, const std::function<Observed()>& run) {
  std::optional<Observed> shared;
  on_ranks(count, device, [&] {
    const Observed own = run();
    const Doubles weights = to_doubles(ranks::gather(Tensor::from(own.weights)));
    EXPECT_TRUE(std::ranges::equal(std::span(weights).first(own.weights.size()), own.weights));
    if (ranks::is_first()) shared = own;
  });
  if (shared) expect_same_steps(*shared, run());
}

void expect_ranks_to_match_one_process(int count, const Experiment& experiment) {
  expect_ranks_to_match_one_process(count, experiment.device, [&] { return conduct(experiment); });
}

KERF_TEST_ON_BOTH_DEVICES(DataParallel);

TEST_P(DataParallel, TwoRanksMatchOneProcess) { expect_ranks_to_match_one_process(2, {.device = device()}); }

// The transformer has drop-path, and LayerNorm.
TEST(DataParallelOnTheCpu, RanksWithOneStreamedImageEachMatchOneProcess) {
  const ModelSpec transformer{.architecture = "segformer", .encoder = "mit-b0", .classes = {"a", "b", "c"}};
  expect_ranks_to_match_one_process(3, {.model = transformer, .batch = 3, .steps = 1, .is_streamed = true});
}

TEST(DataParallelOnTheCpu, PassesOnTwoRanksMatchPassesOnOne) {
  expect_ranks_to_match_one_process(2, {.batch = 8, .passes = 2});
}

Observed pretrain_briefly(const std::string& encoder, bool is_moco) {
  const Model model({.architecture = std::string(kEncoderAlone), .encoder = encoder}, {});
  Examples examples = uneven_examples(false);
  examples.planes = 0;
  ViewPairs pairs(examples,
                  {.batch = 8, .crop = {40, 40}, .mean = {64, 64, 64}, .deviation = {64, 64, 64}, .has_keys = is_moco},
                  Device::cpu);
  std::unique_ptr<Method> method;
  if (is_moco) {
    method = std::make_unique<MoCo>(model, pairs, MoCoOptions{.queue = 12, .groups = 4});
  } else {
    method = std::make_unique<SimClr>(model, pairs, 0.1f);
  }
  // The weights stay: under BatchNorm over a few values, an update that differs in its last bit changes the next step.
  Trainer trainer(model, *method, {.kind = OptimizerKind::sgd, .schedule = {ScheduleKind::constant, 0}}, 0);
  initialize_steadily(model.parameters());
  trainer.start();
  return observe(model, trainer, 2);
}

// With drop-path, which must follow each view to its rank.
TEST(DataParallelOnTheCpu, SimClrMatchesOneProcess) {
  expect_ranks_to_match_one_process(2, Device::cpu, [] { return pretrain_briefly("mit-b0", false); });
}

// The buffers hold the queue too.
TEST(DataParallelOnTheCpu, MoCoMatchesOneProcess) {
  expect_ranks_to_match_one_process(2, Device::cpu, [] { return pretrain_briefly("efficientnet-b0", true); });
}

// Its backward pass ends with a look at the classifier's gradient.
struct WatchedMethod : Method {
  const Model* model;
  Doubles seen;

  explicit WatchedMethod(const Model& watched) : model(&watched) {}
  Doubles look() const { return to_doubles(model->parameters().find("segmentation_head.0.weight")->gradient()); }

  bool spans_ranks() const override { return true; }
  void select(int64_t /*step*/) override {}
  Var loss() override {
    const Tensor images = random_tensor({2, 16, 16, 8}, {Device::cpu, DType::f32}, ranks::index());
    const Var input = record("watch", images, {Var::with_gradient(images)},
                             [this](const Tensor& /*dy*/, const GradSink& /*dx*/) { seen = look(); });
    const Tensor labels = Tensor::zeros({2, 16, 16, 1}, DType::u8);
    return loss_of_heads(model->network()(input), labels, {.classes = 3, .spans_ranks = true}, 0);
  }
};

TEST(DataParallelOnTheCpu, GradientsAreSummedDuringTheBackwardPass) {
  on_ranks(2, Device::cpu, [] {
    const Model model(Experiment().model, {});
    model.parameters().initialize(1);
    WatchedMethod method(model);
    Trainer(model, method, {.schedule = {.steps = 10}}, 0).step(0);
    EXPECT_THAT(method.seen, testing::Contains(testing::Ne(0)));
    EXPECT_EQ(method.seen, method.look());
  });
}

// Where nothing couples the images of a batch, cutting it changes nothing.
TEST(Accumulation, GivesTheWholeBatchsStep) {
  const Experiment whole{.dice = 0, .has_void = false, .freezes_batch_norm = true};
  Experiment in_passes = whole;
  in_passes.passes = 4;
  expect_same_steps(conduct(in_passes), conduct(whole));
}

TEST(DataParallelOnTheCpu, AMethodThatKnowsNothingOfRanksIsRefused) {
  struct Unaware : Method {
    void select(int64_t /*step*/) override {}
    Var loss() override { return {}; }
  };
  on_ranks(2, Device::cpu, [] {
    const Model model(Experiment().model, {});
    Unaware method;
    EXPECT_THAT(error_of([&] { const Trainer trainer(model, method, {}, 0); }), testing::HasSubstr("one process"));
  });
}

TEST(DataParallelOnTheCpu, ValidationScoresEachImageOnce) {
  const TemporaryFolder folder;
  write_demo_data(folder.path(), {.train = 1, .val = 5, .test = 0, .size = {256, 256}});  // two to a batch
  const Dataset data = Dataset::open(folder.path());
  int64_t images_seen = 0;
  const auto validate = [&] {
    const auto logits = [&](const Tensor& images) {
      images_seen += images.nhwc().n;
      return random_tensor(images.shape().with(-1, 8), {Device::cpu, DType::f32}, to_doubles(images)[1000]);
    };
    const auto loss = [](const Tensor& logits, const Tensor& masks) {
      return kernels::segmentation_loss(logits, masks, {.classes = 3, .dice = 1}).value;
    };
    return Validator(data, data.split().val, Device::cpu).score(logits, loss);
  };

  std::optional<Scores> shared;
  on_ranks(2, Device::cpu, [&] {
    shared = validate();
    EXPECT_THAT(ranks::gather_values(images_seen), testing::ElementsAre(3, 2));
  });
  if (!shared) return;
  const Scores alone = validate();
  EXPECT_EQ((*shared)[Metric::miou], alone[Metric::miou]);
  EXPECT_DOUBLE_EQ(*shared->loss, *alone.loss);
}

KERF_TEST_ON_BOTH_DEVICES(PartOfABatch);

TEST_P(PartOfABatch, HasItsImagesDropout) {
  const Tensor x = random_tensor({6, 3, 5, 16}, GetParam(), 1);
  for (const DropUnit unit : {DropUnit::element, DropUnit::channel, DropUnit::image}) {
    DropMask mask{.rate = 0.5f, .unit = unit, .seed = Tensor::from<int64_t>({7}, device())};
    const Tensor whole = Tensor::empty_like(x);
    const Tensor in_parts = Tensor::empty_like(x);
    kernels::dropout(x, mask, {}, whole);
    for (; mask.part < 3; ++mask.part)
      kernels::dropout(x.slice(2 * mask.part, 2), mask, {}, in_parts.slice(2 * mask.part, 2));
    EXPECT_EQ(to_doubles(in_parts), to_doubles(whole));
  }
}

using GpuRanks = GpuTest;

// All that one card can show of NCCL: its calls are captured with the step, and replayed.
TEST_F(GpuRanks, OneRankGoesThroughTheCollectives) { expect_ranks_to_match_one_process(1, {.device = Device::cuda}); }

}  // namespace
}  // namespace kerf
