// `kerf train` on several ranks, under mpirun and under its own launcher.
#include <csignal>
#include <fstream>

#include <gmock/gmock.h>

#include "kerf/base/text.h"
#include "kerf/models/model.h"
#include "kerf/train/demo_data.h"

#include "cli/program.h"
#include "support/steady.h"

namespace kerf {
namespace {

using testing::HasSubstr;

// Two ranks on this machine alone, also as root and on busy cores. Open MPI does not free all that it allocates.
constexpr const char* kUnderMpirun = R"(
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0
  export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
  export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1
  set -- mpirun -n 2 --oversubscribe --bind-to none "$@")";

bool was_built_with_mpi() { return fs::exists(fs::path(KERF_PROGRAM).replace_filename("libkerf_mpi.so")); }

std::vector<pid_t> children_of(const std::string& parent) {
  std::vector<pid_t> children;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    pid_t id = 0;
    std::string name;
    std::string state;
    std::string its_parent;
    std::ifstream(process.path() / "stat") >> id >> name >> state >> its_parent;
    if (its_parent == parent) children.push_back(id);
  }
  return children;
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class SeveralRanks : public testing::Test {
 protected:
  SeveralRanks() { write_demo_data(path("data"), {.train = 9, .val = 5, .test = 0, .size = {40, 33}}); }

  fs::path path(const std::string& name) const { return folder_ / name; }

  // SGD, as Adam would blow the rounding of a gradient near 0 up to a whole step.
  Words train(const std::string& name) const {
    return Words{"train", path("data"), "--out", path(name), "--model", "pspnet", "--encoder", "resnet18"} +
           Words{"--weights", "none", "--batch", "4", "--epochs", "2", "--optimizer", "sgd", "--lr", "0.001"} +
           Words{"--device", "cpu", "--precision", "f32"};
  }
  Words resume(const std::string& name) const { return {"train", "--out", path(name), "--resume"}; }

  Doubles checkpoint(const std::string& name, std::string_view prefix) const {
    Doubles all;
    for (const auto& [key, tensor] : load_safetensors(path(name) / "last.safetensors").tensors) {
      if (!key.starts_with(prefix)) continue;
      const Doubles values = to_doubles(tensor);
      all.insert(all.end(), values.begin(), values.end());
    }
    return all;
  }

  // The training and the validation loss of each epoch.
  Doubles curves(const std::string& name) const {
    Doubles all;
    for (const std::string& line : split(trim(read_file(path(name) / "metrics.csv")), '\n')) {
      const Words cells = split(line, ',');
      for (int column = 1; column <= 2 && cells[0] != "epoch"; ++column) {
        all.push_back(parse_number<double>(cells[column]).value_or(0));
      }
    }
    return all;
  }

  // Kills a rank once there is a checkpoint.
  Outcome lose_a_rank(const Words& arguments, const std::string& launcher = "") const {
    RunningKerf job(arguments + Words{"--epochs", "100000"}, fmt::format("echo $$ >{}\n{}", path("pid"), launcher));
    EXPECT_TRUE(job.wait_for("epoch 2/"));
    const std::vector<pid_t> ranks = children_of(std::string(trim(read_file(path("pid")))));
    EXPECT_EQ(ranks.size(), 2);
    kill(ranks.at(1), SIGKILL);
    return job.finish();
  }

  // To one epoch past those that the run has recorded.
  Words one_more_epoch(const std::string& name) const {
    return {"--epochs", std::to_string(curves(name).size() / 2 + 1)};
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(SeveralRanks, UnderMpirunMatchOneProcess) {
  if (!was_built_with_mpi()) GTEST_SKIP() << "needs MPI";
  const Model model({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b", "c"}}, {});
  initialize_steadily(model.parameters());
  save_safetensors(path("start.safetensors"), {model.parameters().state(), to_metadata(model.spec())});
  const Words start{"--weights", path("start.safetensors"), "--json"};
  expect_kerf(train("one") + start);
  const Outcome two = RunningKerf(train("two") + start, kUnderMpirun).finish();
  ASSERT_EQ(two.status, 0) << two.err;

  for (const char* part : {"encoder.", "decoder.", "optimizer."}) {
    EXPECT_TRUE(is_close(checkpoint("two", part), checkpoint("one", part), 1e-5)) << part;
  }
  EXPECT_TRUE(is_close(curves("two"), curves("one"), 1e-5));
  EXPECT_EQ(read_file(path("two") / "config.toml"), read_file(path("one") / "config.toml"));
  EXPECT_EQ(two.out, read_file(path("two") / "summary.json"));
  EXPECT_EQ(occurrences(two.err, "epoch 2/2: loss"), 1);
}

TEST_F(SeveralRanks, UnderMpirunEndWhenOneDiesAndTheRunResumesAlone) {
  if (!was_built_with_mpi()) GTEST_SKIP() << "needs MPI";
  const Outcome killed = lose_a_rank(train("a"), kUnderMpirun);
  EXPECT_NE(killed.status, 0);
  EXPECT_THAT(killed.err, HasSubstr("signal 9"));
  const Outcome resumed = run_kerf(resume("a") + one_more_epoch("a"));
  EXPECT_EQ(resumed.status, 0);
  EXPECT_THAT(resumed.err, HasSubstr("resuming after step"));
}

TEST_F(SeveralRanks, EndWhenOneDiesAndTheRunResumesOnMore) {
  const Outcome killed = lose_a_rank(train("a") + Words{"--ranks", "2"});
  EXPECT_EQ(killed.status, 1);
  EXPECT_THAT(killed.err, testing::ContainsRegex("error: rank . of 2 died .Killed.*--resume"));
  const Outcome resumed = run_kerf(resume("a") + one_more_epoch("a") + Words{"--ranks", "4"});
  EXPECT_EQ(resumed.status, 0);
  EXPECT_THAT(resumed.err, HasSubstr("resuming after step"));
}

// With statistics of its own in each rank, which must not be lost with the ranks that write nothing.
TEST_F(SeveralRanks, StopTogetherOnCtrlCAndResumeAsIfUnbroken) {
  const Words options{"--ranks", "2", "--epochs", "12", "--local-batch-norm", "--norm-batches", "0"};
  expect_kerf(train("unbroken") + options);
  RunningKerf job(train("stopped") + options);
  ASSERT_TRUE(job.wait_for("epoch 1/"));
  job.send(SIGINT);
  const Outcome stopped = job.finish();
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(occurrences(stopped.err, "and saved"), 1) << stopped.err;
  expect_kerf(resume("stopped") + Words{"--ranks", "2"});
  EXPECT_TRUE(read_file(path("stopped") / "last.safetensors") == read_file(path("unbroken") / "last.safetensors"));
  EXPECT_EQ(curves("stopped"), curves("unbroken"));
}

// The probe is the first rank's alone, after the others have ended.
TEST_F(SeveralRanks, PretrainAsOneProcessDoes) {
  write_file(path("probe.csv"), "000.png,a\n001.png,b\n002.png,a\n003.png,b\n");
  const Words pretrain{"pretrain",    path("data/train/images"),
                       "--encoder",   "efficientnet-b0",
                       "--epochs",    "1",
                       "--batch",     "8",
                       "--precision", "f32",
                       "--probe",     path("probe.csv")};
  expect_kerf(pretrain + Words{"--out", path("one")});
  EXPECT_THAT(expect_kerf(pretrain + Words{"--out", path("two"), "--ranks", "2"}), HasSubstr("accuracy"));
  EXPECT_TRUE(is_close(curves("two"), curves("one"), 1e-5));
}

TEST_F(SeveralRanks, RefuseDifferentSettings) {
  if (!was_built_with_mpi()) GTEST_SKIP() << "needs MPI";
  const std::string each_its_own_seed = R"(set -- sh -c 'exec "$@" --seed $OMPI_COMM_WORLD_RANK' sh "$@")";
  const Outcome outcome = RunningKerf(train("a"), each_its_own_seed + kUnderMpirun).finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("differ in --seed"));
  EXPECT_FALSE(fs::exists(path("a") / "config.toml"));
}

// As under an srun that does not speak this MPI's protocol.
TEST_F(SeveralRanks, ThatCannotReachEachOtherDoNotTrain) {
  const std::string launcher = fmt::format("{}\nshift 6; export SLURM_STEP_NUM_TASKS=4", kUnderMpirun);
  const Outcome copy = RunningKerf(train("a"), launcher).finish();
  EXPECT_EQ(copy.status, 1);
  EXPECT_THAT(copy.err, HasSubstr("has started 4 copies"));
  EXPECT_FALSE(fs::exists(path("a")));

  const Words check{"check", path("data")};
  EXPECT_THAT(RunningKerf(check, launcher).finish().err, HasSubstr("kerf check runs as one process"));
  EXPECT_EQ(RunningKerf(check, launcher + " KERF_ALONE=1").finish().status, 0);
}

TEST_F(SeveralRanks, RefuseAWrongCall) {
  EXPECT_TRUE(is_refused(train("a") + Words{"--ranks", "3"}, 2, "--batch 4 cannot be shared evenly"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--ranks", "2", "--accumulate", "4"}, 2, "multiple of 8"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--accumulate", "0"}, 2, "--accumulate"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--ranks", "0"}, 2, "--ranks"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--gpus", "2"}, 2, "contradicts the device cpu"));
  EXPECT_TRUE(is_refused(train("a") + Words{"--gpus", "200", "--device", "auto"}, 1, "GPU"));
  EXPECT_FALSE(fs::exists(path("a")));
}

}  // namespace
}  // namespace kerf
