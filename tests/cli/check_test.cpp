#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kerf/data/image_file.h"

#include "cli/program.h"

namespace kerf {
namespace {

TEST(Check, CountsAFolderAndFailsWithAllItsProblems) {
  const TemporaryFolder data;
  const auto write_png = [&](const std::string& name, const std::vector<uint8_t>& values) {
    write_file(data / name, encode_png(Tensor::from(values, {1, std::ssize(values), 1})));
  };
  write_png("images/a.png", {10, 20, 30});
  write_png("images/b.png", {40, 50, 60});
  write_png("masks/a.png", {0, 1, 2});
  write_png("masks/b.png", {0, 0, 255});
  const auto counts = nlohmann::json::parse(expect_kerf({"check", data.path(), "--json"}));
  EXPECT_EQ(counts["images"], 2);
  EXPECT_EQ(counts["pixels"].dump(), "[3,1,1]");
  EXPECT_EQ(counts["void_pixels"], 1);

  write_png("images/alone.png", {70, 80, 90});
  write_png("masks/b.png", {0, 0});
  const Outcome outcome = run_kerf({"check", data.path()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::HasSubstr("alone.png has no mask"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("b.png is 2x1"));
}

}  // namespace
}  // namespace kerf
