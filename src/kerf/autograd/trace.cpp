#include "kerf/autograd/trace.h"

namespace kerf {
namespace {

thread_local Trace* active_trace = nullptr;

}  // namespace

Trace::Trace() : outer_(std::exchange(active_trace, this)) {}

Trace::~Trace() { active_trace = outer_; }

bool Trace::is_active() { return active_trace != nullptr; }

void Trace::note(const OpCall& operation, std::span<const Var> inputs, const Tensor& result) {
  if (!is_active()) return;
  Step& step = active_trace->steps_.emplace_back(Step{operation, {}, result});
  for (const Var& input : inputs) step.inputs.push_back(input.value());
}

}  // namespace kerf
