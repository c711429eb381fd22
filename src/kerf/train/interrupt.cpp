#include "kerf/train/interrupt.h"

#include <atomic>

namespace kerf {
namespace {

std::atomic<bool> interrupted;

void catch_signal(int signal, int flags, struct sigaction& previous) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESTART | flags;
  sigaction(signal, &action, &previous);
}

}  // namespace

InterruptGuard::InterruptGuard() {
  interrupted = false;
  catch_signal(SIGINT, static_cast<int>(SA_RESETHAND), previous_interrupt_);
  catch_signal(SIGTERM, 0, previous_terminate_);  // `timeout` and job schedulers may send it twice
}

InterruptGuard::~InterruptGuard() {
  sigaction(SIGINT, &previous_interrupt_, nullptr);
  sigaction(SIGTERM, &previous_terminate_, nullptr);
}

bool InterruptGuard::was_interrupted() { return interrupted; }

}  // namespace kerf
