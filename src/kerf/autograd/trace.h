// While a Trace exists, it lists the operations that this thread runs. Export follows that list, so no model is
// described a second time.
#pragma once

#include <any>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "kerf/autograd/var.h"

namespace kerf {

/// What an operation does to its inputs.
struct OpCall {
  std::string_view name;
  /// Its other arguments, such as the ConvOptions of conv2d. One that only training uses need not give them.
  std::any attributes;

  OpCall(const char* name, std::any attributes = {}) : name(name), attributes(std::move(attributes)) {}
};

class Trace {
 public:
  /// The trace keeps these tensors alive, so two of them are the same value if they have the same address.
  struct Step {
    OpCall operation;
    std::vector<Tensor> inputs;  ///< in the order in which they were recorded; an optional one may be absent
    Tensor result;
  };

  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// A trace must hold for images of every size, and consist of the plain operations. So while this is true, a layer
  /// takes no fused path, and no short cut that depends on a size.
  static bool is_active();
  /// Tape::record calls this for every operation.
  static void note(const OpCall& operation, std::span<const Var> inputs, const Tensor& result);

  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
  Trace* outer_;
};

}  // namespace kerf
