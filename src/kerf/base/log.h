// What the library tells the user while it works. All of it goes to standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace kerf {

void log_line(std::string_view line);
/// From now on this process shows nothing, as another one speaks for it.
void silence_log();

template <class... Args>
void note(fmt::format_string<Args...> message, Args&&... args) {
  log_line(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  log_line("warning: " + fmt::format(message, std::forward<Args>(args)...));
}

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Such as "42 s", "3 min 05 s" or "2 h 10 min".
std::string format_duration(double seconds);

/// A bar with rate and time left on a terminal, and an occasional plain line elsewhere. Quick work shows nothing.
class Progress {
 public:
  Progress(std::string title, int64_t total, std::string unit = "images");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// May be called from several threads.
  void advance(int64_t count = 1);

 private:
  std::string title_;
  std::string unit_;
  int64_t total_;
  int64_t done_ = 0;
  double shown_at_ = 0;
  Stopwatch stopwatch_;
  std::mutex mutex_;
};

}  // namespace kerf
