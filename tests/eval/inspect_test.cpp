#include "kerf/eval/inspect/inspect.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "kerf/data/image_file.h"
#include "kerf/eval/inspect/principal_colors.h"
#include "kerf/eval/pictures.h"

#include "support/seeded.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Target kInspectedOnCpu{Device::cpu, DType::f32};

/// PSPNet on MiT is the smallest network with both attention and BatchNorm.
ModelSpec inspected_spec(const std::string& architecture = "pspnet", const std::string& encoder = "mit-b0") {
  return {.architecture = architecture, .encoder = encoder, .classes = {"a", "b", "<c>"}};
}

Model seeded_model(const ModelSpec& spec, Target target = kInspectedOnCpu, uint64_t seed = 1) {
  Model model(spec, {target.device, target.dtype});
  seeded::set_weights(model.parameters(), seed);
  return model;
}

Tensor whole_input(const Model& model, const Tensor& pixels) {
  const Size size = pixels.nhwc().size();
  return Window{.image = size, .scaled = size, .size = size}.input(model, pixels);
}

Tensor noise_picture(Size size, int channels = 3, DType dtype = DType::u8) {
  const int highest = dtype == DType::u8 ? 255 : 4000;
  return random_integers({size.height, size.width, channels}, {Device::cpu, dtype}, 7, 0, highest);
}

TEST(Inspecting, TheGradientIsTheSlopeOfThePredictedLogit) {
  constexpr RowColumn kPixel{9, 21};
  constexpr int kClass = 1;
  constexpr double kDeviation = 2;
  for (ModelSpec spec : {inspected_spec(), inspected_spec("pspnet", "resnet18")}) {
    spec.image_dtype = DType::f32;
    spec.normalization = {Doubles(5, 0.5), Doubles(5, kDeviation)};
    const Model model = seeded_model(spec);
    const Tensor pixels = random_tensor({1, 26, 35, 5}, kInspectedOnCpu, 3, 0, kDeviation);
    const Doubles gradient = to_doubles(logit_gradient(model, whole_input(model, pixels), kPixel, kClass));

    // The slope at one value drowns in f32's rounding. So every 7th moves at once, each the way that is said to be up.
    constexpr size_t kParts = 7;
    const auto logit_with = [&](size_t part, double step) {
      const Tensor changed = pixels.clone();
      for (size_t at = part; at < gradient.size(); at += kParts) {
        changed.span<float>()[at] += gradient[at] > 0 ? step : -step;
      }
      const Tensor logits = model.logits(changed);
      return logits.span<float>()[logits.nhwc().offset(0, kPixel.row, kPixel.column) + kClass];
    };
    constexpr double kStep = 5e-4;
    Doubles expected(kParts);
    Doubles actual(kParts);
    for (size_t part = 0; part < kParts; ++part) {
      expected[part] = (logit_with(part, kStep) - logit_with(part, -kStep)) / (2 * kStep);
    }
    for (size_t at = 0; at < gradient.size(); ++at) actual[at % kParts] += std::abs(gradient[at]) / kDeviation;
    EXPECT_LT(relative_error(actual, expected), 0.01) << spec.encoder;
  }
}

TEST(Inspecting, TheFieldsRadiiHoldTheirShareOfTheGradient) {
  const Tensor gradient = Tensor::zeros({10, 10, 2}, DType::f32);
  const auto at = [&](int row, int column) { return gradient.data<float>() + gradient.nhwc().offset(0, row, column); };
  at(2, 3)[0] = -3;
  at(2, 3)[1] = 4;
  at(2, 5)[0] = 2;
  at(5, 7)[1] = -1;
  const ReceptiveField field(gradient, {2, 3});
  EXPECT_THAT(field.within, ElementsAre(5. / 8, 5. / 8, 7. / 8, 7. / 8, 7. / 8, 1));
  EXPECT_EQ(field.radius(0.5), 0);
  EXPECT_EQ(field.radius(0.9), 5);
  EXPECT_NEAR(field.reach, 0.03, 1e-12);
  EXPECT_EQ(field.influence.span<float>()[25], 0.4f);
}

/// A head's weights for one query in fp64, and the sum of the values under them.
std::pair<Doubles, Doubles> attend_in_doubles(const TracedStep& step, RowColumn query, int head) {
  const Nhwc shape = step.inputs[0].nhwc();
  const int width = shape.c / std::any_cast<int>(step.operation.attributes);
  const Doubles q = to_doubles(step.inputs[0]);
  const Doubles kv = to_doubles(step.inputs[1]);
  Doubles weights(step.inputs[1].nhwc().pixels());
  for (size_t key = 0; key < weights.size(); ++key) {
    double score = 0;
    for (int c = head * width; c < (head + 1) * width; ++c) {
      score += q[shape.offset(0, query.row, query.column) + c] * kv[key * 2 * shape.c + c];
    }
    weights[key] = std::exp(score / std::sqrt(width));
  }
  const double sum = std::reduce(weights.begin(), weights.end());
  Doubles result(width);
  for (size_t key = 0; key < weights.size(); ++key) {
    weights[key] /= sum;
    for (int c = 0; c < width; ++c) result[c] += weights[key] * kv[(key * 2 + 1) * shape.c + head * width + c];
  }
  return {weights, result};
}

TEST(Inspecting, AttentionIsTheSoftmaxThatTheKernelApplied) {
  const Model model = seeded_model(inspected_spec());
  const TracedPass pass = trace_pass(model, whole_input(model, noise_picture({92, 128})));
  const std::vector<AttentionMaps> all = attention_maps(pass, {50, 101});
  ASSERT_EQ(all.size(), 4);
  EXPECT_EQ(all[1].name, "encoder.block1.1.attn");
  EXPECT_EQ(all[1].query, (RowColumn{12, 25}));
  EXPECT_EQ(all[1].keys, (Size{2, 4}));
  EXPECT_EQ(all[1].reduction, 8);
  EXPECT_EQ(all[3].reduction, 4);
  EXPECT_EQ(all[3].heads.size(), 2);

  auto maps = all.begin();
  for (const TracedStep& step : pass.steps) {
    if (step.operation.name != "attention") continue;
    const float* applied =
        step.result.data<float>() + step.result.nhwc().offset(0, maps->query.row, maps->query.column);
    for (int head = 0; head < std::ssize(maps->heads); ++head) {
      const auto [weights, result] = attend_in_doubles(step, maps->query, head);
      EXPECT_TRUE(is_close(Tensor::from(maps->heads[head]), weights, 1e-5));
      EXPECT_TRUE(is_close(Doubles(applied, applied + result.size()), result, 1e-5));
      applied += result.size();
    }
    ++maps;
  }
}

std::vector<std::string> stages_in(const std::string& architecture, const std::string& encoder) {
  const Model model(inspected_spec(architecture, encoder), {});
  std::vector<std::string> stages;
  for (const StageResult& stage : stage_results(trace_pass(model, whole_input(model, noise_picture({64, 64}))))) {
    stages.push_back(fmt::format("{} {}x{}", stage.name, stage.map.nhwc().h, stage.channels));
  }
  return stages;
}

TEST(Inspecting, StagesAreThoseOfThePapers) {
  EXPECT_THAT(
      stages_in("unet", "resnet18"),
      ElementsAre("encoder.bn1 32x64", "encoder.layer1 16x64", "encoder.layer2 8x128", "encoder.layer3 4x256",
                  "encoder.layer4 2x512", "decoder.blocks.0 4x256", "decoder.blocks.1 8x128", "decoder.blocks.2 16x64",
                  "decoder.blocks.3 32x32", "decoder.blocks.4 64x16", "segmentation_head.0 64x3"));
  EXPECT_THAT(stages_in("pspnet", "efficientnet-b0"),
              ElementsAre("encoder._bn0 32x32", "encoder._blocks.0 32x16", "encoder._blocks.2 16x24",
                          "encoder._blocks.4 8x40", "decoder.conv 8x512", "segmentation_head.0 8x3"));
  EXPECT_THAT(stages_in("segformer", "mit-b0"), testing::Contains("backbone.norm4 2x256"));
  EXPECT_THAT(stages_in("trans4trans", "mit-b0"),
              ElementsAre("encoder.norm1 16x32", "encoder.norm2 8x64", "encoder.norm3 4x160", "encoder.norm4 2x256",
                          "fpt_head.head1 16x64", "fpt_head.head2 8x64", "fpt_head.head3 4x64", "fpt_head.head4 2x64",
                          "fpt_head.pred 16x3"));
}

TEST(Inspecting, ColoursFollowTheDirectionsOfMostVariance) {
  // Over all channels, rows differ widely along one direction, and columns slightly along another.
  Doubles values;
  for (const double row : {-10, 10}) {
    for (const double column : {-1, 1}) values.insert(values.end(), {7 + row + column, row - column, 3, -row});
  }
  const Tensor map = from_doubles(values, {2, 2, 4}, kInspectedOnCpu);
  const Doubles colors = to_doubles(principal_colors(map, statistics_of(map).mean));
  const auto gap = [&](int color, int pixel) { return std::abs(colors[3 * pixel + color] - colors[color]); };
  EXPECT_THAT((Doubles{gap(0, 1), gap(1, 2), gap(2, 1), gap(2, 2)}), testing::Each(0));
  EXPECT_THAT((Doubles{gap(0, 2), gap(1, 1)}), testing::Each(testing::Gt(100)));
}

TEST(Inspecting, AWindowHoldsItsPixelAndKeepsToItsArea) {
  Random random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const Size image{1 + random.below(3000), 1 + random.below(trial % 2 == 0 ? 30 : 30000)};
    const Size scaled = ModelSpec{.shrink = 1 + random.below(4)}.input_size(image);
    const RowColumn pixel{random.below(image.height), random.below(image.width)};
    const int side = 64 + random.below(600);
    const Window window = Window::around(pixel, image, scaled, largest_window(scaled, side));
    const RowColumn within = window.from_image(pixel);
    ASSERT_LE(window.size.area(), side * side);
    ASSERT_EQ(window.is_whole(), scaled.area() <= side * side);
    ASSERT_TRUE(within.row >= 0 && within.row < window.size.height);
    ASSERT_TRUE(within.column >= 0 && within.column < window.size.width);
    ASSERT_LE(window.corner.row + window.size.height, scaled.height);
    ASSERT_LE(window.corner.column + window.size.width, scaled.width);
  }
}

class InspectingFiles : public testing::Test {
 protected:
  Inspection run(const ModelSpec& spec, const Tensor& picture) {
    save_safetensors(options.run, seeded_model(spec).to_file());
    write_file(options.image, encode_png(picture));
    return inspect(options);
  }

  TemporaryFolder folder;
  InspectOptions options{.run = folder / "model.safetensors",
                         .image = folder / "<i>.png",
                         .out = folder / "page.html",
                         .compute = {.device = "cpu", .precision = Precision::f32}};
};

TEST_F(InspectingFiles, StoredStatisticsAreTheModelFilesTensors) {
  const ModelSpec spec = inspected_spec("pspnet", "efficientnet-b0");  // its pyramid has 10 channels, padded to 16
  options.before = folder / "before.safetensors";
  save_safetensors(options.before, seeded_model(spec, kInspectedOnCpu, 2).to_file());
  const Inspection inspection = run(spec, noise_picture({40, 48}));

  for (const auto& [file, norms] :
       {std::pair(options.run, inspection.norms), std::pair(options.before, inspection.norms_before)}) {
    const NamedTensors tensors = load_safetensors(file).tensors;
    const auto is_a_mean = [](const auto& entry) { return entry.first.ends_with("running_mean"); };
    EXPECT_EQ(std::ssize(norms), std::ranges::count_if(tensors, is_a_mean));
    for (const NormStatistics& norm : norms) {
      EXPECT_EQ(norm.stored.mean, to_doubles(tensors.at(norm.name + ".running_mean")));
      EXPECT_EQ(norm.stored.variance, to_doubles(tensors.at(norm.name + ".running_var")));
    }
  }
  const std::string page = read_file(options.out);
  EXPECT_THAT(page, HasSubstr("&#60;i&#62;.png"));
  EXPECT_THAT(page, testing::Not(HasSubstr("<c>")));
}

TEST_F(InspectingFiles, AShrunkDeepGreyImageHasThePredictedProbability) {
  ModelSpec spec = inspected_spec();
  spec.multilabel = true;
  spec.normalization = {{2000}, {400}};
  spec.image_dtype = DType::u16;
  spec.shrink = 3;
  options.pixel = {31, 100};  // the centre of pixel 10,33 at a third of the size
  options.class_name = "b";
  const Tensor picture = noise_picture({96, 120}, 1, DType::u16);
  const Inspection inspection = run(spec, picture);

  const Tensor logits = Model::load(options.run, {}).logits(picture.view(picture.nhwc()));
  const double logit = logits.span<float>()[logits.nhwc().offset(0, 10, 33) + 1];
  EXPECT_NEAR(inspection.focus.logit, logit, 1e-4);
  EXPECT_NEAR(inspection.focus.probability, 1 / (1 + std::exp(-logit)), 1e-4);
}

TEST_F(InspectingFiles, OfALargeImageItTakesThePartAroundThePixel) {
  options.window = 96;
  options.pixel = {150, 395};
  const Tensor picture = noise_picture({300, 400});
  const Inspection inspection = run(inspected_spec(), picture);
  EXPECT_EQ(inspection.window.corner, (RowColumn{96, 304}));
  ASSERT_EQ(inspection.picture.shape(), (Shape{96, 96, 3}));
  for (int row = 0; row < 96; ++row) {
    const std::span expected = picture.span<uint8_t>().subspan(picture.nhwc().offset(0, 96 + row, 304), 96 * 3);
    ASSERT_TRUE(std::ranges::equal(inspection.picture.slice(row, 1).span<uint8_t>(), expected));
  }
  EXPECT_THAT(read_file(options.out), HasSubstr("The whole image"));
}

TEST_F(InspectingFiles, AModelThatPredictsInWindowsSeesOne) {
  ModelSpec spec = inspected_spec();
  spec.window = {32, 64};
  options.pixel = {60, 3};
  const Window window = run(spec, noise_picture({100, 80})).window;
  EXPECT_EQ(window.size, (Size{32, 80}));
  EXPECT_EQ(window.corner, (RowColumn{44, 0}));
}

TEST_F(InspectingFiles, AModelOfZerosHasNoFieldAndOneOfNaNsIsRefused) {
  const Model model(inspected_spec(), {});
  save_safetensors(options.run, model.to_file());
  write_file(options.image, encode_png(noise_picture({32, 32})));
  EXPECT_THAT(inspect(options).text(), HasSubstr("no pixel can change"));
  EXPECT_THAT(read_file(options.out), HasSubstr("The gradient is zero"));

  options.overwrite = true;
  model.parameters().find("segmentation_head.0.bias")->assign(Tensor::from(std::vector{0.f, NAN, 0.f}));
  save_safetensors(options.run, model.to_file());
  EXPECT_THAT(error_of([&] { inspect(options); }), HasSubstr("not finite"));
}

KERF_TEST_ON(InspectingOnDevice, Target{Device::cuda, DType::f32}, Target{Device::cuda, DType::bf16});

TEST_P(InspectingOnDevice, SeesWhatTheCpuSees) {
  const auto observe = [](const std::string& encoder, Target target) {
    const Model model = seeded_model(inspected_spec("pspnet", encoder), target);
    const Tensor input = whole_input(model, noise_picture({16, encoder == "mit-b0" ? 64 : 16}));
    const TracedPass pass = trace_pass(model, input);
    std::vector<Doubles> seen{to_doubles(logit_gradient(model, input, {5, 9}, 2))};
    seen.push_back(norm_statistics(pass).back().image->mean);
    for (const AttentionMaps& maps : attention_maps(pass, {5, 9}))
      seen.push_back(to_doubles(Tensor::from(maps.heads[0])));
    return seen;
  };
  for (const std::string encoder : {"mit-b0", "resnet18"}) {
    const std::vector<Doubles> expected = observe(encoder, kInspectedOnCpu);
    const std::vector<Doubles> actual = observe(encoder, GetParam());
    for (size_t part = 0; part < expected.size(); ++part) {
      // In bf16 some ReLUs open that were shut, and the gradient jumps with each.
      const double narrow_bound = part == 0 ? 0.25 : 0.03;
      EXPECT_LT(relative_error(actual[part], expected[part]), dtype() == DType::f32 ? 1e-4 : narrow_bound) << encoder;
    }
  }
}

}  // namespace
}  // namespace kerf
