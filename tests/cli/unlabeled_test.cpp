#include <csignal>

#include <gmock/gmock.h>

#include "kerf/tensor/safetensors.h"
#include "kerf/train/demo_data.h"

#include "cli/program.h"

namespace kerf {
namespace {

using testing::HasSubstr;

class WithoutLabels : public testing::Test {
 protected:
  WithoutLabels() {
    write_demo_data(path("data"), {.train = 8, .val = 2, .test = 0, .size = {40, 33}});
    // The same images, among masks that would be refused if anything opened them.
    fs::copy(path("data"), path("target"), fs::copy_options::recursive);
    for (const auto& entry : fs::recursive_directory_iterator(path("target"))) {
      const bool is_mask = entry.path().lexically_relative(path("target")).native().find("masks") != std::string::npos;
      if (is_mask && entry.is_regular_file()) fs::resize_file(entry.path(), 0);
    }
  }

  std::string path(const std::string& name) const { return folder_ / name; }

  Words train(const std::string& out) const {
    return {"train", path("data"), "--out", path(out), "--model", "pspnet", "--batch", "2", "--epochs", "1"};
  }
  Words adapt(const std::string& source, const std::string& out, const std::string& method) const {
    return {"adapt", path(source), path("target"), "--out", path(out), "--method", method};
  }
  void train_source(const std::string& out, const std::string& seed = "0") const {
    expect_kerf(train(out) + Words{"--encoder", "resnet18", "--weights", "none", "--seed", seed});
  }

  /// Leaves the run in "unbroken". The other one lies among the images, and its own pictures must not join them.
  void expect_resumes_to_the_same_bytes(const Words& command) const {
    expect_kerf(command + Words{"--out", path("unbroken"), "--overwrite"});
    RunningKerf running(command + Words{"--out", path("target/broken"), "--overwrite"});
    ASSERT_TRUE(running.wait_for("epoch 1/"));
    running.send(SIGINT);
    EXPECT_THAT(running.finish().err, HasSubstr("kerf " + command.front() + " --out"));
    expect_kerf({command.front(), "--out", path("target/broken"), "--resume"});
    for (const std::string file : {"/best.safetensors", "/last.safetensors", "/config.toml"}) {
      EXPECT_TRUE(read_file(path("unbroken" + file)) == read_file(path("target/broken" + file))) << file;
    }
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(WithoutLabels, AdaBnChangesOnlyStatisticsAndLeavesARunLikeAnyOther) {
  for (const std::string seed : {"0", "1"}) {
    train_source("source" + seed, seed);
    expect_kerf(adapt("source" + seed, "adapted" + seed, "adabn"));
  }
  const NamedTensors before = load_safetensors(path("source0/best.safetensors")).tensors;
  for (const auto& [name, tensor] : load_safetensors(path("adapted0/best.safetensors")).tensors) {
    EXPECT_EQ(std::ranges::equal(tensor.span<float>(), before.at(name).span<float>()),
              name.find("running_") == std::string::npos)
        << name;
  }

  const std::string table =
      expect_kerf({"compare", path("source0"), path("source1"), path("adapted0"), path("adapted1")});
  EXPECT_THAT(table, testing::AllOf(HasSubstr("adapt.method=adabn"), testing::Not(HasSubstr("source="))));

  expect_kerf({"adapt", "--config", path("adapted0/config.toml"), "--out", path("again")});
  expect_kerf({"adapt", "--out", path("again"), "--resume"});
  EXPECT_TRUE(read_file(path("again/best.safetensors")) == read_file(path("adapted0/best.safetensors")));

  fs::remove_all(path("source0"));
  expect_kerf({"eval", path("adapted0")});
  expect_kerf({"tune", path("adapted0")});
  expect_kerf({"predict", path("adapted0"), path("data/val/images"), "--out", path("masks")});
}

TEST_F(WithoutLabels, PseudoLabellingResumesToTheSameBytes) {
  train_source("source");
  expect_resumes_to_the_same_bytes({"adapt", path("source"), path("target"), "--method", "pseudo", "--epochs", "6"});
  EXPECT_THAT(read_file(path("unbroken/report.html")), HasSubstr("kept of those"));
  expect_kerf({"eval", path("unbroken")});
  expect_kerf(adapt("unbroken", "measured", "adabn"));
  const auto tensors_of = [&](const std::string& run) {
    return load_safetensors(path(run + "/best.safetensors")).tensors;
  };
  const std::string deep_mean = "decoder.conv.1.running_mean";
  EXPECT_EQ(to_doubles(tensors_of("unbroken").at(deep_mean)), to_doubles(tensors_of("measured").at(deep_mean)))
      << "it ends with AdaBN";
  EXPECT_TRUE(is_refused(adapt("source", "unbroken", "adabn"), 1, "holds a run already"));
  EXPECT_TRUE(is_refused(adapt("source", "source", "adabn") + Words{"--overwrite"}, 2, "would be lost"));
  EXPECT_TRUE(is_refused(adapt("source", "new", "adabn") + Words{"--keep", "0.5"}, 2, "--method pseudo"));
  EXPECT_TRUE(is_refused(adapt("source", "new", "pseudo") + Words{"--threshold", "1e-30"}, 1, "Raise --threshold"));
}

TEST_F(WithoutLabels, AModelWithoutBatchNormIsToldSo) {
  expect_kerf(train("source") + Words{"--model", "trans4trans", "--encoder", "pvtv2-b0", "--weights", "none"});
  EXPECT_TRUE(is_refused(adapt("source", "adapted", "adabn"), 1, "has no BatchNorm"));
}

TEST_F(WithoutLabels, PretrainingResumesToTheSameBytesAndStartsTraining) {
  for (const std::string method : {"simclr", "moco"}) {
    expect_resumes_to_the_same_bytes({"pretrain", path("target"), "--method", method, "--encoder", "efficientnet-b0",
                                      "--batch", "4", "--epochs", "3"});
  }
  EXPECT_THAT(run_kerf(train("trained") + Words{"--weights", path("unbroken")}).err, HasSubstr(": the encoder"));
  EXPECT_TRUE(is_refused({"eval", path("unbroken"), path("data")}, 1, "--weights"));
  EXPECT_TRUE(is_refused({"pretrain", path("target"), "--out", path("new"), "--batch", "9"}, 1, "only 8"));
}

// At the usual temperature a random encoder is about as good as guessing, and may beat it by luck.
TEST_F(WithoutLabels, PretrainingSaysIfItLearntNothing) {
  const Outcome outcome = run_kerf({"pretrain", path("target"), "--out", path("run"), "--encoder", "efficientnet-b0",
                                    "--batch", "8", "--epochs", "1", "--temperature", "0.02"});
  EXPECT_THAT(outcome.err, HasSubstr("where guessing gives 5.42")) << "2 ln 15";
}

}  // namespace
}  // namespace kerf
