#include "support/on_ranks.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "kerf/tensor/ranks.h"
#include "kerf/tensor/ranks/job.h"
#include "kerf/tensor/ranks/launcher.h"

namespace kerf {

void on_ranks(int count, Device device, const std::function<void()>& work) {
  ranks::join();
  if (ranks::are_joined()) {
    choose_device(device == Device::cpu ? "cpu" : "cuda");
    work();
    ranks::leave();
    return;
  }
  if (device == Device::cuda && ranks::visible_cards() < count) GTEST_SKIP() << "needs " << count << " GPUs";
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  const std::string filter = fmt::format("--gtest_filter={}.{}", test->test_suite_name(), test->name());
  EXPECT_EQ(ranks::launch(count, {filter, "--gtest_brief=1"}), 0);
}

}  // namespace kerf
