#include "kerf/base/log.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <unistd.h>

namespace kerf {
namespace {

constexpr std::string_view kClearLine = "\r\033[K";

bool is_silenced = false;

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

// Not fmt::print, which throws: a closed pipe or a full disk under the log must not end a run.
void write(std::string_view text) {
  if (!is_silenced) std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

void log_line(std::string_view line) { write(fmt::format("{}{}\n", on_terminal() ? kClearLine : "", line)); }

void silence_log() { is_silenced = true; }

std::string format_duration(double seconds) {
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

Progress::Progress(std::string title, int64_t total, std::string unit)
    : title_(std::move(title)), unit_(std::move(unit)), total_(std::max<int64_t>(total, 1)) {}

Progress::~Progress() {
  if (shown_at_ > 0 && on_terminal()) write(kClearLine);
}

void Progress::advance(int64_t count) {
  constexpr double kSecondsBetweenBars = 0.2;
  constexpr double kSecondsBetweenLines = 30;
  constexpr int kBarWidth = 20;

  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + count, total_);
  const double now = stopwatch_.seconds();
  if (done_ == 0 || now - shown_at_ < (on_terminal() ? kSecondsBetweenBars : kSecondsBetweenLines)) return;
  shown_at_ = now;

  const double rate = static_cast<double>(done_) / now;
  const std::string figures = fmt::format("{}/{}, {:.1f} {}/s, {} left", done_, total_, rate, unit_,
                                          format_duration(static_cast<double>(total_ - done_) / rate));
  if (on_terminal()) {
    const std::string filled(done_ * kBarWidth / total_, '#');
    write(fmt::format("{}{} [{:<{}}] {}", kClearLine, title_, filled, kBarWidth, figures));
  } else {
    note("{}: {}", title_, figures);
  }
}

}  // namespace kerf
