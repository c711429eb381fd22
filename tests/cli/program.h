// Runs the kerf program.
#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "support/support.h"

namespace kerf {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Outcome {
  int status = 0;  ///< as a shell reports it: 128 plus the signal, if one killed it
  std::string out;
  std::string err;
};

class RunningKerf {
 public:
  /// `shell_prefix` runs first, in the same process, such as a `ulimit`.
  explicit RunningKerf(const Words& arguments, const std::string& shell_prefix = "");
  RunningKerf(const RunningKerf&) = delete;
  RunningKerf& operator=(const RunningKerf&) = delete;
  ~RunningKerf();

  /// Waits until its standard error holds `text`. False if it ends first.
  bool wait_for(std::string_view text) const;
  void send(int signal) const;
  Outcome finish();

 private:
  TemporaryFolder streams_;
  pid_t process_ = 0;
};

Outcome run_kerf(const Words& arguments);
/// Its standard output. A status other than 0 is an exception, which fails the test.
std::string expect_kerf(const Words& arguments);
/// Holds if it ends with `status`, nothing on standard output, and an error that contains `cause`.
testing::AssertionResult is_refused(const Words& arguments, int status, std::string_view cause);

}  // namespace kerf
