#pragma once

#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include <alloca.h>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

namespace kerf::emulator {

/// A pool of stacks that hand control straight to each other. All run the same endless `work`.
class Fibres {
 public:
  using Fibre = boost::context::fiber;

  explicit Fibres(std::function<void()> work) : work_(std::move(work)) {}

  /// The ordinary stack, from which the others were first entered.
  Fibre* host() { return &host_; }
  Fibre* running() const { return running_; }

  /// A fibre that is new, or that has retired.
  Fibre* take() {
    if (idle_.empty()) return &all_.emplace_back(make_fibre());
    Fibre* fibre = idle_.back();
    idle_.pop_back();
    return fibre;
  }

  void switch_to(Fibre* next) {
    if (next == running_) return;
    previous_ = std::exchange(running_, next);
    Fibre suspended = std::move(*next).resume();
    previous_->swap(suspended);
  }

  /// Leaves the running fibre for take() to hand out again.
  void retire_and_switch_to(Fibre* next) {
    idle_.push_back(running_);
    switch_to(next);
  }

  /// Unwinds and frees every fibre. Call it from the host.
  void clear() {
    idle_.clear();
    all_.clear();
  }

 private:
  Fibre make_fibre() {
    constexpr size_t kStackBytes = 256 * 1024;
    // Stacks start on page boundaries, so without this all lanes' variables would compete for the same cache sets.
    const size_t stagger = 64 + all_.size() % 32 * 128;
    return {std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes), [this, stagger](Fibre&& from) {
              previous_->swap(from);
              *static_cast<volatile char*>(alloca(stagger)) = 0;
              work_();
              return Fibre();
            }};
  }

  std::function<void()> work_;
  std::deque<Fibre> all_;
  std::vector<Fibre*> idle_;
  Fibre host_;
  Fibre* running_ = &host_;
  Fibre* previous_ = nullptr;
};

}  // namespace kerf::emulator
