#pragma once

#include <csignal>

namespace kerf {

/// While it exists, Ctrl-C and SIGTERM only ask the program to stop, so that it can save first. A second Ctrl-C kills.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  static bool was_interrupted();

 private:
  struct sigaction previous_interrupt_{};
  struct sigaction previous_terminate_{};
};

}  // namespace kerf
