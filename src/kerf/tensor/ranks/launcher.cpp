#include "kerf/tensor/ranks/launcher.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/base/files.h"
#include "kerf/tensor/ranks/shared_memory.h"

namespace kerf::ranks {
namespace {

// A rank's index, their count, the shared memory's descriptor, and the launcher's process.
constexpr const char* kInvitation = "KERF_LAUNCHED_AS";

/// While it exists, the signals that concern a launcher wait for next() instead of taking effect.
class HeldSignals {
 public:
  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, no rank's end would be reported
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&held_, signal);
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& mask_before() const { return before_; }

  /// -1 if none comes within a second: another thread, such as the GPU driver's, may have taken a SIGCHLD.
  int next() const {
    const timespec patience{.tv_sec = 1};
    return sigtimedwait(&held_, nullptr, &patience);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() {
    send(SIGKILL);
    for (const pid_t process : processes_) {
      if (process != kEnded) waitpid(process, nullptr, 0);
    }
  }

  void start(std::vector<std::string> words, const sigset_t& signal_mask) {
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signal_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t process = 0;
    const int error = posix_spawn(&process, argv.front(), nullptr, &attributes, argv.data(), environ);
    require(error == 0, "cannot start rank {}: {}", processes_.size(), std::strerror(error));
    processes_.push_back(process);
  }

  void send(int signal) const {
    for (const pid_t process : processes_) {
      if (process != kEnded) kill(process, signal);
    }
  }

  /// The job's status, once all have succeeded or one has failed.
  std::optional<int> outcome() {
    for (int rank = 0; rank < std::ssize(processes_); ++rank) {
      int status = 0;
      if (processes_[rank] == kEnded || waitpid(processes_[rank], &status, WNOHANG) <= 0) continue;
      processes_[rank] = kEnded;
      if (WIFSIGNALED(status)) {
        fail("rank {} of {} died ({}), so the others were ended. A run goes on from its last checkpoint with --resume",
             rank, processes_.size(), strsignal(WTERMSIG(status)));
      }
      if (WEXITSTATUS(status) != 0) return WEXITSTATUS(status);
    }
    return std::ranges::count(processes_, kEnded) == std::ssize(processes_) ? std::optional(0) : std::nullopt;
  }

 private:
  static constexpr pid_t kEnded = 0;

  std::vector<pid_t> processes_;
};

}  // namespace

int launch(int count, const std::vector<std::string>& arguments) {
  std::vector<std::string> words{fs::read_symlink("/proc/self/exe")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const HeldSignals signals;
  Ranks ranks;
  const int memory = create_shared_memory(count);
  for (int rank = 0; rank < count; ++rank) {
    setenv(kInvitation, fmt::format("{} {} {} {}", rank, count, memory, getpid()).c_str(), /*replace=*/1);
    ranks.start(words, signals.mask_before());
  }
  unsetenv(kInvitation);
  close(memory);

  while (true) {
    if (const std::optional<int> status = ranks.outcome()) return *status;
    // Never as SIGINT: a terminal's Ctrl-C has reached the ranks already, and a second one kills.
    if (const int signal = signals.next(); signal == SIGINT || signal == SIGTERM) ranks.send(SIGTERM);
  }
}

std::unique_ptr<HostTransport> connect_to_siblings() {
  const char* invitation = std::getenv(kInvitation);
  if (invitation == nullptr) return nullptr;
  Seat seat;
  int memory = -1;
  pid_t launcher = 0;
  std::istringstream(invitation) >> seat.index >> seat.count >> memory >> launcher;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  require(getppid() == launcher, "the kerf that started this rank has ended");
  return connect_shared_memory(memory, seat);
}

}  // namespace kerf::ranks
