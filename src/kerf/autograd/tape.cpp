#include "kerf/autograd/tape.h"

#include <algorithm>
#include <unordered_map>

#include "kerf/autograd/side_work.h"
#include "kerf/autograd/timed.h"
#include "kerf/base/error.h"
#include "kerf/kernels/elementwise/elementwise.h"

namespace kerf {
namespace {

thread_local Tape* current = nullptr;

GradSink seed_of(const Var& result) {
  require(result.gradient() != nullptr, "backward: the result was not recorded, or depends on nothing with a gradient");
  return result.gradient()->sink();
}

}  // namespace

Tape::Tape() : outer_(std::exchange(current, this)) {}

Tape::~Tape() { current = outer_; }

bool Tape::is_recording() { return current != nullptr; }

Var Tape::record(const OpCall& operation, Tensor result, std::span<const Var> inputs, Backward backward) {
  Trace::note(operation, inputs, result);
  backward = timed(operation.name, result, inputs, std::move(backward));
  const auto has_gradient = [](const Var& input) { return input.gradient() != nullptr; };
  if (!is_recording() || std::ranges::none_of(inputs, has_gradient)) return {std::move(result)};

  Var output = Var::with_gradient(result);
  Entry& entry = current->entries_.emplace_back(Entry{operation.name, output.gradient(), {}, std::move(backward)});
  for (const Var& input : inputs) entry.inputs.push_back(input.gradient());
  return output;
}

void Tape::backward(const Var& loss, float weight, const OnComplete& on_complete) {
  require(loss.value().numel() == 1, "backward: expected a scalar, got {} values", loss.value().numel());
  kernels::fill(seed_of(loss).tensor, weight);
  unwind(on_complete);
}

void Tape::backward(const Var& result, const Tensor& gradient) {
  kernels::scale_into(seed_of(result), gradient);
  unwind({});
}

// Every user of a value was recorded after it. So by the time an entry's turn comes, its result's gradient is complete.
void Tape::unwind(const OnComplete& on_complete) {
  std::unordered_map<const Gradient*, int> users;
  for (const Entry& entry : entries_) {
    for (const std::shared_ptr<Gradient>& input : entry.inputs) ++users[input.get()];
  }
  for (; !entries_.empty(); entries_.pop_back()) {
    const Entry& entry = entries_.back();
    if (entry.result->is_written()) play(entry);
    for (const std::shared_ptr<Gradient>& input : entry.inputs) {
      if (on_complete && input && --users[input.get()] == 0) on_complete(*input);
    }
  }
  wait_for_side_work();
}

void Tape::play(const Entry& entry) {
  std::vector<GradSink> sinks;
  sinks.reserve(entry.inputs.size());
  for (const std::shared_ptr<Gradient>& input : entry.inputs) sinks.push_back(input ? input->sink() : GradSink{});
  wait_for_side_work_on(entry.result->tensor());
  for (const GradSink& sink : sinks) wait_for_side_work_on(sink.tensor);
  try {
    entry.backward(entry.result->tensor(), sinks);
  } catch (const Error& error) {
    wait_for_side_work();
    fail("{} (in the backward pass of {})", error.what(), entry.name);
  }
}

}  // namespace kerf
