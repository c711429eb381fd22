#include "kerf/base/settings.h"

#include <gmock/gmock.h>

#include "support/support.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Example {
  int epochs = 1;
  double rate = 0;
  bool multilabel = false;
  std::optional<Size> size;
  std::vector<std::string> class_names;
  Settings settings;

  explicit Example(std::string_view toml) {
    settings.add("epochs", epochs, "N", "");
    settings.add("lr", rate, "X", "");
    settings.add("multilabel", multilabel, "", "");
    settings.add("size", size, "HxW", "");
    settings.add("class-names", class_names, "LIST", "");
    const TemporaryFolder folder;
    write_file(folder / "config.toml", toml);
    settings.load_toml(folder / "config.toml");
  }
};

TEST(Settings, SurviveTheRoundTripThroughToml) {
  Example written("");
  written.rate = 0.1 + 0.2;
  written.multilabel = true;
  written.size = {96, 128};
  written.class_names = {"a, \"b\"", "line\nbreak", "grün\\"};
  const Example read(written.settings.to_toml());
  EXPECT_EQ(read.rate, written.rate);
  EXPECT_TRUE(read.multilabel);
  EXPECT_EQ(read.size, written.size);
  EXPECT_EQ(read.class_names, written.class_names);
}

TEST(Settings, AreReadAsPeopleSaveThem) {
  const Example read(
      "\xef\xbb\xbf"
      "Epochs = 7\r\n\r\nclass_names = \"sky, road\"\r\nsize = \"96X128\"\r\n");
  EXPECT_EQ(read.epochs, 7);
  EXPECT_THAT(read.class_names, ElementsAre("sky", "road"));
  EXPECT_EQ(read.size, (Size{96, 128}));
}

TEST(Settings, FaultsNameTheLineAndTheCause) {
  const auto fault = [](std::string_view toml) { return error_of([&] { const Example read(toml); }); };
  EXPECT_THAT(fault("\nepoch = 3"), HasSubstr("line 2: epoch: no such setting; did you mean epochs?"));
  EXPECT_THAT(fault("epochs = 2.5"), HasSubstr("epochs: expected a whole number, got '2.5'"));
  EXPECT_THAT(fault("lr = nan"), HasSubstr("lr: expected a number"));
  EXPECT_THAT(fault("size = \"0x4\""), HasSubstr("expected height x width"));
  EXPECT_THAT(fault("epochs = 1\nEpochs = 2"), HasSubstr("given twice"));
  EXPECT_THAT(fault("[train]\nepochs = 1"), HasSubstr("not under a [section]"));
  EXPECT_THAT(fault("epochs: 1"), HasSubstr("line 1"));
}

}  // namespace
}  // namespace kerf
