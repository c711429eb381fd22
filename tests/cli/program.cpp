#include "cli/program.h"

#include <csignal>
#include <thread>
#include <utility>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kerf/base/error.h"

namespace kerf {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

RunningKerf::RunningKerf(const Words& arguments, const std::string& shell_prefix) {
  write_file(streams_ / "err", "");
  const std::string script = shell_prefix + "\n" + R"(exec "$@" >"$0/out" 2>"$0/err")";
  Words words = Words{"sh", "-c", script, streams_.path(), KERF_PROGRAM} + arguments;
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  require(posix_spawnp(&process_, "sh", nullptr, nullptr, argv.data(), environ) == 0, "cannot start kerf");
}

RunningKerf::~RunningKerf() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool RunningKerf::wait_for(std::string_view text) const {
  for (siginfo_t ended{}; ended.si_pid == 0; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (read_file(streams_ / "err").find(text) != std::string::npos) return true;
  }
  return false;
}

void RunningKerf::send(int signal) const { kill(process_, signal); }

Outcome RunningKerf::finish() {
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "err")};
}

Outcome run_kerf(const Words& arguments) { return RunningKerf(arguments).finish(); }

std::string expect_kerf(const Words& arguments) {
  const Outcome outcome = run_kerf(arguments);
  require(outcome.status == 0, "kerf {} ended with status {}:\n{}", arguments.front(), outcome.status, outcome.err);
  return outcome.out;
}

testing::AssertionResult is_refused(const Words& arguments, int status, std::string_view cause) {
  const Outcome outcome = run_kerf(arguments);
  const size_t error = outcome.err.find("error: ");
  if (outcome.status == status && outcome.out.empty() && outcome.err.find(cause, error) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << outcome.status << ", and it printed:\n"
                                     << outcome.out << outcome.err;
}

}  // namespace kerf
