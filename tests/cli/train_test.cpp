#include <csignal>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "kerf/base/log.h"
#include "kerf/base/random.h"
#include "kerf/base/text.h"
#include "kerf/tensor/safetensors.h"
#include "kerf/train/demo_data.h"

#include "cli/program.h"

namespace kerf {
namespace {

using testing::HasSubstr;

// The smallest model, which also has dropout.
const Words kQuickRecipe{"--model", "pspnet",  "--encoder", "resnet18", "--weights",
                         "none",    "--batch", "2",         "--epochs", "4"};

class Train : public testing::Test {
 protected:
  Train() { write_demo_data(data(), {.train = 7, .val = 2, .test = 2, .size = {40, 33}}); }

  std::string data() const { return folder_ / "data"; }
  fs::path run(const std::string& name) const { return folder_ / name; }
  Words train(const std::string& name) const { return Words{"train", data(), "--out", run(name)} + kQuickRecipe; }
  Words resume(const std::string& name) const { return {"train", "--out", run(name), "--resume"}; }

  // Without the columns that hold times.
  std::vector<Words> metrics(const std::string& name) const {
    std::vector<Words> rows;
    for (const std::string& line : split(trim(read_file(run(name) / "metrics.csv")), '\n')) {
      Words& cells = rows.emplace_back(split(line, ','));
      cells.erase(cells.begin() + 5, cells.begin() + 7);
    }
    return rows;
  }

  void expect_same_run(const std::string& a, const std::string& b) const {
    for (const char* file : {"best.safetensors", "last.safetensors", "config.toml", "split.csv"}) {
      EXPECT_TRUE(read_file(run(a) / file) == read_file(run(b) / file)) << file;
    }
    EXPECT_EQ(metrics(a), metrics(b));
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Train, LeavesARunThatItsConfigRepeatsAndEvalAgreesWith) {
  const auto summary =
      nlohmann::json::parse(expect_kerf(train("a") + Words{"--seed", "3", "--class-weights", "auto", "--json"}));
  EXPECT_EQ(summary, nlohmann::json::parse(read_file(run("a") / "summary.json")));
  EXPECT_EQ(summary["steps"], 12);
  EXPECT_THAT(read_file(run("a") / "metrics.csv"),
              testing::StartsWith("epoch,train_loss,val_loss,val_miou,lr,seconds"));
  EXPECT_EQ(metrics("a").size(), 5);
  EXPECT_THAT(read_file(run("a") / "report.html"), HasSubstr("<svg"));
  EXPECT_NEAR(nlohmann::json::parse(expect_kerf({"eval", run("a"), data(), "--json"}))["miou"], summary["best_score"],
              1e-9);

  expect_kerf({"train", "--config", run("a") / "config.toml", "--out", run("b")});
  expect_same_run("a", "b");
}

TEST_F(Train, ResumesAfterASignalAsIfUnbroken) {
  const Words long_enough_to_catch{"--epochs", "16"};
  expect_kerf(train("unbroken") + long_enough_to_catch);
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string name = std::to_string(signal);
    RunningKerf running(train(name) + long_enough_to_catch);
    ASSERT_TRUE(running.wait_for("epoch 1/"));
    running.send(signal);
    const Outcome outcome = running.finish();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("--resume"));
    expect_kerf(resume(name));
    expect_same_run("unbroken", name);
  }
}

// KERF_KILLS asks for more of them.
TEST_F(Train, ResumesAfterKillsAtRandomMomentsAsIfUnbroken) {
  const Stopwatch stopwatch;
  expect_kerf(train("unbroken"));
  const auto duration = static_cast<float>(stopwatch.seconds());
  const char* asked = std::getenv("KERF_KILLS");
  Random random(1);
  for (int kills = parse_number<int>(asked != nullptr ? asked : "").value_or(4); kills > 0;) {
    for (int status = -1; status != 0;) {
      RunningKerf running(train("killed") + Words{"--resume"});
      if (kills > 0) {
        usleep(static_cast<useconds_t>(1e6f * random.uniform(0, duration)));
        running.send(SIGKILL);
      }
      const Outcome outcome = running.finish();
      status = outcome.status;
      ASSERT_THAT(status, testing::AnyOf(0, 128 + SIGKILL)) << outcome.err;
      kills -= static_cast<int>(status != 0);
    }
    expect_same_run("unbroken", "killed");
    fs::remove_all(run("killed"));
  }
}

TEST_F(Train, NeverOverwritesOrSharesARunUnasked) {
  RunningKerf first(train("a") + Words{"--epochs", "100000"});
  ASSERT_TRUE(first.wait_for("epoch 2/"));
  EXPECT_TRUE(is_refused(resume("a"), 1, "another process is training"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--overwrite"}, 1, "another process is training"));
  first.send(SIGKILL);
  first.finish();

  const std::string saved = read_file(run("a") / "last.safetensors");
  write_file(run("a") / "notes.txt", "mine");
  EXPECT_TRUE(is_refused(train("a"), 1, "holds a run already"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--overwrite", "--weights", run("absent.pth")}, 1, "absent.pth"));
  EXPECT_TRUE(read_file(run("a") / "last.safetensors") == saved);
  expect_kerf(train("a") + Words{"--overwrite", "--epochs", "1"});
  EXPECT_EQ(metrics("a").size(), 2);
  EXPECT_EQ(read_file(run("a") / "notes.txt"), "mine");
}

TEST_F(Train, ResumesOnlyWhatContinuesTheRun) {
  expect_kerf(train("a") + Words{"--epochs", "2"});
  EXPECT_TRUE(is_refused(resume("a") + Words{"--lr", "0.5"}, 1, "--lr '0.001', and cannot go on with '0.5'"));
  EXPECT_TRUE(is_refused(resume("a") + Words{"--epochs", "1"}, 1, "past epoch 1"));
  EXPECT_THAT(run_kerf(resume("a") + Words{"--epochs", "3"}).err,
              HasSubstr("instead of 2, the learning rate goes from"));
  EXPECT_EQ(metrics("a").size(), 4);

  const fs::path last = run("a") / "last.safetensors";
  const std::string whole = read_file(last);
  TensorFile newer = load_safetensors(last);
  newer.metadata["kerf_format"] = "2";
  save_safetensors(last, newer);
  EXPECT_TRUE(is_refused(resume("a"), 1, "format version 2"));
  write_file(last, std::string_view(whole).substr(0, whole.size() / 2));
  EXPECT_TRUE(is_refused(resume("a"), 1, "best.safetensors"));

  fs::remove(last);
  EXPECT_TRUE(is_refused(resume("a"), 1, "last.safetensors is gone"));

  write_file(last, whole);
  fs::copy(data() + "/test/images/000.png", data() + "/train/images/000.png", fs::copy_options::overwrite_existing);
  EXPECT_TRUE(is_refused(resume("a"), 1, "have changed"));
}

TEST_F(Train, AFullDiskOrANonFiniteLossKeepsTheLastCheckpoint) {
  expect_kerf(train("a") + Words{"--epochs", "1"});
  const std::string saved = read_file(run("a") / "last.safetensors");
  const Outcome full = RunningKerf(resume("a") + Words{"--epochs", "2"}, "trap '' XFSZ; ulimit -f 1000").finish();
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("File too large. The previous checkpoint is whole"));
  EXPECT_TRUE(read_file(run("a") / "last.safetensors") == saved);

  EXPECT_TRUE(is_refused(train("b") + Words{"--lr", "1e30"}, 1, "no longer finite"));
  EXPECT_FALSE(fs::exists(run("b") / "best.safetensors"));
}

TEST_F(Train, RunsAGridAndFineTunesFromARun) {
  const auto grid = nlohmann::json::parse(
      expect_kerf(train("grid") + Words{"--epochs", "1", "--grid", "seed=1,2", "--grid", "lr=0.01", "--json"}));
  ASSERT_EQ(grid["runs"].size(), 2);
  EXPECT_NE(metrics("grid/seed=1_lr=0.01"), metrics("grid/seed=2_lr=0.01"));

  const fs::path start = run("grid/seed=1_lr=0.01");
  expect_kerf({"train", data(), "--out", run("tuned"), "--weights", start, "--map", "2:1", "--epochs", "1",
               "--freeze-encoder"});
  const TensorFile before = load_safetensors(start / "best.safetensors");
  const TensorFile after = load_safetensors(run("tuned") / "best.safetensors");
  EXPECT_EQ(after.metadata.at("architecture"), "pspnet");
  EXPECT_EQ(to_doubles(after.tensors.at("encoder.conv1.weight")),
            to_doubles(before.tensors.at("encoder.conv1.weight")));
  EXPECT_EQ(to_doubles(after.tensors.at("segmentation_head.0.bias")).size(), 2);
}

TEST_F(Train, RefusesAWrongCallBeforeItWritesAnything) {
  EXPECT_TRUE(is_refused({"train", data()}, 2, "--out is missing"));
  EXPECT_TRUE(is_refused({"train", "--out", run("a")}, 2, "DATA is missing"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--encoder", "resnet43"}, 2, "did you mean resnet"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--epochs", "0"}, 2, "--epochs"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--grid", "lr=0.1,fast"}, 2, "--grid lr"));
  EXPECT_TRUE(
      is_refused(train("a") + Words{"--class-weights", "1,2"}, 1, "has 2 value(s), but the data has 3 classes"));
  EXPECT_TRUE(is_refused({"train", run("absent"), "--out", run("a")}, 1, "absent"));
  EXPECT_FALSE(fs::exists(run("a")));
}

}  // namespace
}  // namespace kerf
