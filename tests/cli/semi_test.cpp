#include <csignal>

#include <gmock/gmock.h>

#include "kerf/data/image_file.h"
#include "kerf/models/model.h"
#include "kerf/train/demo_data.h"

#include "cli/program.h"

namespace kerf {
namespace {

using testing::HasSubstr;

class TrainUnlabeled : public testing::Test {
 protected:
  // The unlabelled images are the later training images of a larger set.
  TrainUnlabeled() {
    write_demo_data(folder / "data", {.train = 9, .val = 2, .test = 2, .size = {40, 33}});
    fs::create_directory(images);
    for (int index = 3; index < 9; ++index) {
      const std::string name = "00" + std::to_string(index) + ".png";
      fs::rename(folder / "data/train/images" / name, images / name);
      fs::remove(folder / "data/train/masks" / name);
    }
  }

  Words supervised(const std::string& run) const {
    return {"train",    folder / "data", "--out", folder / run, "--model", "pspnet",   "--encoder",
            "resnet18", "--weights",     "none",  "--batch",    "2",       "--epochs", "4"};
  }
  Words train(const std::string& run, const std::string& method) const {
    const Words small_banks = method == "u2pl" ? Words{"--bank-size", "50"} : Words{};
    return supervised(run) + Words{"--unlabeled", images, "--method", method} + small_banks;
  }

  TemporaryFolder folder;
  fs::path images = folder / "unlabeled";
};

TEST_F(TrainUnlabeled, ResumesToTheSameBytesAndKeepsAPlainModel) {
  for (const std::string method : {"cct", "u2pl"}) {
    EXPECT_THAT(expect_kerf(train(method, method) + Words{"--json"}), HasSubstr("\"steps\": 12")) << "3 to an epoch";
    RunningKerf running(train("broken", method) + Words{"--overwrite"});
    ASSERT_TRUE(running.wait_for("epoch 2/"));
    running.send(SIGINT);
    ASSERT_THAT(running.finish().err, HasSubstr("--resume"));
    expect_kerf({"train", "--out", folder / "broken", "--resume"});
    for (const char* file : {"best.safetensors", "last.safetensors", "config.toml"}) {
      EXPECT_TRUE(read_file(folder / method / file) == read_file(folder / "broken" / file)) << method << " " << file;
    }
    EXPECT_EQ(load_safetensors(folder / method / "best.safetensors").tensors.size(),
              Model::load(folder / method, {}).parameters().all().size());
  }
  fs::remove(images / "003.png");
  EXPECT_TRUE(is_refused({"train", "--out", folder / "broken", "--resume"}, 1, "have changed"));
}

TEST_F(TrainUnlabeled, LeavesOutHeldOutImagesAndMasks) {
  const auto first_in = [&](const char* place) { return fs::directory_iterator(folder / "data" / place)->path(); };
  fs::copy_file(first_in("val/images"), images / "renamed.png");
  const fs::path test_image = first_in("test/images");
  write_file(images / "lossy" / (test_image.stem() += ".jpg"), encode_jpeg(read_image_file(test_image).pixels, 90));
  fs::copy_file(first_in("val/masks"), images / "innocent.png");
  fs::copy_file(first_in("val/masks"), images / "003_mask.png");
  fs::create_directory(images / "namesake");
  fs::rename(images / "004.png", images / "namesake" / test_image.filename());

  const Outcome outcome = run_kerf(train("run", "cct") + Words{"--epochs", "1"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: leaving out 2 validation or test images"));
  EXPECT_THAT(outcome.err, HasSubstr("as few colours as a mask: innocent.png"));
  EXPECT_THAT(outcome.err, HasSubstr("cct on 6 unlabelled images"));

  images = folder / "data/val/images";
  EXPECT_TRUE(is_refused(train("other", "cct"), 1, "that are not held out"));
}

TEST_F(TrainUnlabeled, RefusesWhatCannotWork) {
  EXPECT_TRUE(is_refused(supervised("run") + Words{"--unlabeled", images}, 2, "needs --method cct or"));
  EXPECT_TRUE(is_refused(supervised("run") + Words{"--method", "cct"}, 2, "needs --unlabeled"));
  EXPECT_TRUE(is_refused(train("run", "u2pl") + Words{"--ab-ce"}, 2, "--ab-ce is for --method cct"));
  EXPECT_TRUE(is_refused(train("run", "u2pl") + Words{"--supervised-epochs", "4"}, 2, "fewer than the 4 epochs"));
  EXPECT_TRUE(is_refused(train("run", "cct") + Words{"--unlabeled-weight=-1"}, 2, "expected 0 or more"));
  EXPECT_TRUE(is_refused(train("run", "cct") + Words{"--multilabel"}, 1, "kerf adapt --method pseudo"));
  EXPECT_FALSE(fs::exists(folder / "run"));
}

}  // namespace
}  // namespace kerf
