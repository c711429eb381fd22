// The commands' library calls, on small generated data and networks with random weights.
#include <cstdlib>

#include <gmock/gmock.h>

#include "kerf/base/random.h"
#include "kerf/data/image_file.h"
#include "kerf/data/run_length.h"
#include "kerf/eval/comparison_views.h"
#include "kerf/eval/json.h"
#include "kerf/eval/report.h"
#include "kerf/eval/score_tables.h"
#include "kerf/eval/validator.h"
#include "kerf/models/model.h"

#include "support/support.h"

namespace kerf {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int kImages = 8;
constexpr Size kSize{18, 27};
const ComputeOptions kOnCpu{.device = "cpu", .precision = Precision::f32};

Tensor noise(Size size, int channels, int values, uint64_t seed) {
  Random random(seed);
  Tensor tensor = Tensor::empty({size.height, size.width, channels}, DType::u8);
  for (uint8_t& sample : tensor.span<uint8_t>()) sample = random.below(values);
  return tensor;
}

class Workflow : public testing::Test {
 protected:
  /// Three classes in index masks, with images of two sizes in two folders.
  fs::path write_masks(const std::string& prefix = "") {
    for (int index = 0; index < kImages; ++index) {
      const std::string name = fmt::format("{}/{}{}.png", index % 2 == 0 ? "even" : "odd", prefix, index);
      const Size size{kSize.height, kSize.width + index % 3 / 2};
      write_file(folder / "data/images" / name, encode_png(noise(size, 3, 256, index)));
      write_file(folder / "data/masks" / name, encode_png(noise(size, 1, 3, index + kImages)));
    }
    return folder / "data";
  }

  /// Two labels in a run-length CSV of the older layout, of which the second is mostly absent.
  fs::path write_runs() {
    std::string csv = "ImageId_ClassId,EncodedPixels\n";
    for (int index = 0; index < kImages; ++index) {
      write_file(folder / fmt::format("data/train_images/{}.png", index), encode_png(noise(kSize, 3, 256, index)));
      csv += fmt::format("{}.png_1,{}\n", index, encode_runs(noise(kSize, 1, 2, index)));
      csv += fmt::format("{}.png_2,{}\n", index, index % 4 == 0 ? "20 30" : "");
    }
    write_file(folder / "data/train.csv", csv);
    return folder / "data/train.csv";
  }

  /// As training would leave it. The first `held_out` images validate, and the rest were trained on.
  fs::path write_run(const std::string& name, fs::path data_path, uint64_t seed, int held_out = kImages / 2,
                     const DataOptions& options = {}) {
    Dataset data = Dataset::open(data_path, options);
    Split split;
    for (int index = 0; index < kImages; ++index) (index < held_out ? split.val : split.train).push_back(index);
    data.set_split(split);
    const Model model({.encoder = "resnet18",
                       .classes = data.classes(),
                       .multilabel = data.multilabel(),
                       .training_data = TrainingData::of(data).to_values()},
                      {});
    model.parameters().initialize(seed);
    const fs::path run = folder / name;
    save_safetensors(run / "best.safetensors", model.to_file());

    DataOptions resolved = data.resolved();
    Settings settings;
    settings.add("data", data_path, "", "");
    settings.add("seed", seed, "", "");
    resolved.declare(settings);
    write_file(run / "config.toml", settings.to_toml());
    save_split(run / "split.csv", split, data.samples());
    return run;
  }

  /// The run's model, away from its folder.
  fs::path copy_model(const fs::path& run) {
    fs::copy(run / "best.safetensors", folder / "alone.safetensors");
    return folder / "alone.safetensors";
  }

  static TrialOptions on(std::vector<fs::path> runs, std::string split = "") {
    return {.runs = std::move(runs), .data = {.split = std::move(split)}, .compute = kOnCpu};
  }

  TemporaryFolder folder;
};

TEST_F(Workflow, ValidationEvalAndSavedMasksAgree) {
  const fs::path data = write_masks();
  const fs::path run = write_run("run", data, 1);
  const Trial trial = on({run}, "all").open();
  const ScoreSheet sheet = evaluate(trial).sheet;
  ASSERT_EQ(sheet.scores.images, kImages);
  ASSERT_LT(std::ranges::count(sheet.tally.confusion, 0), 6) << "a model that gives one class would prove little";

  const Model model = Model::load(run, {});
  const Validator validator(trial.data, trial.selection.indices, Device::cpu);
  const Scores validated = validator.score([&](const Tensor& images) { return model.logits(images); });
  for (const Metric metric : metrics_for(false)) EXPECT_EQ(validated[metric], sheet.scores[metric]);

  const Extras all{.overlay = true, .entropy = true, .probabilities = true};
  predict({.runs = {run}, .images = data / "images", .out = folder / "out", .extras = all, .compute = kOnCpu});
  EXPECT_EQ(as_json(score_saved_masks({.predicted = folder / "out", .truth = data / "masks"}, {})), as_json(sheet));
  EXPECT_EQ(read_image_file(folder / "out/odd/5.entropy.png").pixels.shape(), (Shape{18, 28, 3}));
  double total = 0;
  for (const std::string& name : trial.data.classes()) {
    total += to_doubles(read_image_file(folder / ("out/odd/5." + name + ".probability.png")).pixels)[0];
  }
  EXPECT_NEAR(total, UINT16_MAX, 2);
}

TEST_F(Workflow, ATunedEnsemblesSubmissionScoresWhatEvalSaid) {
  const fs::path csv = write_runs();
  const std::vector runs{write_run("first", csv, 1), write_run("second", csv, 2)};
  TrialOptions trial = on(runs);
  trial.views.tta = true;
  const Tuning tuning = tune({.trial = trial});
  ASSERT_GT(tuning.result.in_sample, tuning.result.untuned);
  EXPECT_NEAR(*evaluate({.trial = trial}).sheet.scores[Metric::steel_score], *tuning.result.in_sample, 1e-12);

  trial.data.split = "all";
  const Evaluation evaluation = evaluate({.trial = trial});
  predict({.runs = {runs[1], runs[0]},
           .images = folder / "data/train_images",
           .out = folder / "out",
           .submission = folder / "submission.csv",
           .extras = {.overlay = true},
           .views = trial.views,
           .compute = kOnCpu});
  EXPECT_THAT(read_file(folder / "submission.csv"), testing::StartsWith("ImageId_ClassId,EncodedPixels\n0.png_1,"));
  for (const fs::path& predicted : {folder / "submission.csv", folder / "out"}) {
    EXPECT_EQ(as_json(score_saved_masks({.predicted = predicted, .truth = csv, .size = kSize}, {})),
              as_json(evaluation.sheet));
  }

  const Ensemble alone({runs[0]}, {});
  EXPECT_FALSE(find_rules(alone, ""));
  EXPECT_THAT(error_of([&] { find_rules(alone, tuning.file); }), HasSubstr("tuned for another model"));
  EXPECT_THAT(error_of([&] { tune({.trial = on(runs, "test")}); }), HasSubstr("test images"));
  EXPECT_THAT(error_of([&] { tune({.trial = on(runs), .out = csv}); }), HasSubstr("other than rules"));
}

TEST_F(Workflow, HarmfulRulesAreWrittenOnlyOnRequest) {
  // Of two images, one is clean and the other predicted perfectly: the rules that help the first spoil the second.
  const fs::path data = write_masks();
  const fs::path run = write_run("run", data, 1, 2);
  predict({.runs = {run}, .images = data / "images", .out = data / "masks", .overwrite = true, .compute = kOnCpu});
  write_file(data / "masks/even/0.png", encode_png(Tensor::zeros({kSize.height, kSize.width, 1}, DType::u8)));
  const Tuning tuning = tune({.trial = on({run})});
  ASSERT_LT(tuning.result.cross_validated, tuning.result.untuned);
  EXPECT_THAT(as_json(tuning), HasSubstr(R"("file":null)"));
  const Ensemble model({run}, {});
  EXPECT_FALSE(find_rules(model, ""));

  tune({.trial = on({run}), .out = folder / "wanted.json"});
  EXPECT_TRUE(find_rules(model, folder / "wanted.json"));
}

TEST_F(Workflow, ASubmissionsIdsAreSpelledAsInTraining) {
  write_runs();
  std::string csv = "id,rle\n";
  for (int index = 0; index < kImages; ++index) csv += fmt::format("{},20 30\n", index);
  write_file(folder / "data/train.csv", csv);
  PredictOptions options{.images = folder / "data/train_images",
                         .submission = folder / "submission.csv",
                         .overwrite = true,
                         .compute = kOnCpu};
  const auto submission = [&] {
    predict(options);
    return read_file(options.submission);
  };
  for (const char* data : {"data", "data/train.csv"}) {
    options.runs = {write_run("run", folder / data, 1)};
    EXPECT_THAT(submission(), testing::StartsWith("id,rle\n0,"));
  }

  fs::remove(folder / "data/train.csv");
  options.runs = {copy_model(options.runs[0])};
  options.bare_ids = false;
  EXPECT_THAT(submission(), testing::StartsWith("id,rle\n0.png,"));
  options.bare_ids.reset();
  EXPECT_THAT(submission(), testing::StartsWith("id,rle\n0,"));
  fs::copy(options.images / "0.png", options.images / "0.jpg");
  EXPECT_THAT(error_of(submission), HasSubstr("both have the id 0"));
}

TEST_F(Workflow, ARunsSplitFollowsItsImagesButNotTheirNames) {
  const fs::path data = write_masks();
  const StoredRun run(write_run("run", data, 1));
  const fs::path copy = folder / "copy";
  fs::copy(data, copy, fs::copy_options::recursive);
  const auto images_scored = [&] { return std::ssize(select_images(Dataset::open(copy), {run}, {}).indices); };
  EXPECT_EQ(images_scored(), kImages / 2);

  uint64_t seed = 100;
  const Dataset copied = Dataset::open(copy);
  for (const Sample& sample : copied.samples()) write_file(sample.path, encode_png(noise(sample.size, 3, 256, ++seed)));
  EXPECT_EQ(images_scored(), kImages);

  fs::rename(data, folder / "moved");
  EXPECT_THAT(error_of([&] { on({run.name}).open(); }), HasSubstr("Name its new place"));
  EXPECT_EQ(select_images(Dataset::open(folder / "moved"), {run}, {}).indices, (std::vector{0, 1, 2, 3}));
}

TEST_F(Workflow, AModelFileAloneScoresLikeItsRun) {
  const fs::path data = write_masks();
  const fs::path run = write_run("run", data, 1, 3, {.map = {"1:2", "2:1"}});
  const std::string of_run = as_json(evaluate(on({run}).open()));
  TrialOptions alone = on({copy_model(run)});
  EXPECT_THAT(error_of([&] { alone.open(); }), HasSubstr("name the DATA"));

  fs::remove_all(run);
  for (const char* kind : {"images", "masks"}) fs::rename(data / kind / "odd", data / kind / "renamed");
  alone.data.path = data;
  EXPECT_EQ(as_json(evaluate(alone.open())), of_run);

  fs::remove(data / "images/even/0.png");
  fs::remove(data / "masks/even/0.png");
  testing::internal::CaptureStderr();
  EXPECT_EQ(alone.open().selection.split, "all");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("trained on 5 of these 7 images"));
}

TEST_F(Workflow, AGivenOptionReplacesTheRunsEvenWithItsDefaultValue) {
  const fs::path run = write_run("run", write_runs(), 1, 4, {.run_order = RunOrder::rows});
  TrialOptions trial = on({run});
  EXPECT_EQ(trial.open().data.resolved().run_order, RunOrder::rows);
  Settings settings;
  trial.declare(settings);
  set_values(settings, {{"run-order", {"columns"}}});
  EXPECT_EQ(trial.open().data.resolved().run_order, RunOrder::columns);
}

TEST_F(Workflow, AnotherSplitIsDrawnOnlyOfOtherData) {
  const Dataset data = Dataset::open(write_masks(), {.split = {.fractions = "75/25"}});
  const DataRequest request{.options = GivenSettings(SettingValues{{"fractions", {"75/25"}}})};
  EXPECT_EQ(select_images(data, {StoredRun()}, request).indices, data.split().val);
  const StoredRun run(write_run("run", folder / "data", 1));
  EXPECT_THAT(error_of([&] { select_images(data, {run}, request); }), HasSubstr("--fractions draws another split"));
}

TEST_F(Workflow, AFolderOfTestImagesAloneIsTheTestSplit) {
  fs::create_directory(folder / "delivery");
  fs::rename(write_masks(), folder / "delivery/test");
  const Dataset data = Dataset::open(folder / "delivery");
  ASSERT_EQ(data.samples().front().given_split, "test");
  EXPECT_EQ(select_images(data, {StoredRun()}, {.split = "test"}).indices.size(), kImages);
}

TEST_F(Workflow, AStrayConfigMakesNoRun) {
  const fs::path run = write_run("runs/first", write_masks(), 1);
  fs::copy(run / "best.safetensors", folder / "runs/model.safetensors");
  write_file(folder / "runs/config.toml", "void = [1]\n");
  EXPECT_FALSE(StoredRun(folder / "runs/model.safetensors").is_run);
  EXPECT_EQ(compare({.trial = on({folder / "runs"})}).groups.at(0).runs, std::vector{run});
  EXPECT_THAT(error_of([&] { compare({.trial = on({run}), .ignored = {"clases"}}); }), HasSubstr("classes"));
}

TEST_F(Workflow, AnEnsembleIsNotScoredOnWhatAMemberTrainedOn) {
  const fs::path data = write_masks();
  const StoredRun first(write_run("first", data, 1, 4));
  const StoredRun second(write_run("second", data, 2, 3));
  const Dataset dataset = Dataset::open(data);
  EXPECT_EQ(select_images(dataset, {first}, {}).indices, (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(select_images(dataset, {first, second}, {}).indices, (std::vector{0, 1, 2}));
  EXPECT_THAT(error_of([&] { select_images(dataset, {first}, {.split = "test"}); }), HasSubstr("no images"));
  EXPECT_EQ(compare({.trial = on({folder.path()})}).image_sets, 2);
}

TEST_F(Workflow, BareWeightsScoreLikeTheirRun) {
  const fs::path data = write_masks();
  const fs::path run = write_run("run", data, 1);
  save_safetensors(folder / "bare.safetensors", {.tensors = load_safetensors(run / "best.safetensors").tensors});
  const ForeignModel bare{.weights = folder / "bare.safetensors", .encoder = "resnet18"};
  TrialOptions trial = on({}, "all");
  trial.data.path = data;
  EXPECT_EQ(as_json(evaluate({.trial = trial, .foreign = bare}).sheet),
            as_json(evaluate(on({run}, "all").open()).sheet));
  EXPECT_THAT(error_of([&] { evaluate({.trial = on({run}), .foreign = bare}); }), HasSubstr("either RUN or --weights"));
  EXPECT_THAT(error_of([&] { evaluate({.trial = trial, .foreign = {.weights = run}}); }), HasSubstr("Give it as RUN"));
}

TEST_F(Workflow, PredictNeverLosesAFile) {
  const fs::path images = write_masks() / "images";
  PredictOptions options{.runs = {write_run("run", folder / "data", 1)},
                         .images = images,
                         .out = images,
                         .overwrite = true,
                         .compute = kOnCpu};
  const auto outcome = [&] { return error_of([&] { predict(options); }); };
  EXPECT_THAT(outcome(), HasSubstr("is an input"));

  options.out = folder / "data/masks";
  options.overwrite = false;
  EXPECT_THAT(outcome(), HasSubstr("exists already"));

  options.out = images / "predicted";
  write_file(images / "odd/1.jpg", "not an image");
  EXPECT_THAT(outcome(), HasSubstr("would both be saved as"));

  fs::rename(images / "odd/1.jpg", images / "damaged.jpg");
  options.submission = folder / "submission.csv";
  EXPECT_THAT(outcome(), HasSubstr("damaged.jpg"));
  EXPECT_TRUE(fs::exists(images / "predicted/odd/7.png"));
  EXPECT_FALSE(fs::exists(options.submission));

  fs::remove(images / "damaged.jpg");
  options.overwrite = true;
  EXPECT_EQ(predict(options).images, kImages);

  options.submission = options.out / "odd/7.png";
  EXPECT_THAT(outcome(), HasSubstr("would replace the mask"));
}

TEST_F(Workflow, ScoresBreakDown) {
  const Dataset data = Dataset::open(write_masks(), {.classes = {"road", "car", "bus"}});
  Scorer scorer(data, {0, kImages - 1}, {.merge = {"car:vehicle", "2:vehicle"}, .only = {"vehicle"}, .by = "folder"});
  const auto labels = [](const std::vector<uint8_t>& row) { return Tensor::from(row, {1, std::ssize(row), 1}); };
  scorer.add(0, labels({1, 2, 0}), labels({2, 1, kVoid}));
  scorer.add(1, labels({1, 0}), labels({2, 2}));
  const ScoreSheet sheet = scorer.sheet();
  EXPECT_EQ(sheet.scores[Metric::miou], 0.75);
  EXPECT_EQ(sheet.subsets.at("images/even")[Metric::miou], 1);
  EXPECT_EQ(sheet.subsets.at("images/odd")[Metric::miou], 0.5);

  save_image_scores(folder / "scores.csv", sheet);
  EXPECT_EQ(read_file(folder / "scores.csv"),
            "image,subset,miou,accuracy,iou_vehicle,truth_vehicle,predicted_vehicle,both_vehicle\n"
            "images/even/0.png,images/even,1,1,1,2,2,2\nimages/odd/7.png,images/odd,0.5,0.5,0.5,2,1,1\n");
  EXPECT_THAT(error_of([&] { Scorer(data, {0}, {.only = {"cat"}}); }), HasSubstr("car"));
}

TEST_F(Workflow, MergedLabelsAreTheirUnion) {
  Scorer scorer(Dataset::open(write_runs()), {0}, {.merge = {"2:1"}});
  scorer.add(0, Tensor::from<uint8_t>({1, 0, 0, 0, 1, 1}, {1, 3, 2}),
             Tensor::from<uint8_t>({0, 1, 1, kVoid, 0, kVoid}, {1, 3, 2}));
  EXPECT_EQ(scorer.sheet().scores.per_class.at(0).pooled,
            (Overlap{.truth = 2, .predicted = 1, .both = 1, .labelled = 2}));
}

TEST_F(Workflow, TheReportOpensInChromiumWithNamesAsText) {
  const fs::path data = write_masks("<u>\xff");
  const fs::path run = write_run("run", data, 1, 2, {.classes = {"<script>", "a&b", "\"c\""}});
  write_file(run / "metrics.csv", "epoch,train_loss,val_loss,val_miou,lr\n1,0.9,nan,0.2,1e-3\n2,0.5,0.6,,1e-4\n");
  write_file(run / "summary.json", R"({"best_epoch": 2})");
  const Tensor batch = random_tensor({2, 5, 6, 8}, {Device::cpu, DType::bf16}, 1);
  save_augmented_samples(run, batch, 3, Tensor::zeros({2, 5, 6, 1}, DType::u8), {3});
  evaluate({.trial = on({run})});

  const auto check = [](const std::string& page) {
    for (const char* part : {"marks epoch 2", "Confusion", "Worst by mIoU", "Augmented samples", "Settings"}) {
      EXPECT_THAT(page, HasSubstr(part));
    }
    for (const char* tag : {"<script", "<u>", "http:", "https:"}) EXPECT_THAT(page, Not(HasSubstr(tag)));
  };
  check(read_file(run / "report.html"));

  // NOLINTBEGIN(bugprone-command-processor): fixed commands, on paths that this test made
  if (std::system("command -v chromium >/dev/null") != 0) GTEST_SKIP() << "needs chromium";
  const std::string open = fmt::format(
      "cd '{}' && chromium --headless --no-sandbox --disable-background-networking --user-data-dir=profile "
      "--dump-dom run/report.html >dom 2>log",
      folder.path());
  ASSERT_EQ(std::system(open.c_str()), 0) << read_file(folder / "log");
  // NOLINTEND(bugprone-command-processor)
  check(read_file(folder / "dom"));
  EXPECT_THAT(read_file(folder / "dom"), HasSubstr("<th>&lt;script&gt;</th>"));
}

TEST_F(Workflow, AReportWithoutScoresPlotsWhateverWasRecorded) {
  write_file(folder / "config.toml", "method = \"moco\"\n");
  write_file(folder / "metrics.csv", "epoch,train_loss,val_miou,seconds,agreement\n1,5,,9,0.1\n2,4,,9,0.3\n");
  write_report_without_scores(folder.path(), "No masks.");
  const std::string page = read_file(folder / "report.html");
  for (const char* part : {"No masks.", "<h3>Loss", "<h3>agreement", "moco"}) EXPECT_THAT(page, HasSubstr(part));
  for (const char* part : {"<h3>Score", "seconds"}) EXPECT_THAT(page, Not(HasSubstr(part)));
}

/// A run with one class, whose IoU on its one image is `percent`.
ScoredRun scored(double rate, int fold, int percent) {
  Tally tally({{"crack"}, true}, {fmt::format("{}.png", fold)});
  tally.images[0].classes[0] = {.truth = 100, .predicted = percent, .both = percent, .labelled = 200};
  return {.config = fmt::format("model = \"unet\"\nlr = {}\nfold = {}\nseed = {}\n", rate, fold, percent),
          .sheet = {.tally = tally, .scores = score(tally)}};
}

TEST(Compare, GroupsRunsByTheSettingsThatDiffer) {
  const Comparison comparison = compare({scored(0.1, 0, 10), scored(0.2, 0, 20), scored(0.1, 0, 20), scored(0.2, 0, 40),
                                         scored(0.1, 0, 30), scored(0.2, 0, 60), scored(0.3, 0, 70)},
                                        Metric::miou);
  ASSERT_EQ(comparison.groups.size(), 3U);
  EXPECT_EQ(comparison.groups[1].name, "lr=0.2");
  EXPECT_THAT(as_text(comparison), HasSubstr("0.4000 ± 0.2000"));
  EXPECT_NEAR(comparison.overall.test->pairs[1].p, 0.107333, 1e-6);
  EXPECT_NEAR(comparison.classes[0].test->pairs[1].p, 0.107333, 1e-6);
}

TEST(Compare, TwoGroupsOverFoldsMakeAPairedTest) {
  const Comparison comparison = compare({scored(0.1, 0, 10), scored(0.1, 1, 50), scored(0.1, 2, 80), scored(0.2, 0, 11),
                                         scored(0.2, 1, 52), scored(0.2, 2, 83)},
                                        Metric::miou);
  // The differences 1, 2 and 3 give t = 2 sqrt(3), and with two degrees of freedom p = 1 - t / sqrt(2 + t^2).
  EXPECT_NEAR(comparison.overall.test->pairs[0].p, 1 - std::sqrt(12 / 14.0), 1e-6);
}

TEST(Compare, RefusesGroupsThatSawDifferentImages) {
  EXPECT_THAT(error_of([] { compare({scored(0.1, 0, 10), scored(0.2, 1, 20)}, Metric::miou); }),
              HasSubstr("different images"));
}

}  // namespace
}  // namespace kerf
