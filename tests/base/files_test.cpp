#include "kerf/base/files.h"

#include <gmock/gmock.h>

#include "kerf/base/error.h"
#include "kerf/base/parallel.h"

#include "support/support.h"

namespace kerf {
namespace {

using testing::HasSubstr;

TEST(Files, AreReplacedWholeAndLeaveNoDraft) {
  const TemporaryFolder folder;
  write_file(folder / "new/file", "a longer text");
  write_file(folder / "new/file", "short", /*durable=*/true);
  EXPECT_EQ(read_file(folder / "new/file"), "short");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "new"), {}), 1);
}

TEST(Files, FailuresNameThePathAndTheCause) {
  const TemporaryFolder folder;
  EXPECT_THAT(error_of([&] { read_file(folder / "absent"); }), HasSubstr("absent: No such file"));
  write_file(folder / "taken/file", "");
  EXPECT_THAT(error_of([&] { write_file(folder / "taken", "text"); }), HasSubstr("taken: Is a directory"));
}

TEST(ParallelTasks, RethrowTheFirstFailure) {
  EXPECT_EQ(error_of([] { parallel_tasks(100, [](int64_t index) { require(index < 40, "task {}", index); }); }),
            "task 40");
}

}  // namespace
}  // namespace kerf
