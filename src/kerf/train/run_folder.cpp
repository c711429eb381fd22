#include "kerf/train/run_folder.h"

#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/base/run_files.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/ranks/job.h"

namespace kerf {
namespace {

// The weights go first, so that a folder that was cleared halfway cannot be resumed into a mixture.
constexpr std::array kRunFiles{run_files::kBest,    run_files::kLast,    run_files::kConfig, run_files::kSplit,
                               run_files::kMetrics, run_files::kSummary, run_files::kReport, run_files::kAugmented,
                               run_files::kEvents,  run_files::kOrigin};

}  // namespace

void RunOptions::declare(Settings& settings) {
  settings.add("out", out, "RUN", "the folder for the model and its records");
  settings.add("resume", resume, "", "go on with the run in that folder");
  settings.add("overwrite", overwrite, "", "replace the run in that folder");
}

std::optional<fs::path> RunOptions::stored_settings() const {
  const fs::path config = out / run_files::kConfig;
  return resume && !out.empty() && fs::exists(config) ? std::optional(config) : std::nullopt;
}

void RunFolder::check_is_free(const RunOptions& options) {
  require<UsageError>(!options.out.empty(), "--out is missing: name a folder for the run");
  require<UsageError>(!options.resume || !options.overwrite, "--resume and --overwrite contradict each other");
  require(ranks::are_joined() || ranks::launched_copies() == 1,
          "a launcher has started {} copies of this program, which must call ranks::join() to train together. For "
          "independent copies, set KERF_ALONE=1",
          ranks::launched_copies());
  if (!ranks::is_first()) return;
  require(!options.resume || fs::exists(options.out / run_files::kLast) || !fs::exists(options.out / run_files::kBest),
          "{0} cannot be resumed, as its last.safetensors is gone. To train on from its model, use --weights {0}",
          options.out);
  if (options.overwrite || (options.resume && fs::exists(options.out / run_files::kConfig))) return;
  for (const char* name : kRunFiles) {
    if (!fs::exists(options.out / name)) continue;
    require(!options.resume, "{} cannot be resumed, as its config.toml is gone", options.out);
    fail("{} holds a run already ({}). Choose another --out, or add --resume or --overwrite", options.out, name);
  }
}

RunFolder::RunFolder(fs::path path) : path_(std::move(path)) {
  if (!ranks::is_first()) return;
  std::error_code error;
  fs::create_directories(path_, error);
  require(!error, "cannot make the folder {}: {}", path_, error.message());
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) fail("cannot open {}: {}", path_, std::strerror(errno));
  // Some cluster file systems have no locks, and training must work there too.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    fail("another process is training in {}", path_);
  }
}

RunFolder::~RunFolder() {
  if (lock_ >= 0) close(lock_);
}

void RunFolder::clear() const {
  for (const char* name : kRunFiles) fs::remove_all(path_ / name);
}

}  // namespace kerf
